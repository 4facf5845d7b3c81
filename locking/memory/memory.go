// Package memory is a backend that lives in one process, for tests, simulation
// and demonstrations. It keeps every guarantee of package driver for as long as
// the process does, and works under testing/synctest.
package memory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// A Store is an in-memory [driver.Backend]. Replicas and lockers that should
// exclude each other share one.
type Store struct {
	mu       sync.Mutex
	data     Snapshot
	epoch    time.Time
	healedAt time.Time
	sweepAt  int // the number of entries at which expired ones are next removed
	watchers map[chan driver.Hint]string
}

// A Snapshot is a copy of a Store's data. The zero Snapshot is an empty store.
type Snapshot struct {
	entries   map[driver.Key]entry
	lastToken uint64
}

// New returns an empty Store.
func New() *Store {
	return &Store{
		data:     Snapshot{entries: map[driver.Key]entry{}},
		watchers: map[chan driver.Hint]string{},
	}
}

// Snapshot copies the store's data.
func (s *Store) Snapshot() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Snapshot{maps.Clone(s.data.entries), s.data.lastToken}
}

// Revert makes the store forget everything since the snapshot, as a server
// does that restarts from a backup. It begins a new epoch.
func (s *Store) Revert(to Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data = Snapshot{map[driver.Key]entry{}, to.lastToken}
	maps.Copy(s.data.entries, to.entries)
	s.epoch = time.Now().Round(0)
	s.healedAt = s.epoch.Add(driver.HealingWindow)
}

// Apply implements [driver.Backend].
func (s *Store) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	if err := ctx.Err(); err != nil {
		return driver.Failed(len(ops), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	results := make([]driver.Result, len(ops))
	for i := range ops {
		results[i] = s.apply(&ops[i], now)
	}
	if len(s.data.entries) > s.sweepAt {
		maps.DeleteFunc(s.data.entries, func(_ driver.Key, e entry) bool { return e.unused(now) })
		s.sweepAt = 2 * len(s.data.entries)
	}
	return results
}

// List implements [driver.Backend].
func (s *Store) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	listed := map[string]driver.Entry{}
	for key, e := range s.data.entries {
		if key.Space == space && e.exists(now) {
			listed[key.Name] = e.view(now)
		}
	}
	return listed, ctx.Err()
}

// Log implements [driver.Backend].
func (s *Store) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.data.entries[key].log[lane]
	lines = slices.Clone(lines[max(0, len(lines)-max(0, limit)):])
	slices.Reverse(lines)
	return lines, ctx.Err()
}

// Status implements [driver.Backend].
func (s *Store) Status(ctx context.Context) (driver.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now().Round(0)
	return driver.Status{Now: now, Epoch: s.epoch, Healing: now.Before(s.healedAt)}, ctx.Err()
}

// Watch implements [driver.Watcher].
func (s *Store) Watch(ctx context.Context, space string) <-chan driver.Hint {
	hints := make(chan driver.Hint, 256)
	hints <- driver.Hint{}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[hints] = space
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, hints)
		close(hints)
	})
	return hints
}

func (s *Store) hint(key driver.Key, next string) {
	for hints, space := range s.watchers {
		if space != key.Space {
			continue
		}
		select {
		case hints <- driver.Hint{Name: key.Name, Next: next}:
		default:
		}
	}
}
