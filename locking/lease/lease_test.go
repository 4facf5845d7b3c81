package lease_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/locking/memory"
)

const length = 30 * time.Second

// A rig is a Keeper and its store, which can hang or be slow to reply.
type rig struct {
	*memory.Store
	t      *testing.T
	keeper *lease.Keeper

	hung, applyHung atomic.Bool
	replyDelay      atomic.Int64
	batches, probes atomic.Int64
}

func simulate(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Store: memory.New(), t: t}
		r.keeper = lease.NewKeeper(r, "owner")
		test(t, r)
		r.hung.Store(true)
		time.Sleep(3 * length)
	})
}

func (r *rig) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	r.batches.Add(1)
	if r.hung.Load() || r.applyHung.Load() {
		<-ctx.Done()
	}
	defer time.Sleep(time.Duration(r.replyDelay.Load()))
	return r.Store.Apply(ctx, ops)
}

func (r *rig) Status(ctx context.Context) (driver.Status, error) {
	r.probes.Add(1)
	if r.hung.Load() {
		<-ctx.Done()
	}
	return r.Store.Status(ctx)
}

func (r *rig) do(op driver.Op) driver.Result { return r.Store.Apply(r.t.Context(), []driver.Op{op})[0] }

type kept struct {
	*lease.Lease
	grant  lease.Grant
	losses chan error
}

func (r *rig) acquire(name string) lease.Grant {
	grant := lease.Grant{Key: driver.Key{Name: name}, Holder: r.keeper.NewHolder(), Length: length, Sent: time.Now()}
	grant.Version = r.do(driver.Op{Kind: driver.Acquire, Key: grant.Key, Holder: grant.Holder, Lease: length}).Entry.Version
	return grant
}

func (r *rig) keep(grant lease.Grant) kept {
	losses := make(chan error, 2)
	grant.Lost = func(err error) { losses <- err }
	return kept{r.keeper.Keep(grant), grant, losses}
}

func (r *rig) wantHeld(k kept) driver.Entry {
	r.t.Helper()
	entry := r.do(driver.Op{Key: k.grant.Key}).Entry
	if k.Err() != nil || len(k.losses) > 0 || entry.Holder != k.grant.Holder {
		r.t.Fatalf("Err is %v and the store has %+v", k.Err(), entry)
	}
	return entry
}

// wantLostAfter waits for the loss, and checks that it is told once.
func (r *rig) wantLostAfter(k kept, least, most time.Duration) {
	r.t.Helper()
	start := time.Now()
	err := <-k.losses
	if took := time.Since(start); took < least || took > most || !errors.Is(err, lease.ErrLost) {
		r.t.Fatalf("got %v after %v, want ErrLost after %v to %v", err, took, least, most)
	}
	if !errors.Is(k.Err(), err) || !errors.Is(k.Stop(), err) || len(k.losses) > 0 {
		r.t.Fatalf("Err is %v, and Lost was called %d more times", k.Err(), len(k.losses))
	}
}

func TestHolderIDsAreUniqueAndNameTheOwner(t *testing.T) {
	var seen sync.Map
	var group sync.WaitGroup
	keepers := []*lease.Keeper{lease.NewKeeper(nil, "api"), lease.NewKeeper(nil, "api")}
	for i := range 4 {
		group.Go(func() {
			for range 1000 {
				holder := keepers[i%2].NewHolder()
				if _, repeated := seen.LoadOrStore(holder, true); repeated || !strings.HasPrefix(holder, "api#") {
					t.Errorf("bad holder ID %q", holder)
				}
			}
		})
	}
	group.Wait()
}

func TestRenewalsShareRoundTripsAndEndWithTheLeases(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var all []kept
		for i := range 500 {
			all = append(all, r.keep(r.acquire(fmt.Sprint(i))))
			time.Sleep(time.Millisecond)
		}
		time.Sleep(95 * time.Second)
		if n := r.batches.Load(); n > 10 {
			t.Errorf("%d batches for 10 rounds of renewal", n)
		}
		for _, k := range all {
			r.wantHeld(k)
			if err := k.Stop(); err != nil {
				t.Fatal(err)
			}
		}
		calls := r.batches.Load() + r.probes.Load()
		time.Sleep(time.Hour)
		if later := r.batches.Load() + r.probes.Load() - calls; later > 0 || all[0].Err() != nil || len(all[0].losses) > 0 {
			t.Errorf("after Stop: %d calls, and Err is %v", later, all[0].Err())
		}
	})
}

func TestALeaseIsGivenUpAMarginEarlyWhenTheStoreHangs(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.hung.Store(true)
		r.wantLostAfter(r.keep(r.acquire("a")), length-lease.Margin(length), length-lease.Margin(length))
	})
}

func TestARenewalCountsFromItsSending(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.replyDelay.Store(int64(5 * time.Second))
		k := r.keep(r.acquire("a"))
		time.Sleep(length / 3)
		synctest.Wait()
		r.hung.Store(true)
		left := r.wantHeld(k).TTL - lease.Margin(length)
		r.wantLostAfter(k, left, left)
	})
}

func TestAGrantThatHasAlreadyRunOutIsLostAtOnce(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		grant := r.acquire("a")
		time.Sleep(length)
		r.wantLostAfter(r.keep(grant), 0, 0)
	})
}

func TestALeaseThatWasSucceededInOneProcessIsLostAlone(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		old := r.keep(r.acquire("a"))
		r.do(driver.Op{Kind: driver.Release, Key: old.grant.Key, Holder: old.grant.Holder})
		next := r.keep(r.acquire("a"))
		r.wantLostAfter(old, 0, length/3)
		time.Sleep(2 * length)
		r.wantHeld(next)
	})
}

func TestTheLatestWriteIsRestored(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		k := r.keep(r.acquire("a"))
		snapshot, g := r.Snapshot(), k.grant
		r.do(driver.Op{Kind: driver.Renew, Key: g.Key, Holder: g.Holder, Lease: length, Version: g.Version, Write: driver.Replace, Record: []byte("new")})
		k.Wrote(g.Version.Next(), []byte("new"))
		for _, to := range []memory.Snapshot{snapshot, {}} {
			r.Revert(to)
			time.Sleep(driver.HealingWindow)
			if entry := r.wantHeld(k); entry.Version != g.Version.Next() || string(entry.Record) != "new" {
				t.Fatalf("the store has %+v", entry)
			}
		}
	})
}

func TestARestoreThatHangsIsRepeatedWithinTheWindow(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		k := r.keep(r.acquire("a"))
		r.applyHung.Store(true)
		r.Revert(memory.Snapshot{})
		time.Sleep(driver.HealingWindow - 500*time.Millisecond)
		r.applyHung.Store(false)
		time.Sleep(length)
		r.wantHeld(k)
	})
}

func TestAGrantHeardOnlyAfterTheLossIsRestoredToo(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		first, grant := r.keep(r.acquire("a")), r.acquire("b")
		r.Revert(memory.Snapshot{})
		time.Sleep(1500 * time.Millisecond)
		second := r.keep(grant)
		time.Sleep(length)
		r.wantHeld(first)
		r.wantHeld(second)
	})
}

func TestAHolderThatMissedTheWindowLearnsWhenTheStoreIsBack(t *testing.T) {
	const beforeAnyProbe, afterOne = 500 * time.Millisecond, 1500 * time.Millisecond
	for _, c := range []struct {
		fixed  bool
		cutOff time.Duration
	}{{false, beforeAnyProbe}, {false, afterOne}, {true, beforeAnyProbe}, {true, afterOne}} {
		simulate(t, func(_ *testing.T, r *rig) {
			grant := r.acquire("a")
			grant.Fixed = c.fixed
			k := r.keep(grant)
			time.Sleep(c.cutOff)
			r.hung.Store(true)
			r.Revert(memory.Snapshot{})
			time.Sleep(driver.HealingWindow)
			r.hung.Store(false)
			r.wantLostAfter(k, 0, time.Second)
		})
	}
}

func TestRestoringAFixedLeaseDoesNotLengthenIt(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		grant := r.acquire("a")
		grant.Fixed = true
		k := r.keep(grant)
		time.Sleep(10 * time.Second)
		r.Revert(memory.Snapshot{})
		time.Sleep(10 * time.Second)
		if ttl := r.wantHeld(k).TTL; ttl != 10*time.Second {
			t.Errorf("%v of the lease is left, want 10s", ttl)
		}
		r.wantLostAfter(k, 9*time.Second, 10*time.Second-time.Millisecond)
	})
}
