package locking_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/redislua"
)

// A wire is a real Redis, with one Locker behind a proxy and one that is not.
type wire struct {
	t               *testing.T
	server          *testserver.Redis
	proxy           *testserver.Proxy
	store           driver.Backend
	proxied, direct *locking.Locker
}

func newWire(t *testing.T) *wire {
	t.Parallel()
	server := testserver.StartRedis(t)
	proxy := testserver.StartProxy(t, server.Addr)
	store := redislua.New(server.Client())
	w := &wire{t, server, proxy, store, locking.New(redislua.New(server.ClientAt(proxy.Addr))), locking.New(store)}
	mustUnlock(t, mustLock(t.Context(), t, w.proxied)) // so that a connection is open
	return w
}

func (w *wire) await(held bool) {
	w.t.Helper()
	testserver.Await(w.t, fmt.Sprint("held to be ", held), func() error {
		if entry := stored(w.t, w.store); (entry.Holder != "") != held {
			return fmt.Errorf("the store has %+v", entry)
		}
		return nil
	})
}

func (w *wire) awaitSubscribers(want int) {
	w.t.Helper()
	testserver.Await(w.t, fmt.Sprint(want, " subscriptions"), func() error {
		channels, err := w.server.Admin.PubSubChannels(w.t.Context(), "*").Result()
		if len(channels) != want {
			return errors.Join(fmt.Errorf("the channels are %q", channels), err)
		}
		return nil
	})
}

func TestACancelledAcquireWhoseReplyIsLateIsReleased(t *testing.T) {
	w := newWire(t)
	w.proxy.DelayReplies(time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	call := begin(ctx, w.proxied, locking.Lease(time.Hour))
	w.await(true)
	cancel()
	wantError(t, call.failure(), locking.ErrNotAcquired, context.Canceled)
	w.proxy.Heal()
	w.await(false)
}

func TestResentRequestsCountOnce(t *testing.T) {
	w := newWire(t)
	w.proxy.DropReplies()
	call := begin(t.Context(), w.proxied)
	w.await(true)
	w.proxy.Heal()
	outer := call.granted(t)

	w.proxy.DropReplies()
	mustUnlock(t, mustLock(outer.Context(), t, w.proxied))
	wantHeld(t, w.store, outer)

	unlocked := make(chan error)
	go func() { unlocked <- outer.Unlock() }()
	next := mustLock(t.Context(), t, w.direct)
	w.proxy.Heal()
	if err := <-unlocked; err != nil {
		t.Fatal(err)
	}
	wantHeld(t, w.store, next)
	mustUnlock(t, next)
}

func TestAHolderInABlackHoleIsToldBeforeAnotherAcquires(t *testing.T) {
	w := newWire(t)
	first := mustLock(t.Context(), t, w.proxied, locking.Lease(2*time.Second))
	w.proxy.Blackhole()
	second := mustLock(t.Context(), t, w.direct)
	if first.Held() || second.Token() <= first.Token() {
		t.Errorf("token %d was granted after %d, which is held: %v", second.Token(), first.Token(), first.Held())
	}
	<-first.Context().Done()
	w.proxy.Heal()
	wantLost(t, first)
	wantHeld(t, w.store, second)
	mustUnlock(t, second)
}

func TestAReleaseWhileTheSubscriptionReconnectsIsNotMissed(t *testing.T) {
	w := newWire(t)
	lock := mustLock(t.Context(), t, w.direct, locking.Lease(time.Hour))
	waiter := begin(t.Context(), w.proxied, locking.Wait(time.Minute))
	w.awaitSubscribers(1)
	w.proxy.Cut()
	mustUnlock(t, lock)
	w.proxy.Heal()
	mustUnlock(t, waiter.granted(t))
	w.awaitSubscribers(0)
}

func TestAServerThatIsDownOrFrozenIsUnavailable(t *testing.T) {
	w := newWire(t)
	w.server.Freeze()
	_, err := w.direct.TryLock(t.Context(), name)
	wantError(t, err, locking.ErrUnavailable)
	w.server.Kill()
	_, err = locking.New(w.store).Lock(t.Context(), name)
	wantError(t, err, locking.ErrUnavailable)
}

func TestALockSurvivesFlushall(t *testing.T) {
	w := newWire(t)
	lock := mustLock(t.Context(), t, w.proxied)
	w.server.Do("FLUSHALL")
	_, err := w.direct.TryLock(t.Context(), name)
	wantError(t, err, locking.ErrNotAcquired)
	wantHeld(t, w.store, lock)
	mustUnlock(t, lock)
}

func TestLockingWorksWithoutWaitConfigAndInfo(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, testserver.Config(`rename-command WAIT ""`, `rename-command CONFIG ""`, `rename-command INFO ""`))
	store := redislua.New(server.Client())
	wantFree(t, store)

	_, err := locking.New(redislua.New(server.Client(), redislua.WaitReplicas(1))).Lock(t.Context(), name, locking.Lease(time.Hour))
	if wantError(t, err, locking.ErrUnavailable, driver.ErrUnsafe); !strings.Contains(err.Error(), "WAIT") {
		t.Errorf("%v does not name the cause", err)
	}
	mustUnlock(t, mustLock(t.Context(), t, locking.New(store), locking.Wait(time.Minute)))
}

func TestNamesUsedOnceLeaveNothingInRedis(t *testing.T) {
	w := newWire(t)
	size := func() (bytes int) {
		for _, key := range w.server.Admin.Keys(t.Context(), "*").Val() {
			bytes += len(w.server.Admin.Dump(t.Context(), key).Val())
		}
		return bytes
	}
	before := size()
	for i := range 200 {
		lock, err := w.direct.Lock(t.Context(), fmt.Sprint("order:", i))
		if err != nil {
			t.Fatal(err)
		}
		_, err = w.direct.Lock(t.Context(), fmt.Sprint("order:", i), locking.Wait(time.Millisecond))
		wantError(t, err, locking.ErrNotAcquired)
		mustUnlock(t, lock)
	}
	testserver.Await(t, "the data to shrink", func() error {
		if after := size(); after > before+100 {
			return fmt.Errorf("it grew from %d to %d bytes", before, after)
		}
		return nil
	})
}

// contend has goroutines share lockers and one name, and checks that they take turns.
func contend(t *testing.T, lockers ...*locking.Locker) {
	var inside atomic.Bool
	var token atomic.Uint64
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			for range 10 {
				lock, err := lockers[i%len(lockers)].Lock(t.Context(), name)
				if err != nil {
					t.Error(err)
					return
				}
				if earlier := token.Swap(lock.Token()); inside.Swap(true) || earlier >= lock.Token() {
					t.Errorf("token %d was granted out of turn, after %d", lock.Token(), earlier)
				}
				time.Sleep(time.Millisecond)
				inside.Store(false)
				if err := lock.Unlock(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestClientsOfOneRedisTakeTurns(t *testing.T) {
	w := newWire(t)
	contend(t, w.direct, w.proxied)
}
