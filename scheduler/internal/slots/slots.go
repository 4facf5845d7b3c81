// Package slots limits the runs of a pool across a cluster. A pool of n has n
// slots, each a lock that is kept by the watchdog like any other, so the limit
// is strict and a dead replica's slots come back by themselves.
//
// A replica that has to wait leaves a ticket, and the others leave it the slots
// that come free, so that none starves. That is a courtesy and not a lock: a
// ticket whose slots stay free is passed over, so a dead replica blocks nobody.
package slots

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// longestTake is how long Take waits before it lets its caller think again.
	longestTake = 30 * time.Second
	// pollEvery finds slots whose leases ran out, which sends no hint.
	pollEvery = 200 * time.Millisecond
	// tidyTimeout bounds a release that is sent after its caller has given up.
	tidyTimeout = time.Second
)

// A Gate takes slots for one replica. It is safe for concurrent use.
type Gate struct {
	store    *state.Store
	keeper   *lease.Keeper
	minLease time.Duration
	id       string // in the names of its tickets

	mu    sync.Mutex
	freed chan struct{} // closed, and replaced, when a slot may have come free
	held  map[*Slot]bool
	lines map[string]*line
}

// NewGate returns a Gate to the pools of a namespace.
func NewGate(store *state.Store, keeper *lease.Keeper, minLease time.Duration) *Gate {
	return &Gate{
		store: store, keeper: keeper, minLease: minLease, id: rand.Text()[:10],
		freed: make(chan struct{}), held: map[*Slot]bool{}, lines: map[string]*line{},
	}
}

// Close gives back the slots that were taken and never freed. No Take may be under way.
func (g *Gate) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	g.mu.Lock()
	held := slices.Collect(maps.Keys(g.held))
	g.mu.Unlock()
	for _, slot := range held {
		slot.Free(ctx)
	}
}

// Watch wakes Take when a slot is freed, until ctx ends.
func (g *Gate) Watch(ctx context.Context) {
	hints := g.store.Hints(ctx, g.store.Slots)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-hints:
			g.wake()
		}
	}
}

func (g *Gate) wake() {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.freed)
	g.freed = make(chan struct{})
}

func (g *Gate) pause(ctx context.Context, freed <-chan struct{}, longest time.Duration) {
	timer := time.NewTimer(longest)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-freed:
	case <-timer.C:
	}
}

func (g *Gate) nextFreed() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.freed
}

// PoolOf returns the pool of a slot, given the name of its entry. It is "" for
// the space's other entries.
func PoolOf(name string) string {
	pool, last := split(name)
	if _, err := strconv.Atoi(last); err != nil {
		return ""
	}
	return pool
}

func split(name string) (pool, last string) {
	slash := strings.LastIndexByte(name, '/')
	return name[:max(0, slash)], name[slash+1:]
}

// A Slot is the right to one run in a pool.
type Slot struct {
	Pool string

	gate   *Gate
	key    driver.Key
	holder string
	lease  *lease.Lease
	ctx    context.Context
	end    context.CancelCauseFunc
}

var errFreed = errors.New("the slot was freed")

// keep renews the slot until it is freed or lost.
func (s *Slot) keep(grant lease.Grant) {
	s.ctx, s.end = context.WithCancelCause(context.Background())
	grant.Key, grant.Holder, grant.Lost = s.key, s.holder, s.end
	s.lease = s.gate.keeper.Keep(grant)
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	s.gate.held[s] = true
}

// Held reports whether the slot is still this replica's.
func (s *Slot) Held() bool { return s.lease.Err() == nil }

// Left returns how long it is until the slot may pass to another run.
func (s *Slot) Left() time.Duration { return s.lease.Left() }

// AfterEnd calls f, in its own goroutine, once the slot is lost or freed.
func (s *Slot) AfterEnd(f func()) { context.AfterFunc(s.ctx, f) }

// Free gives the slot back. If the store cannot be told, its lease runs out.
func (s *Slot) Free(ctx context.Context) {
	s.gate.mu.Lock()
	delete(s.gate.held, s)
	s.gate.mu.Unlock()
	_ = s.lease.Stop()
	s.end(errFreed)
	s.release(ctx)
	s.gate.wake() // the store may give no hints
}

func (s *Slot) release(ctx context.Context) {
	_, _ = s.gate.store.Settle(ctx, driver.Op{Kind: driver.Release, Key: s.key, Holder: s.holder, Notify: true})
}
