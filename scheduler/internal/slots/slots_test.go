package slots_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/internal/slots"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// distant is a store that gives no hints, and whose listings take a while to arrive.
type distant struct {
	driver.Backend
	delay time.Duration
}

func (d distant) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	defer time.Sleep(d.delay)
	return d.Backend.List(ctx, space)
}

func gateTo(store driver.Backend, delay time.Duration) *slots.Gate {
	backend := distant{store, delay}
	return slots.NewGate(state.NewStore(backend, ""), lease.NewKeeper(backend, "replica"), 0)
}

func leases(n int) []time.Duration { return slices.Repeat([]time.Duration{time.Minute}, n) }

func TestALoweredLimitHoldsAgainstReplicasThatCountTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		old := gateTo(store, 0)
		defer old.Close(t.Context())
		held, err := old.Take(t.Context(), "db", 8, leases(8))
		if err != nil || len(held) != 8 {
			t.Fatalf("took %d slots: %v", len(held), err)
		}
		for _, slot := range held[:5] {
			slot.Free(t.Context())
		}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		var granted atomic.Int64
		var replicas sync.WaitGroup
		for range 10 {
			gate := gateTo(store, time.Millisecond)
			defer gate.Close(t.Context())
			replicas.Go(func() {
				taken, _ := gate.Take(ctx, "db", 5, leases(1)) // most run out of time
				granted.Add(int64(len(taken)))
			})
		}
		if replicas.Wait(); granted.Load() != 2 {
			t.Errorf("%d slots were granted beside 3 older ones, with a limit of 5", granted.Load())
		}
	})
}

func TestReplicasShareAFullPoolEvenlyWithoutHints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		turns := make([]int, 3)
		var replicas sync.WaitGroup
		for i := range turns {
			gate := gateTo(store, time.Duration(1+7*i)*time.Millisecond)
			replicas.Go(func() {
				for ctx.Err() == nil {
					taken, _ := gate.Take(ctx, "db", 1, leases(1)) // the last runs out of time
					for _, slot := range taken {
						turns[i]++
						time.Sleep(30 * time.Millisecond)
						slot.Free(t.Context())
					}
				}
			})
		}
		if replicas.Wait(); slices.Min(turns) < 50 || slices.Max(turns)-slices.Min(turns) > 1 {
			t.Errorf("the replicas had %v turns", turns)
		}
	})
}

func TestAReplicaNeedsNoHintOfASlotThatItFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := gateTo(memory.New(), 0)
		defer gate.Close(t.Context())
		first, err := gate.Take(t.Context(), "db", 1, leases(1))
		if err != nil || len(first) != 1 {
			t.Fatalf("took %d slots: %v", len(first), err)
		}
		const held = 10 * time.Millisecond
		began := time.Now()
		time.AfterFunc(held, func() { first[0].Free(t.Context()) })
		if next, err := gate.Take(t.Context(), "db", 1, leases(1)); len(next) != 1 || time.Since(began) != held {
			t.Errorf("took %d slots after %v: %v", len(next), time.Since(began), err)
		}
	})
}
