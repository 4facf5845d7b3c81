package locking_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
)

func TestWaitersAreWokenInTurnAndNobodyJumpsTheLine(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		lockers := []*locking.Locker{locking.New(store), locking.New(store), locking.New(store)}
		lock := mustLock(t.Context(), t, lockers[0])
		var line []*pending
		for i := range 20 {
			line = append(line, enqueue(t.Context(), lockers[i%3]))
		}
		time.Sleep(10 * time.Minute)
		start := time.Now()
		for i := range 40 {
			mustUnlock(t, lock)
			if i < 20 { // the one who just left asks again at once
				line = append(line, enqueue(t.Context(), lockers[0]))
			}
			lock = line[i].granted(t)
		}
		wantElapsed(t, start, 0, 0)
		mustUnlock(t, lock)
	})
}

func TestACrowdIsServedInOrderAndCostsTheStoreLittle(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		lock := mustLock(t.Context(), t, locking.New(store))
		var line []*pending
		for range 1000 {
			line = append(line, enqueue(t.Context(), locker))
		}
		wantError(t, begin(t.Context(), locker, locking.Wait(10*time.Second)).failure(), locking.ErrNotAcquired)
		if calls, watches := link.calls.Load(), link.watches.Load(); calls > 1000 || watches != 1 {
			t.Errorf("%d calls and %d subscriptions in 10s", calls, watches)
		}
		for _, next := range line {
			mustUnlock(t, lock)
			lock = next.granted(t)
			synctest.Wait() // for the waiter that this made room for to reach the store
		}
		link.set(refuse)
		for i := range line {
			line[i] = enqueue(t.Context(), locker, locking.Wait(time.Second-time.Duration(i)*time.Microsecond))
		}
		wantError(t, line[len(line)-1].failure(), locking.ErrUnavailable)
		time.Sleep(time.Minute)
		wantLost(t, lock)
	})
}

func TestTheSubscriptionEndsSoonAfterTheLastWaiter(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		for range 2 {
			lock := mustLock(t.Context(), t, locker)
			waiter := enqueue(t.Context(), locker)
			time.Sleep(time.Minute)
			start := time.Now()
			mustUnlock(t, lock)
			mustUnlock(t, waiter.granted(t))
			wantElapsed(t, start, 0, 0)
			time.Sleep(time.Second)
			if n := link.watches.Load(); n != 0 {
				t.Fatalf("%d subscriptions are left", n)
			}
		}
	})
}

func TestAReleaseIsNotMissedWithoutASubscription(t *testing.T) {
	for what, c := range map[string]struct{ subscribing, within time.Duration }{
		"the subscription begins just after it": {10 * time.Millisecond, 10 * time.Millisecond},
		"the subscription is down":              {time.Minute, time.Second},
	} {
		t.Run(what, func(t *testing.T) {
			simulate(t, func(t *testing.T, store *memory.Store) {
				locker, link := connect(store)
				link.subscribeDelay = c.subscribing
				lock := mustLock(t.Context(), t, locking.New(store))
				waiter, start := enqueue(t.Context(), locker), time.Now()
				mustUnlock(t, lock)
				mustUnlock(t, waiter.granted(t))
				wantElapsed(t, start, 0, c.within)
			})
		})
	}
}

func TestAStoreWithoutHintsIsPolledOften(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(struct{ driver.Backend }{store})
		lock := mustLock(t.Context(), t, locker)
		waiter, start := enqueue(t.Context(), locker), time.Now()
		mustUnlock(t, lock)
		mustUnlock(t, waiter.granted(t))
		wantElapsed(t, start, 0, 25*time.Millisecond)
	})
}

func TestADeadWaiterLosesItsPlaceAndALiveOneKeepsIt(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		lock := mustLock(t.Context(), t, locking.New(store))
		doomed, link := connect(store)
		dead, alive := enqueue(t.Context(), doomed), enqueue(t.Context(), locking.New(store))
		time.Sleep(time.Hour)
		late := enqueue(t.Context(), locking.New(store))
		link.set(hang)
		start := time.Now()
		mustUnlock(t, lock)
		mustUnlock(t, alive.granted(t))
		wantElapsed(t, start, 0, 3250*time.Millisecond)
		mustUnlock(t, late.granted(t))
		wantError(t, dead.failure(), locking.ErrUnavailable)
	})
}

func TestAWaitThatEndsIsNotAcquiredAndLeavesTheLine(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(store)
		lock, start := mustLock(t.Context(), t, locker), time.Now()

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		wantError(t, begin(ctx, locker).failure(), locking.ErrNotAcquired, context.DeadlineExceeded)
		wantError(t, begin(ctx, locker).failure(), locking.ErrNotAcquired, context.DeadlineExceeded)
		wantError(t, begin(t.Context(), locker, locking.Wait(3*time.Second)).failure(), locking.ErrNotAcquired)
		_, err := locker.TryLock(t.Context(), name, locking.Wait(time.Second))
		wantError(t, err, locking.ErrNotAcquired)
		wantElapsed(t, start, 4100*time.Millisecond, 4100*time.Millisecond)

		ctx, cancel = context.WithCancel(t.Context())
		waiter := enqueue(ctx, locker)
		cancel()
		wantError(t, waiter.failure(), locking.ErrNotAcquired, context.Canceled)
		mustUnlock(t, lock)
		wantFree(t, store)
	})
}

func TestADeadlineDuringAPollIsStillContention(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		lock := mustLock(t.Context(), t, locking.New(store))
		locker, link := connect(store)
		link.set(delay(40*time.Millisecond, 40*time.Millisecond))
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		wantError(t, begin(ctx, locker).failure(), locking.ErrNotAcquired, context.DeadlineExceeded)
		mustUnlock(t, lock)
		wantFree(t, store)
	})
}

func TestWaitDoesNotBoundTheWork(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		lock := mustLock(t.Context(), t, locking.New(store), locking.Wait(time.Second))
		time.Sleep(time.Minute)
		wantHeld(t, store, lock)
		mustUnlock(t, lock)
	})
}

func TestTheLeaseDoesNotCapTheWait(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, start := locking.New(store), time.Now()
		mustLock(t.Context(), t, locker, locking.FixedLease(3*time.Second))
		lock := mustLock(t.Context(), t, locker, locking.Lease(time.Second))
		wantElapsed(t, start, 3*time.Second, 3025*time.Millisecond)
		if ttl := stored(t, store).TTL; ttl != time.Second {
			t.Errorf("the lease is %v", ttl)
		}
		mustUnlock(t, lock)
	})
}

func TestALeaseCountsFromTheWinningAttempt(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(store)
		first := mustLock(t.Context(), t, locker)
		renewed := enqueue(t.Context(), locker, locking.Lease(time.Second))
		fixed := enqueue(t.Context(), locker, locking.FixedLease(time.Second))
		time.Sleep(1200 * time.Millisecond)
		mustUnlock(t, first)
		lock := renewed.granted(t)
		time.Sleep(3 * time.Second)
		wantHeld(t, store, lock)
		mustUnlock(t, lock)

		lock = fixed.granted(t)
		time.Sleep(950 * time.Millisecond)
		synctest.Wait()
		wantHeld(t, store, lock)
		mustUnlock(t, lock)
	})
}
