package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

const (
	memberPrefix  = "replica/"
	requestPrefix = "request/"
	doubtName     = "doubt"
	feedName      = "feed"
)

// A Member is a replica's presence. The replica holds its entry while it lives
// and deletes it to say goodbye, so an entry that is free is a replica that died.
type Member struct {
	// Instance names the process; ID is what users call it, and may be reused.
	Instance string            `json:"instance"`
	ID       string            `json:"id"`
	Version  string            `json:"version,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Joined   Time              `json:"joined"`

	Table TableRef `json:"table"`
	// Loaded is when the replica took up Table.
	Loaded Time `json:"loaded"`
	// LoadError is why its latest reload failed.
	LoadError string `json:"load_error,omitempty"`
	// Dynamic are the handlers with which it runs dynamic jobs.
	Dynamic []string `json:"dynamic,omitempty"`

	MaxRunning int  `json:"max_running,omitempty"`
	Draining   bool `json:"draining,omitempty"`
	// Skew is how far its clock is ahead of the store's, in whole seconds.
	Skew int `json:"skew,omitempty"`
	// Epoch is the latest of the store's epochs into which it has put back all it knows.
	Epoch Time `json:"epoch,omitempty"`
	// Incomplete says that some of that was refused, so that what it ran is in doubt.
	Incomplete bool `json:"incomplete,omitempty"`

	// Entry is where the Member was read from.
	Entry driver.Entry `json:"-"`
}

// Alive reports whether the replica held its presence when the board was read.
func (m *Member) Alive() bool { return m.Entry.Holder != "" }

// Encode returns the member's stored form.
func (m *Member) Encode() []byte {
	stored, _ := encodeJSON(m) // has nothing that JSON cannot hold
	return stored
}

// FirstUse is how long an epoch must have lasted before a job's record is written.
// To a newcomer, a store that was just emptied looks new; this lets the replicas,
// which poll more often, say that it is not.
const FirstUse = 1200 * time.Millisecond

// RequestLife is how long a Request stays on the board. It stays after it is
// consumed, so that every replica that follows the job hears of it.
const RequestLife = time.Minute

// An Action is what a Request asks for.
type Action string

// The actions.
const (
	ActionTrigger  Action = "trigger"
	ActionPause    Action = "pause"
	ActionResume   Action = "resume"
	ActionCancel   Action = "cancel"
	ActionReset    Action = "reset"
	ActionBackfill Action = "backfill"
)

// A Request is an operator's order about one job. It counts while its entry is
// held, and the write that acts on it leaves a Receipt in the job's Record.
type Request struct {
	// ID is random, and safe in a path.
	ID     string `json:"id"`
	Job    string `json:"job"`
	Action Action `json:"action"`
	// At is by the store's clock, if it has one.
	At     Time   `json:"at"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Force makes a cancel abandon the handler.
	Force bool `json:"force,omitempty"`
	// A backfill runs the firings in (After, Until] that are not in Skip.
	After Time   `json:"after,omitempty"`
	Until Time   `json:"until,omitempty"`
	Skip  []Time `json:"skip,omitempty"`

	// TTL is how long the request had left when the board was read.
	TTL time.Duration `json:"-"`
}

// A Board is what the replicas of a namespace and their operators tell each other.
type Board struct {
	// Members, dead or alive, are in order of Instance.
	Members []Member
	// Requests are those that still count, oldest first.
	Requests []Request
	// Spent are the keys of those that no longer do.
	Spent []driver.Key
	// Doubt is the latest time up to which a replica that never came back may
	// have run firings that the store then forgot.
	Doubt Time
	// Feed changes whenever a dynamic job does.
	Feed driver.Version
	// Unreadable says which entries were left out.
	Unreadable []error
}

// Restoring reports whether a live member has yet to put back what it knows into the store's epoch.
func (b *Board) Restoring(epoch Time) bool {
	return slices.ContainsFunc(b.Members, func(m Member) bool { return m.Alive() && m.Epoch < epoch })
}

// DoubtIn returns Doubt as it is once no member is waited for: one that has not
// put back all it knew may have run anything up to the store's epoch.
func (b *Board) DoubtIn(epoch Time) Time {
	if slices.ContainsFunc(b.Members, func(m Member) bool { return m.Epoch < epoch || m.Incomplete }) {
		return max(b.Doubt, epoch)
	}
	return b.Doubt
}

// ReadBoard reads the namespace's board.
func (s *Store) ReadBoard(ctx context.Context) (Board, error) {
	entries, err := s.List(ctx, s.Board)
	var board Board
	for name, entry := range entries {
		if err := board.add(driver.Key{Space: s.Board, Name: name}, entry); err != nil {
			board.Unreadable = append(board.Unreadable, fmt.Errorf("%q: %w", name, err))
		}
	}
	slices.SortFunc(board.Members, func(a, b Member) int { return cmp.Compare(a.Instance, b.Instance) })
	slices.SortFunc(board.Requests, func(a, b Request) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	return board, err
}

func (b *Board) add(key driver.Key, entry driver.Entry) (err error) {
	switch {
	case key.Name == feedName:
		b.Feed = entry.Version
	case key.Name == doubtName:
		b.Doubt, err = decodeJSON[Time](entry.Record)
	case strings.HasPrefix(key.Name, memberPrefix):
		member, err := decodeJSON[Member](entry.Record)
		if err != nil {
			return err
		}
		member.Entry = entry
		b.Members = append(b.Members, member)
	case strings.HasPrefix(key.Name, requestPrefix) && entry.Holder == "":
		b.Spent = append(b.Spent, key)
	case strings.HasPrefix(key.Name, requestPrefix):
		request, err := decodeJSON[Request](entry.Record)
		if err != nil {
			return err
		}
		request.TTL = entry.TTL
		b.Requests = append(b.Requests, request)
	}
	return err
}

// MemberKey returns the key of a replica's presence.
func (s *Store) MemberKey(instance string) driver.Key {
	return driver.Key{Space: s.Board, Name: memberPrefix + instance}
}

// PostRequest returns the Op that puts a request on the board.
func (s *Store) PostRequest(request Request) driver.Op {
	stored, _ := encodeJSON(request) // has nothing that JSON cannot hold
	op := Swap(driver.Key{Space: s.Board, Name: requestPrefix + request.ID}, driver.Version{}, stored)
	op.Lease, op.Notify = RequestLife, true
	return op
}

// WithdrawRequest returns the Op that takes a posted request off the board. A
// replica that has just read the board may still act on it.
func WithdrawRequest(post driver.Op, version driver.Version) driver.Op {
	return driver.Op{Kind: driver.Release, Key: post.Key, Holder: post.Holder, Version: version, Write: driver.Delete, Notify: true}
}

// PostDoubt returns the Op that sets the board's Doubt.
func (s *Store) PostDoubt(until Time) driver.Op {
	stored, _ := encodeJSON(until) // a number
	return Put(driver.Key{Space: s.Board, Name: doubtName}, stored)
}
