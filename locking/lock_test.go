package locking_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/memory"
)

func TestTheWatchdogRenewsThirtySecondsEveryTen(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		lock := mustLock(t.Context(), t, locking.New(store))
		shortest := time.Hour
		for range 300 {
			time.Sleep(time.Second)
			synctest.Wait()
			shortest = min(shortest, stored(t, store).TTL)
		}
		if shortest < 20*time.Second || shortest > 22*time.Second {
			t.Errorf("the lease fell to %v, want about 20s", shortest)
		}
		wantHeld(t, store, lock)
		mustUnlock(t, lock)
		if lock.Held() || !errors.Is(context.Cause(lock.Context()), context.Canceled) {
			t.Errorf("after Unlock, Held is %v and the cause is %v", lock.Held(), context.Cause(lock.Context()))
		}
		wantFree(t, store)
	})
}

func TestAFixedLeaseEndsForTheHolderFirst(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		start := time.Now()
		lock := mustLock(t.Context(), t, locking.New(store), locking.FixedLease(10*time.Second))
		<-lock.Context().Done()
		wantElapsed(t, start, 9800*time.Millisecond, 10*time.Second-time.Millisecond)
		time.Sleep(time.Until(start.Add(10 * time.Second)))
		wantFree(t, store)
		wantLost(t, lock)
	})
}

func TestTheLockOutlivesItsContextUntilUnlock(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		ctx, cancel := context.WithCancel(t.Context())
		lock := mustLock(ctx, t, locking.New(store))
		cancel()
		time.Sleep(time.Minute)
		if lock.Context().Err() == nil || !lock.Held() || stored(t, store).Holder == "" {
			t.Fatalf("the context's error is %v, and Held is %v", lock.Context().Err(), lock.Held())
		}
		mustUnlock(t, lock)
		wantFree(t, store)
	})
}

func TestAContextEndsForTheFirstReasonWheneverItIsAskedFor(t *testing.T) {
	type key struct{}
	const lossAt, parentEndsAt = 10 * time.Second, 20 * time.Second
	for _, c := range []struct {
		name         string
		lease, held  time.Duration
		err, because error
	}{
		{"unlocked", time.Hour, 0, context.Canceled, context.Canceled},
		{"lost", lossAt, time.Minute, context.Canceled, locking.ErrLost},
		{"the parent ended", time.Hour, time.Minute, context.DeadlineExceeded, context.DeadlineExceeded},
		{"the parent ended before the loss", 2 * parentEndsAt, time.Minute, context.DeadlineExceeded, context.DeadlineExceeded},
	} {
		for _, asked := range []string{"at once", "before Unlock", "at last"} {
			t.Run(c.name+", asked "+asked, func(t *testing.T) {
				simulate(t, func(t *testing.T, store *memory.Store) {
					parent, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "value"), parentEndsAt)
					defer cancel()
					lock := mustLock(parent, t, locking.New(store), locking.FixedLease(c.lease))
					if asked == "at once" {
						lock.Context()
					}
					time.Sleep(c.held)
					if asked == "before Unlock" {
						lock.Context()
					}
					_ = lock.Unlock() // other tests judge its result
					time.Sleep(time.Minute)
					ctx := lock.Context()
					if !errors.Is(ctx.Err(), c.err) || !errors.Is(context.Cause(ctx), c.because) || ctx.Value(key{}) != "value" {
						t.Errorf("the error is %v, the cause %v and the value %v", ctx.Err(), context.Cause(ctx), ctx.Value(key{}))
					}
				})
			})
		}
	}
}

func TestLocksThatAreLostTogetherEachSaySoInTheirContext(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(store)
		locks := make([]*locking.Lock, 1000)
		for i := range locks {
			var err error
			if locks[i], err = locker.Lock(t.Context(), fmt.Sprint(i), locking.FixedLease(time.Second)); err != nil {
				t.Fatal(err)
			}
		}
		<-locks[0].Context().Done() // the keeper has yet to tell the rest
		for _, lock := range locks {
			if lock.Held() {
				t.Fatal("a lost lock is held")
			}
			wantError(t, context.Cause(lock.Context()), locking.ErrLost)
		}
	})
}

func TestALateOrSecondUnlockSparesTheNextHolder(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(store)
		done := mustLock(t.Context(), t, locker)
		mustUnlock(t, done)
		late := mustLock(t.Context(), t, locker, locking.FixedLease(time.Second))
		next := mustLock(t.Context(), t, locker)
		before := stored(t, store)

		mustUnlock(t, done)
		wantLost(t, late)
		wantLost(t, late)
		if after := stored(t, store); after.Holder != before.Holder || after.TTL != before.TTL {
			t.Fatalf("the entry went from %+v to %+v", before, after)
		}
		_, err := locking.New(store).TryLock(t.Context(), name)
		wantError(t, err, locking.ErrNotAcquired)
		if done.Token() >= late.Token() || late.Token() >= next.Token() {
			t.Errorf("the tokens are %d, %d, %d", done.Token(), late.Token(), next.Token())
		}
		mustUnlock(t, next)
	})
}

func TestTheLastUnlockOfAReentryFreesTheLock(t *testing.T) {
	for _, order := range [][]int{{2, 1, 0}, {0, 1, 2}, {1, 0, 2}, {1, 2, 0}} {
		simulate(t, func(t *testing.T, store *memory.Store) {
			locker, link := connect(store)
			locks := []*locking.Lock{mustLock(t.Context(), t, locker)}
			for i := range 2 {
				locks = append(locks, mustLock(locks[i].Context(), t, locker))
			}
			if calls := link.calls.Load(); calls != 1 {
				t.Errorf("%d calls to the store, want 1", calls)
			}
			for n, i := range order {
				time.Sleep(time.Minute)
				for _, rest := range order[n:] {
					wantHeld(t, store, locks[rest])
				}
				mustUnlock(t, locks[i])
				mustUnlock(t, locks[i])
				if locks[i].Held() {
					t.Error("an unlocked Lock is held")
				}
			}
			for _, lock := range locks {
				<-lock.Context().Done()
			}
			wantFree(t, store)
		})
	}
}

func TestOnlyTheLocksOwnContextReenters(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(store)
		lock := mustLock(t.Context(), t, locker)
		_, err := locker.TryLock(t.Context(), name)
		wantError(t, err, locking.ErrNotAcquired)
		_, err = locking.New(store).TryLock(lock.Context(), name)
		wantError(t, err, locking.ErrNotAcquired)

		other, err := locker.TryLock(lock.Context(), "other")
		if err != nil || other.Token() == lock.Token() {
			t.Fatalf("another name: %v", err)
		}
		mustUnlock(t, mustLock(other.Context(), t, locker))
		mustUnlock(t, other)
		wantHeld(t, store, lock)

		mustUnlock(t, lock)
		_, err = locker.Lock(lock.Context(), name)
		wantError(t, err, locking.ErrNotAcquired, context.Canceled)
		anew := mustLock(context.WithoutCancel(lock.Context()), t, locker)
		wantHeld(t, store, anew)
		mustUnlock(t, anew)
	})
}

func TestALossReachesEveryReentry(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		locker := locking.New(store)
		outer := mustLock(t.Context(), t, locker, locking.FixedLease(time.Second))
		inner := mustLock(context.WithoutCancel(outer.Context()), t, locker, locking.Lease(time.Hour))
		time.Sleep(time.Second)
		_, err := locker.Lock(inner.Context(), name)
		wantError(t, err, locking.ErrLost)
		wantLost(t, inner)
		wantLost(t, outer)
	})
}

func TestOptionsOfNew(t *testing.T) {
	simulate(t, func(t *testing.T, store *memory.Store) {
		plain := mustLock(t.Context(), t, locking.New(store))
		host, _ := os.Hostname()
		if holder := stored(t, store).Holder; !strings.HasPrefix(holder, fmt.Sprintf("%s:%d#", host, os.Getpid())) {
			t.Errorf("the default holder is %q", holder)
		}
		locker := locking.New(store, locking.Namespace("billing"), locking.Owner("api-1"), locking.Lease(time.Minute), locking.Wait(time.Second))
		billing := mustLock(t.Context(), t, locker)
		listed, _ := store.List(t.Context(), "billing/locks")
		if entry := listed[name]; !strings.HasPrefix(entry.Holder, "api-1#") || entry.TTL != time.Minute {
			t.Errorf("listed %+v", listed)
		}
		start := time.Now()
		_, err := locker.TryLock(t.Context(), name)
		wantError(t, err, locking.ErrNotAcquired)
		wantError(t, begin(t.Context(), locker).failure(), locking.ErrNotAcquired)
		wantElapsed(t, start, time.Second, time.Second)
		mustUnlock(t, plain)
		mustUnlock(t, billing)
	})
}

func TestBadArgumentsAreRefusedBeforeTheStoreIsAsked(t *testing.T) {
	locker, link := connect(memory.New())
	for _, c := range []struct {
		name   string
		option locking.LockOption
		want   string
	}{
		{"", locking.Wait(0), "needs a name"},
		{name, locking.Lease(30), "a lease of 30ns is out of range"},
		{name, locking.Lease(0), "out of range"},
		{name, locking.FixedLease(-time.Second), "out of range"},
		{name, locking.FixedLease(1<<63 - 1), "out of range"},
	} {
		_, err := locker.Lock(t.Context(), c.name, c.option)
		if wantError(t, err, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if link.calls.Load() != 0 {
		t.Error("the store was asked")
	}
}
