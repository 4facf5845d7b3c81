package locking_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
)

func TestACancelledAcquireLeavesNoLock(t *testing.T) {
	for what, fault := range map[string]fault{
		"its reply is late":        delay(0, 2*time.Second),
		"its release overtakes it": delay(2*time.Second, 0),
	} {
		t.Run(what, func(t *testing.T) {
			simulate(t, func(t *testing.T, store *memory.Store) {
				locker, link := connect(store)
				link.once(fault)
				ctx, cancel := context.WithCancel(t.Context())
				call, start := enqueue(ctx, locker), time.Now()
				cancel()
				wantError(t, call.failure(), locking.ErrNotAcquired, context.Canceled)
				wantElapsed(t, start, 0, 0)
				wantFree(t, store)
				time.Sleep(4 * time.Second)
				wantFree(t, store)
			})
		})
	}
}

func TestNothingOutlivesUnlockOrCancellation(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store, locking.Lease(time.Second))
		link.set(delay(time.Millisecond, time.Millisecond))
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(i)))
				for range 200 {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(6000))*time.Microsecond)
					if lock, err := locker.Lock(ctx, fmt.Sprint(i%4)); err == nil {
						if err := lock.Unlock(); err != nil {
							t.Error(err)
						}
					}
					cancel()
				}
			})
		}
		group.Wait()
		time.Sleep(time.Second)
		calls := link.calls.Load()
		listed, _ := store.List(t.Context(), key.Space)
		time.Sleep(time.Hour)
		if later := link.calls.Load() - calls; len(listed) > 0 || later > 0 || link.watches.Load() > 0 {
			t.Fatalf("left behind: locks %v, %d calls, %d subscriptions", listed, later, link.watches.Load())
		}
	})
}

func TestANameIsRenewedAgainAfterAnOutage(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		first := mustLock(t.Context(), t, locker)
		link.set(refuse)
		time.Sleep(2 * locking.DefaultLease)
		link.heal()
		second := mustLock(t.Context(), t, locker)
		wantLost(t, first)
		time.Sleep(3 * locking.DefaultLease)
		wantHeld(t, store, second)
		mustUnlock(t, second)
	})
}

func TestALockSurvivesAShortOutage(t *testing.T) {
	for _, fault := range []fault{refuse, hang} {
		simulate(t, func(t *testing.T, store *memory.Store) {
			locker, link := connect(store)
			lock := mustLock(t.Context(), t, locker)
			time.Sleep(9 * time.Second)
			link.set(fault)
			time.Sleep(12 * time.Second)
			link.heal()
			time.Sleep(time.Minute)
			wantHeld(t, store, lock)
			mustUnlock(t, lock)
		})
	}
}

func TestAHolderThatIsCutOffIsToldBeforeAnotherAcquires(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		first := mustLock(t.Context(), t, locker)
		waiter := enqueue(t.Context(), locking.New(store))
		time.Sleep(15 * time.Second)
		link.set(hang)
		<-first.Context().Done()
		told := time.Now()
		second := waiter.granted(t)
		wantElapsed(t, told, 6*time.Second, 6025*time.Millisecond)
		wantLost(t, first)
		if second.Token() <= first.Token() {
			t.Errorf("token %d came after %d", second.Token(), first.Token())
		}
		mustUnlock(t, second)
	})
}

func TestARepeatedUnlockThatFindsTheNextHolderIsNoError(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		lock := mustLock(t.Context(), t, locker)
		waiter := enqueue(t.Context(), locking.New(store))
		link.once(func(_ context.Context, deliver func()) error {
			deliver()
			return errors.New("connection reset")
		})
		mustUnlock(t, lock)
		wantHeld(t, store, waiter.granted(t))
		mustUnlock(t, waiter.granted(t))
	})
}

func TestAVanishedLockIsLostAndItsSuccessorUntouched(t *testing.T) {
	for _, succeeded := range []bool{false, true} {
		simulate(t, func(t *testing.T, store *memory.Store) {
			lock, start := mustLock(t.Context(), t, locking.New(store)), time.Now()
			store.Apply(t.Context(), []driver.Op{{Kind: driver.Release, Key: key, Holder: stored(t, store).Holder}})
			var want driver.Entry
			if succeeded {
				next := mustLock(t.Context(), t, locking.New(store), locking.FixedLease(time.Minute))
				want = driver.Entry{TTL: 50 * time.Second, Version: driver.Version{Token: next.Token()}}
			}
			time.Sleep(time.Until(start.Add(10 * time.Second)))
			synctest.Wait()
			wantLost(t, lock)
			if got := stored(t, store); got.TTL != want.TTL || got.Version != want.Version {
				t.Errorf("the store has %+v, want %+v", got, want)
			}
		})
	}
}

func TestAGrantThatComesTooLateIsAskedForAgain(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		link.once(delay(0, 900*time.Millisecond))
		lock := mustLock(t.Context(), t, locker, locking.Lease(time.Second))
		time.Sleep(5 * time.Second)
		wantHeld(t, store, lock)
		mustUnlock(t, lock)

		link.set(delay(0, 1500*time.Millisecond))
		_, err := locker.TryLock(t.Context(), name, locking.FixedLease(time.Second))
		wantError(t, err, locking.ErrUnavailable)
	})
}

func TestAnUnreachableStoreIsReportedInTime(t *testing.T) {
	unsafe := func(context.Context, func()) error { return driver.ErrUnsafe }
	damaged := func(context.Context, func()) error { return driver.ErrDamaged }
	for what, c := range map[string]struct {
		fault       fault
		reached     bool
		options     []locking.LockOption
		least, most time.Duration
	}{
		"a try that is refused":       {refuse, true, []locking.LockOption{locking.Wait(0)}, 0, time.Second},
		"a try that hangs":            {hang, true, []locking.LockOption{locking.Wait(0)}, 0, 3250 * time.Millisecond},
		"a store never reached":       {refuse, false, nil, 0, time.Second},
		"a bounded wait":              {refuse, true, []locking.LockOption{locking.Wait(5 * time.Second)}, 5 * time.Second, 5 * time.Second},
		"an outage that does not end": {hang, true, nil, time.Minute, 65 * time.Second},
		"a store that is unsafe":      {unsafe, true, nil, 0, 0},
		"an entry that is damaged":    {damaged, true, nil, 0, 0},
	} {
		t.Run(what, func(t *testing.T) {
			simulate(t, func(t *testing.T, store *memory.Store) {
				locker, link := connect(store)
				if c.reached {
					mustUnlock(t, mustLock(t.Context(), t, locker))
				}
				link.set(c.fault)
				start := time.Now()
				_, err := locker.Lock(t.Context(), name, c.options...)
				wantError(t, err, locking.ErrUnavailable)
				wantElapsed(t, start, c.least, c.most)
				if errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("%v looks like the caller's deadline", err)
				}
			})
		})
	}
}

func TestADeadlineThatPassesWithNoAnswerIsUnavailable(t *testing.T) {
	for _, fault := range []fault{refuse, hang} {
		simulate(t, func(t *testing.T, store *memory.Store) {
			locker, link := connect(store)
			link.set(fault)
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			wantError(t, begin(ctx, locker).failure(), locking.ErrUnavailable, context.DeadlineExceeded)
		})
	}
}

func TestLockWaitsOutAFailover(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		mustUnlock(t, mustLock(t.Context(), t, locker))
		link.set(refuse)
		call := enqueue(t.Context(), locker)
		time.Sleep(45 * time.Second)
		link.heal()
		start := time.Now()
		mustUnlock(t, call.granted(t))
		wantElapsed(t, start, 0, time.Second)
	})
}

func TestAnUnlockInAnOutageIsFinishedWhenTheStoreReturns(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker, link := connect(store)
		lock := mustLock(t.Context(), t, locker)
		link.set(refuse)
		wantError(t, lock.Unlock(), locking.ErrUnavailable, errRefused)
		time.Sleep(2 * time.Second)
		link.heal()
		time.Sleep(3 * time.Second)
		wantFree(t, store)
	})
}

func TestALockSurvivesAStoreThatForgets(t *testing.T) {
	for _, option := range []locking.LockOption{locking.Lease(30 * time.Second), locking.FixedLease(time.Minute)} {
		simulate(t, func(t *testing.T, store *memory.Store) {
			lock := mustLock(t.Context(), t, locking.New(store), option)
			time.Sleep(1500 * time.Millisecond)
			store.Revert(memory.Snapshot{})
			rival, start := locking.New(store), time.Now()

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			wantError(t, begin(ctx, rival).failure(), locking.ErrUnavailable, context.DeadlineExceeded)
			_, err := rival.TryLock(t.Context(), name)
			wantError(t, err, locking.ErrNotAcquired)
			wantElapsed(t, start, driver.HealingWindow, driver.HealingWindow+100*time.Millisecond)

			time.Sleep(45 * time.Second)
			wantHeld(t, store, lock)
			mustUnlock(t, lock)
			wantFree(t, store)
		})
	}
}

func TestHoldersNeverOverlapOnABadNetwork(t *testing.T) {
	for seed := range uint64(10) {
		simulate(t, func(t *testing.T, store *memory.Store) {
			var mu sync.Mutex
			var last *locking.Lock
			var group sync.WaitGroup
			grants := 0
			for i := range uint64(5) {
				locker, link := connect(store, locking.Lease(2*time.Second))
				link.set(unreliable(rand.New(rand.NewPCG(seed, i))))
				group.Go(func() {
					for round := range 30 {
						lock, err := locker.Lock(t.Context(), name, locking.Wait(20*time.Second))
						if err != nil {
							continue
						}
						mu.Lock()
						if last != nil && (last.Context().Err() == nil || last.Token() >= lock.Token()) {
							t.Errorf("seed %d: token %d was granted while %d is held: %v", seed, lock.Token(), last.Token(), last.Held())
						}
						last, grants = lock, grants+1
						mu.Unlock()
						time.Sleep(time.Duration(round%4) * time.Second)
						_ = lock.Unlock()
					}
				})
			}
			group.Wait()
			if grants < 75 {
				t.Errorf("seed %d: only %d of 150 calls got the lock", seed, grants)
			}
		})
	}
}

func unreliable(random *rand.Rand) fault {
	faults := []fault{
		refuse, hang, delay(4*time.Second, 0), delay(0, 4*time.Second), delay(0, 700*time.Millisecond),
		func(ctx context.Context, deliver func()) error {
			time.AfterFunc(time.Second, deliver)
			return delay(0, 0)(ctx, deliver)
		},
	}
	var mu sync.Mutex
	return func(ctx context.Context, deliver func()) error {
		mu.Lock()
		n := random.IntN(4 * len(faults))
		mu.Unlock()
		if n < len(faults) {
			return faults[n](ctx, deliver)
		}
		return delay(time.Millisecond, time.Millisecond)(ctx, deliver)
	}
}
