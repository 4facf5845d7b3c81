package roster

import (
	"context"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// patience is how long a live replica is given to restore what it knows, a
	// dead one stays on the board, and one that left is remembered.
	patience = 10 * time.Second
)

// recovery is what a Session needs to get over a loss of data.
type recovery struct {
	epoch     state.Time
	noticedAt time.Time // zero before the first poll
	restored  bool      // whether the session's own knowledge is back in this epoch
	doubt     state.Time
	peers     map[string]*peer
}

// A peer is another replica as last seen. One that has just left is remembered
// too: nobody may have read its last claims yet.
type peer struct {
	entry             driver.Entry
	deadSince, leftAt time.Time
}

// noticeEpoch reports whether the store is in an epoch that is new to the session.
func (s *Session) noticeEpoch(status driver.Status) bool {
	epoch := state.TimeOf(status.Epoch)
	if epoch == s.epoch && !s.noticedAt.IsZero() {
		return false
	}
	s.epoch, s.noticedAt, s.restored = epoch, time.Now(), false
	s.dynamic.Relist()
	return true
}

// restore puts back the dynamic jobs and who was there. The peers go back as
// dead, so that one that does not speak for itself is missed by everybody.
func (s *Session) restore(ctx context.Context) error {
	var ops []driver.Op
	for instance, peer := range s.peers {
		ops = append(ops, state.Restoration(s.store.MemberKey(instance), peer.entry))
	}
	for name, entry := range s.dynamic.Entries {
		ops = append(ops, state.Restoration(s.store.DynamicKey(name), entry))
	}
	_, err := s.store.Try(ctx, ops...)
	s.restored = err == nil
	return err
}

// healed reports whether the waiting is over, and settles what is in doubt.
func (s *Session) healed(board *state.Board) bool {
	if s.self.Epoch != s.epoch || time.Since(s.noticedAt) < state.FirstUse && s.clock.stamp() < s.epoch.Add(state.FirstUse) {
		return false
	}
	if time.Since(s.noticedAt) < patience && board.Restoring(s.epoch) {
		return false
	}
	s.doubt = max(s.doubt, board.DoubtIn(s.epoch))
	return true
}

// tidy notes who is there, and clears the board of what no longer counts.
func (s *Session) tidy(ctx context.Context, board *state.Board) error {
	if s.doubt > board.Doubt { // written first, since it takes the place of the dead
		if _, err := s.store.Try(ctx, s.store.PostDoubt(s.doubt)); err != nil {
			return err
		}
	}
	ops := s.remember(board.Members)
	for _, key := range board.Spent {
		ops = append(ops, state.Put(key, nil))
	}
	if !Leads(board.Members, s.self.Instance) {
		return nil
	}
	_, err := s.store.Try(ctx, ops...)
	return err
}

// Leads reports whether a replica is the one that does the cluster's housework.
func Leads(members []state.Member, instance string) bool {
	return !slices.ContainsFunc(members, func(m state.Member) bool { return m.Alive() && m.Instance < instance })
}

// remember updates the peers, and returns the Ops that bury the long dead.
func (s *Session) remember(members []state.Member) (burials []driver.Op) {
	now := time.Now()
	for instance, peer := range s.peers {
		if peer.leftAt.IsZero() {
			peer.leftAt = now // unless it is found below
		} else if now.Sub(peer.leftAt) > patience {
			delete(s.peers, instance)
		}
	}
	for _, member := range members {
		if member.Instance == s.self.Instance {
			continue
		}
		seen := &peer{entry: member.Entry}
		if !member.Alive() {
			seen.deadSince = now
			if before := s.peers[member.Instance]; before != nil && !before.deadSince.IsZero() {
				seen.deadSince = before.deadSince
			}
			if now.Sub(seen.deadSince) > patience {
				burials = append(burials, state.Swap(s.store.MemberKey(member.Instance), member.Entry.Version, nil))
			}
		}
		s.peers[member.Instance] = seen
	}
	return burials
}
