// Package slots limits the runs of a pool across a cluster. A slot is a lock,
// kept by the watchdog like any other, so a dead replica's slots come back by
// themselves. Replicas take turns at a pool through a fair lock, so that none
// starves, and so that counting the slots and taking one is a single step.
package slots

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// turnLease is how long a replica that dies in its turn holds up the others.
	turnLease = time.Second
	// turnLength is how long Take waits, in all, before it lets its caller think again.
	turnLength = 30 * time.Second
	// pollEvery finds slots whose leases ran out, which sends no hint.
	pollEvery = 250 * time.Millisecond
	// tidyTimeout bounds a release that is sent after its caller has given up.
	tidyTimeout = time.Second
)

// A Gate takes slots for one replica. It is safe for concurrent use.
type Gate struct {
	store    *state.Store
	keeper   *lease.Keeper
	turns    *locking.Locker
	minLease time.Duration

	mu    sync.Mutex
	freed chan struct{} // closed, and replaced, when a slot may have come free
	held  map[*Slot]bool
}

// NewGate returns a Gate to the pools of a namespace.
func NewGate(store *state.Store, keeper *lease.Keeper, owner string, minLease time.Duration) *Gate {
	turns := locking.New(store.Backend, locking.Namespace(store.Slots), locking.Owner(owner), locking.Lease(max(turnLease, minLease)))
	return &Gate{store: store, keeper: keeper, turns: turns, minLease: minLease, freed: make(chan struct{}), held: map[*Slot]bool{}}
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
			g.mu.Lock()
			close(g.freed)
			g.freed = make(chan struct{})
			g.mu.Unlock()
		}
	}
}

// Take waits until the pool has room, then takes a slot for each of as many of
// the leases as fit, in order. It may return none.
func (g *Gate) Take(ctx context.Context, pool string, limit int, leases []time.Duration) (taken []*Slot, err error) {
	defer func() {
		if err != nil { // so that a failing store is not hammered
			g.pause(ctx, nil)
		}
	}()
	turn, err := g.turns.Lock(ctx, pool)
	if err != nil {
		return nil, err
	}
	defer func() { _ = turn.Unlock() }() // it runs out if the store cannot be told
	for start := time.Now(); turn.Context().Err() == nil && time.Since(start) < turnLength; {
		g.mu.Lock()
		freed := g.freed
		g.mu.Unlock()
		if taken, err = g.takeFree(ctx, pool, limit, leases); err != nil || len(taken) > 0 {
			break
		}
		g.pause(turn.Context(), freed)
	}
	return taken, err
}

func (g *Gate) pause(ctx context.Context, freed <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-freed:
	case <-time.After(pollEvery):
	}
}

// takeFree counts all of the pool's slots, so that a lowered limit holds at once.
func (g *Gate) takeFree(ctx context.Context, pool string, limit int, leases []time.Duration) ([]*Slot, error) {
	listCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	held, err := g.store.List(listCtx, g.store.Slots)
	if err != nil {
		return nil, err
	}
	free := limit
	for name := range held {
		if PoolOf(name) == pool {
			free--
		}
	}
	var ops []driver.Op
	for i := 0; i < limit && len(ops) < min(free, len(leases)); i++ {
		key := driver.Key{Space: g.store.Slots, Name: pool + "/" + strconv.Itoa(i)}
		if _, busy := held[key.Name]; !busy {
			ops = append(ops, driver.Op{Kind: driver.Acquire, Key: key, Holder: g.keeper.NewHolder(), Lease: max(leases[len(ops)], g.minLease)})
		}
	}

	sent := time.Now()
	results, err := g.store.Try(listCtx, ops...)
	tidyCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	var taken []*Slot
	for i, result := range results {
		slot := &Slot{Pool: pool, gate: g, key: ops[i].Key, holder: ops[i].Holder}
		switch result.Answer {
		case driver.Applied:
			slot.keep(lease.Grant{Version: result.Entry.Version, Length: ops[i].Lease, Sent: sent})
			taken = append(taken, slot)
		case driver.Unknown:
			slot.release(tidyCtx)
		}
	}
	return taken, err
}

// PoolOf returns the pool that the name of a slot's entry belongs to.
func PoolOf(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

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
}

func (s *Slot) release(ctx context.Context) {
	_, _ = s.gate.store.Settle(ctx, driver.Op{Kind: driver.Release, Key: s.key, Holder: s.holder, Notify: true})
}
