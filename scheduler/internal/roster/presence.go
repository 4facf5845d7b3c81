package roster

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// presenceLease is how long a dead replica keeps its place in the ranking.
	presenceLease = 4 * time.Second
	// SkewWorthTelling is the least difference from the store's clock that is announced.
	SkewWorthTelling = 2 * time.Second
)

var errPresenceMoved = errors.New("the replica's presence changed while it was being written")

// present publishes the replica's table and presence where the store lacks
// them, and puts the result on the board that was read.
func (s *Session) present(ctx context.Context, board *state.Board, status driver.Status) error {
	s.mu.Lock()
	wishes := s.wishes
	s.mu.Unlock()
	if status.Healing && s.presence == nil {
		return nil // a newcomer has nothing to restore, and waits
	}
	fresh := publication{wishes.Table.Layout, s.epoch, s.presence}
	if !status.Healing && fresh != s.published {
		if err := s.store.PublishTable(ctx, wishes.Table, s.clock.stamp()); err != nil {
			return err
		}
		s.published = fresh
	}
	s.describe(wishes, board.Members)

	place := slices.IndexFunc(board.Members, func(m state.Member) bool { return m.Instance == s.self.Instance })
	if place < 0 {
		place, board.Members = len(board.Members), append(board.Members, state.Member{})
	}
	joining := s.presence == nil
	if err := s.announce(ctx, board.Members[place].Entry, status); err != nil {
		return err
	}
	if board.Members[place] = s.self; joining {
		s.published.presence = s.presence // it was written a moment ago
	}
	return nil
}

// describe brings the replica's own Member up to date.
func (s *Session) describe(wishes Wishes, members []state.Member) {
	self := &s.self
	if s.presence == nil {
		self.Joined = s.clock.stamp()
	}
	if s.presence == nil || state.TimeOf(wishes.Restored) == s.epoch {
		self.Epoch, self.Incomplete = s.epoch, wishes.Incomplete
	}
	if s.published.layout == wishes.Table.Layout {
		if self.Table.ID != wishes.Table.ID {
			self.Loaded = s.clock.stamp()
			for _, member := range members {
				self.Loaded = max(self.Loaded, member.Loaded+1) // the latest, whatever the clocks say
			}
		}
		self.Table, s.tables[wishes.Table.ID] = wishes.Table.TableRef, wishes.Index
	}
	self.LoadError, self.Draining, self.Skew = wishes.LoadError, wishes.Draining, 0
	if skew := s.clock.Skew(); skew.Abs() >= SkewWorthTelling {
		self.Skew = int(skew.Round(time.Second).Seconds())
	}
}

// announce makes the stored presence say what s.self does. The key is this
// process's alone, so whoever holds it is this process, and any write whose
// fate is unknown is put right by the next poll.
func (s *Session) announce(ctx context.Context, stored driver.Entry, status driver.Status) error {
	own := &s.self.Entry
	record := s.self.Encode()
	held := s.presence != nil && s.presence.Err() == nil
	if held && stored.Holder == own.Holder && bytes.Equal(stored.Record, record) {
		return nil
	}
	op := driver.Op{
		Kind: driver.Renew, Key: s.store.MemberKey(s.self.Instance), Holder: stored.Holder, Version: stored.Version,
		Lease: max(presenceLease, status.MinLease), Write: driver.Replace, Record: record, Notify: true,
	}
	version := stored.Version.Next()
	switch {
	case status.Healing: // nothing can be acquired, but a newer entry can be put back
		version = slices.MaxFunc([]driver.Version{stored.Version, own.Version}, driver.Version.Compare).Next()
		op.Kind, op.Write, op.Holder, op.Version = driver.Restore, driver.NoWrite, own.Holder, version
	case stored.Holder == "":
		op.Kind, op.Match, op.Holder = driver.Acquire, true, s.keeper.NewHolder()
	}

	ctx, cancel := context.WithTimeout(ctx, driver.CallTimeout)
	defer cancel()
	sent := time.Now()
	results, err := s.store.Try(ctx, op)
	if err != nil {
		return err
	}
	if results[0].Answer == driver.Refused {
		return errPresenceMoved
	}
	if op.Kind == driver.Acquire {
		version = results[0].Entry.Version
	}
	if held && op.Holder == own.Holder {
		s.presence.Wrote(version, record)
	} else {
		s.stopPresence()
		s.presence = s.keeper.Keep(lease.Grant{
			Key: op.Key, Holder: op.Holder, Version: version, Record: record,
			Length: op.Lease, Sent: sent, Lost: func(error) { s.Poke() },
		})
	}
	*own = driver.Entry{Holder: op.Holder, Version: version, Record: record}
	return nil
}

func (s *Session) stopPresence() {
	if s.presence != nil {
		_ = s.presence.Stop() // lost or not, it is being replaced or given up
	}
}

// leave says goodbye, if the store can be reached. If not, the replica looks dead, which is safe.
func (s *Session) leave(ctx context.Context) {
	if s.stopPresence(); s.published.layout == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	key := s.store.MemberKey(s.self.Instance)
	entries, err := s.store.Get(ctx, key.Space, key.Name)
	if err != nil {
		return
	}
	version := entries[0].Version
	if holder := entries[0].Holder; holder != "" {
		s.store.Apply(ctx, []driver.Op{{Kind: driver.Release, Key: key, Holder: holder, Notify: true}})
		version = version.Next()
	}
	// A goodbye says that the store has all that the replica did, so it must not
	// reach a store that has lost data since the replica last healed it.
	if status, err := s.store.Status(ctx); err == nil && state.TimeOf(status.Epoch) == s.self.Epoch && (!s.self.Incomplete || s.doubt >= s.epoch) {
		goodbye := state.Swap(key, version, nil)
		goodbye.Epoch, goodbye.Notify = status.Epoch, true
		s.store.Apply(ctx, []driver.Op{goodbye})
	}
}
