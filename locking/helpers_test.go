package locking_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		// toxiproxy strands its own goroutines on a connection that it closes.
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2/toxics.(*ToxicStub).Run"),
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2.(*ToxicLink).read"),
	)
}

const name = "order:42"

var (
	key        = driver.Key{Space: "default/locks", Name: name}
	errRefused = errors.New("connection refused")
)

// simulate runs a test on a new store in fake time. It fails if, once every
// pending release has had its time, a goroutine is left.
func simulate(t *testing.T, test func(t *testing.T, store *memory.Store)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, memory.New())
		time.Sleep(2 * time.Minute)
	})
}

// A fault decides what becomes of one request, which deliver takes to the store.
type fault func(ctx context.Context, deliver func()) error

func refuse(context.Context, func()) error { return errRefused }

func hang(ctx context.Context, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

// delay holds back requests and replies. A request arrives even if its sender has given up.
func delay(request, reply time.Duration) fault {
	return func(ctx context.Context, deliver func()) error {
		done := make(chan struct{})
		time.AfterFunc(request, func() {
			deliver()
			time.AfterFunc(reply, func() { close(done) })
		})
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A link is one process's connection to a store.
type link struct {
	*memory.Store
	fault          atomic.Pointer[fault]
	calls, watches atomic.Int64
	// subscribeDelay is how long a watch takes to begin.
	subscribeDelay time.Duration
}

func connect(store *memory.Store, options ...locking.Option) (*locking.Locker, *link) {
	l := &link{Store: store}
	return locking.New(l, options...), l
}

func (l *link) set(f fault) { l.fault.Store(&f) }
func (l *link) heal()       { l.fault.Store(nil) }

// once applies a fault to the next request only.
func (l *link) once(f fault) {
	l.set(func(ctx context.Context, deliver func()) error {
		l.heal()
		return f(ctx, deliver)
	})
}

func (l *link) carry(ctx context.Context, deliver func()) error {
	l.calls.Add(1)
	if f := l.fault.Load(); f != nil {
		return (*f)(ctx, deliver)
	}
	deliver()
	return nil
}

func (l *link) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	ops = slices.Clone(ops) // they may be delivered after the call returns
	var results atomic.Pointer[[]driver.Result]
	if err := l.carry(ctx, func() { results.Store(new(l.Store.Apply(context.Background(), ops))) }); err != nil {
		return driver.Failed(len(ops), err)
	}
	return *results.Load()
}

func (l *link) Status(ctx context.Context) (driver.Status, error) {
	if err := l.carry(ctx, func() {}); err != nil {
		return driver.Status{}, err
	}
	return l.Store.Status(ctx)
}

func (l *link) Watch(ctx context.Context, space string) <-chan driver.Hint {
	l.watches.Add(1)
	hints := make(chan driver.Hint)
	go func() {
		defer close(hints)
		defer l.watches.Add(-1)
		time.Sleep(l.subscribeDelay)
		for hint := range l.Store.Watch(ctx, space) {
			hints <- hint
		}
	}()
	return hints
}

func mustLock(ctx context.Context, t *testing.T, locker *locking.Locker, options ...locking.LockOption) *locking.Lock {
	t.Helper()
	lock, err := locker.Lock(ctx, name, options...)
	if err != nil {
		t.Fatal(err)
	}
	return lock
}

func mustUnlock(t *testing.T, lock *locking.Lock) {
	t.Helper()
	if err := lock.Unlock(); err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err matches want and no other of the package's errors.
func wantError(t *testing.T, err, want error, also ...error) {
	t.Helper()
	for _, kind := range []error{locking.ErrNotAcquired, locking.ErrLost, locking.ErrUnavailable} {
		if errors.Is(err, kind) != errors.Is(want, kind) {
			t.Fatalf("got %v, want only %v", err, want)
		}
	}
	for _, cause := range also {
		if !errors.Is(err, cause) {
			t.Fatalf("got %v, want it to match %v too", err, cause)
		}
	}
}

func stored(t *testing.T, backend driver.Backend) driver.Entry {
	t.Helper()
	result := backend.Apply(t.Context(), []driver.Op{{Kind: driver.Get, Key: key}})[0]
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result.Entry
}

// wantFree checks that nobody holds the lock or stands in its line.
func wantFree(t *testing.T, backend driver.Backend) {
	t.Helper()
	lock, err := locking.New(backend).TryLock(t.Context(), name)
	if err != nil {
		t.Fatalf("%v: the store has %+v", err, stored(t, backend))
	}
	mustUnlock(t, lock)
}

func wantHeld(t *testing.T, backend driver.Backend, lock *locking.Lock) {
	t.Helper()
	if entry := stored(t, backend); !lock.Held() || lock.Context().Err() != nil || entry.Version.Token != lock.Token() {
		t.Fatalf("Held is %v, the cause is %v, and the store has %+v for token %d",
			lock.Held(), context.Cause(lock.Context()), entry, lock.Token())
	}
}

func wantLost(t *testing.T, lock *locking.Lock) {
	t.Helper()
	wantError(t, context.Cause(lock.Context()), locking.ErrLost)
	if lock.Held() {
		t.Fatal("a lost lock is held")
	}
	wantError(t, lock.Unlock(), locking.ErrLost)
}

func wantElapsed(t *testing.T, since time.Time, least, most time.Duration) {
	t.Helper()
	if elapsed := time.Since(since); elapsed < least || elapsed > most {
		t.Fatalf("it took %v, want %v to %v", elapsed, least, most)
	}
}

// A pending is a call of Lock in another goroutine.
type pending struct {
	done chan struct{}
	lock *locking.Lock
	err  error
}

func begin(ctx context.Context, locker *locking.Locker, options ...locking.LockOption) *pending {
	p := &pending{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.lock, p.err = locker.Lock(ctx, name, options...)
	}()
	return p
}

// enqueue is begin in fake time: it returns once the call is waiting.
func enqueue(ctx context.Context, locker *locking.Locker, options ...locking.LockOption) *pending {
	defer synctest.Wait()
	return begin(ctx, locker, options...)
}

func (p *pending) granted(t *testing.T) *locking.Lock {
	t.Helper()
	if err := p.failure(); err != nil {
		t.Fatal(err)
	}
	return p.lock
}

func (p *pending) failure() error {
	select {
	case <-p.done:
		return p.err
	case <-time.After(2 * time.Minute):
		return errors.New("the call has not returned")
	}
}
