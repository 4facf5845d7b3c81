package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// Spaces are the names of a namespace's spaces.
type Spaces struct {
	Jobs, Board, Tables, Dynamic string
	// Slots holds the locks that stand for runs in pools.
	Slots string
}

// A Store is one namespace of a backend.
type Store struct {
	driver.Backend
	Spaces
}

// NewStore returns a namespace of backend; "" is "default".
func NewStore(backend driver.Backend, namespace string) *Store {
	in := cmp.Or(namespace, "default") + "/"
	return &Store{backend, Spaces{in + "jobs", in + "board", in + "tables", in + "dynamic", in + "slots"}}
}

// JobKey returns the key of a job's lock, record and history.
func (s *Store) JobKey(job string) driver.Key { return driver.Key{Space: s.Jobs, Name: job} }

// Apply is the backend's, except that an entry that is damaged is answered as a
// record that is, to a read and to any operation on a job. It then stops only
// what it belongs to, and is not taken for a store that does not answer.
func (s *Store) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	results := s.Backend.Apply(ctx, ops)
	for i := range results {
		if !errors.Is(results[i].Err, driver.ErrDamaged) {
			continue
		}
		unreadable := driver.Entry{Record: []byte{0}}
		if ops[i].Kind == driver.Get {
			results[i] = driver.Result{Answer: driver.Applied, Entry: unreadable}
		} else if ops[i].Key.Space == s.Jobs {
			results[i] = driver.Result{Answer: driver.Refused, Entry: unreadable}
		}
	}
	return results
}

// Hints delivers the hints about a space until ctx ends. It never delivers if
// the backend has none.
func (s *Store) Hints(ctx context.Context, space string) <-chan driver.Hint {
	if watcher, ok := s.Backend.(driver.Watcher); ok {
		return watcher.Watch(ctx, space)
	}
	return nil
}

// Get reads the named entries of a space.
func (s *Store) Get(ctx context.Context, space string, names ...string) ([]driver.Entry, error) {
	ops := make([]driver.Op, len(names))
	for i, name := range names {
		ops[i] = driver.Op{Kind: driver.Get, Key: driver.Key{Space: space, Name: name}}
	}
	results, err := s.Try(ctx, ops...)
	if err != nil {
		return nil, err
	}
	entries := make([]driver.Entry, len(names))
	for i, result := range results {
		entries[i] = result.Entry
	}
	return entries, nil
}

// Try applies ops once. It fails if any of them is neither applied nor refused.
func (s *Store) Try(ctx context.Context, ops ...driver.Op) ([]driver.Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	results := s.Apply(ctx, ops)
	if i := slices.IndexFunc(results, unanswered); i >= 0 {
		return results, cmp.Or(results[i].Err, errHealing)
	}
	return results, nil
}

var errHealing = errors.New("the store lost data and is being restored")

func unanswered(result driver.Result) bool {
	return result.Answer == driver.Unknown || result.Answer == driver.Reset
}

// Put returns an Op that replaces the record of a key that is not held, or
// deletes it if record is nil, and leaves the key free.
func Put(key driver.Key, record []byte) driver.Op {
	op := driver.Op{Kind: driver.Acquire, Key: key, Holder: rand.Text()[:16], Write: driver.Replace, Record: record}
	if record == nil {
		op.Write = driver.Delete
	}
	return op
}

// Swap is a Put that is refused unless the key is still at the given version.
func Swap(key driver.Key, version driver.Version, record []byte) driver.Op {
	op := Put(key, record)
	op.Match, op.Version = true, version
	return op
}

// Restoration returns the Op that puts an entry's record back after a loss of data.
func Restoration(key driver.Key, entry driver.Entry) driver.Op {
	return driver.Op{Kind: driver.Restore, Key: key, Version: entry.Version, Record: entry.Record}
}

// Settle applies ops, and repeats each until it is applied or refused or ctx
// ends. A refusal may follow a try that was applied, so a caller that gets one
// reads again before it concludes anything.
func (s *Store) Settle(ctx context.Context, ops ...driver.Op) ([]driver.Result, error) {
	results := make([]driver.Result, len(ops))
	open := make([]int, len(ops))
	for i := range open {
		open[i] = i
	}
	for {
		var again []driver.Op
		var stillOpen []int
		answers, err := s.Try(ctx, ops...)
		for i, result := range answers {
			results[open[i]] = result
			if unanswered(result) {
				again, stillOpen = append(again, ops[i]), append(stillOpen, open[i])
			}
		}
		if err == nil || errors.Is(err, driver.ErrUnsafe) {
			return results, err
		}
		select {
		case <-ctx.Done():
			return results, err
		case <-time.After(200 * time.Millisecond):
			ops, open = again, stillOpen
		}
	}
}

// History returns the newest outcomes in one lane of a job's log, newest first.
// It leaves out lines that cannot be read, and returns the rest with the error.
func (s *Store) History(ctx context.Context, job string, lane driver.Lane, limit int) ([]Outcome, error) {
	lines, err := s.Log(ctx, s.JobKey(job), lane, limit)
	outcomes := make([]Outcome, 0, len(lines))
	for _, line := range lines {
		if outcome, bad := DecodeOutcome(line); bad != nil {
			err = fmt.Errorf("history of job %q: %w", job, bad)
		} else {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, err
}
