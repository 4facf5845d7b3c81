package locking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
)

// An error from this package matches at most one of these, with [errors.Is].
var (
	// ErrNotAcquired means that the call ended before its turn came.
	ErrNotAcquired = errors.New("not acquired")
	// ErrLost means that a lock ended before its Unlock.
	ErrLost = lease.ErrLost
	// ErrUnavailable means that the store could not be reached or would not serve.
	ErrUnavailable = errors.New("the store is unavailable")
)

// A Locker hands out the locks of one store. It is safe for concurrent use and
// is meant to be shared. It needs no closing: soon after its last lock and
// waiter are gone it has no goroutine or subscription.
type Locker struct {
	backend  driver.Backend
	timesOut bool // the backend needs no timeout from here
	space    string
	defaults terms
	keeper   *lease.Keeper
	waiters  *waiters

	reached atomic.Bool           // the store has answered at least once
	failure atomic.Pointer[error] // why the latest attempt got no answer, if it got none
}

// New returns a Locker. It does not contact the store.
func New(backend driver.Backend, options ...Option) *Locker {
	c := config{defaults: terms{lease: DefaultLease}}
	for _, option := range options {
		option.configure(&c)
	}
	if c.owner == "" {
		host, _ := os.Hostname()
		c.owner = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	space := Space(c.namespace)
	timer, ok := backend.(driver.SelfTimer)
	return &Locker{
		backend: backend, timesOut: ok && timer.TimesOut(), space: space, defaults: c.defaults,
		keeper: lease.NewKeeper(backend, c.owner), waiters: newWaiters(backend, space),
	}
}

// Space returns the space in which a backend lists the locks of a namespace.
func Space(namespace string) string { return cmp.Or(namespace, "default") + "/locks" }

// Lock takes the named lock, waiting its turn until ctx ends or [Wait] is over.
// The error then matches [ErrNotAcquired], and also ctx's error if that ended.
// If ctx comes from [Lock.Context] of the same name and Locker, Lock re-enters
// at once and keeps the lease that the lock has.
//
// Lock waits out an outage of the store, such as a failover, for up to a minute.
// After that, or if the wait ends sooner, the error matches [ErrUnavailable]
// instead. A store that has never answered this Locker is reported as promptly
// as by TryLock, since its address or password is likely to be wrong.
//
// The lock is held until [Lock.Unlock], even if ctx ends before.
func (l *Locker) Lock(ctx context.Context, name string, options ...LockOption) (*Lock, error) {
	return l.lock(ctx, name, l.defaults, options)
}

// TryLock is Lock with a [Wait] of zero, unless options give another. It fails
// with [ErrNotAcquired] if the lock is held or others are waiting for it, and
// with [ErrUnavailable] within a few seconds if the store does not answer.
//
// Both wait, within ctx, for a store that is healing from a loss of data.
func (l *Locker) TryLock(ctx context.Context, name string, options ...LockOption) (*Lock, error) {
	t := l.defaults
	t.wait, t.bounded = 0, true
	return l.lock(ctx, name, t, options)
}

func (l *Locker) lock(ctx context.Context, name string, t terms, options []LockOption) (*Lock, error) {
	if name == "" {
		return nil, errors.New("a lock needs a name")
	}
	h := &hold{acquisition: acquisition{locker: l, terms: t, key: driver.Key{Space: l.space, Name: name}}}
	for _, option := range options {
		option(&h.terms)
	}
	if err := h.validate(); err != nil {
		return nil, named(name, err)
	}
	if outer := l.holdIn(ctx, name); outer != nil {
		if lock, err := outer.reenter(ctx); lock != nil || err != nil {
			return lock, named(name, err)
		}
	}
	grant, err := h.run(ctx)
	if err != nil {
		return nil, named(name, err)
	}
	return h.begin(ctx, grant), nil
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("lock %q: %w", name, err)
}
