package locking

import (
	"cmp"
	"context"
	"sync"

	"github.com/solocron/solocron/locking/lease"
)

// A Lock is one successful call of Lock or TryLock. It is safe for concurrent use.
type Lock struct {
	hold   *hold
	parent context.Context

	// These are guarded by hold.mu. The context is made when it is asked for.
	ctx      context.Context
	cancel   context.CancelCauseFunc
	unlocked bool
	ended    error // why the context ended, unless its parent did first

	once sync.Once
	err  error
}

// Token returns the fencing token, which is higher than that of every earlier
// holder of the name. Re-entry keeps the token.
func (l *Lock) Token() uint64 { return l.hold.token }

// Context returns a child of the context that the lock was taken with. If the
// lock is lost it ends with a [context.Cause] that matches [ErrLost]. It also
// ends once this Lock, and any that re-entered after it, are unlocked.
func (l *Lock) Context() context.Context {
	l.hold.mu.Lock()
	defer l.hold.mu.Unlock()
	if l.ctx == nil {
		parent := context.WithValue(l.parent, lockKey{l.hold.locker}, l)
		if l.ended != nil {
			parent = context.WithoutCancel(parent) // whatever has happened to it since
		}
		if l.ctx, l.cancel = context.WithCancelCause(parent); l.ended != nil {
			l.cancel(l.ended)
		}
	}
	return l.ctx
}

func (l *Lock) end(cause error) {
	if l.cancel != nil {
		l.cancel(cause)
	} else if l.ended == nil && l.parent.Err() == nil {
		l.ended = cause
	}
}

// Held reports whether the lock is neither unlocked nor lost. It asks the
// clock, not the store.
func (l *Lock) Held() bool {
	l.hold.mu.Lock()
	unlocked := l.unlocked
	l.hold.mu.Unlock()
	return !unlocked && l.hold.check() == nil
}

// Unlock gives up this Lock, and frees the name unless a re-entry still has it.
// It never disturbs another holder, and a second call only repeats the result.
//
// The error matches [ErrLost] if the lock had been lost. It matches
// [ErrUnavailable] if the store did not answer within a few seconds; renewal has
// stopped all the same, and the name is free within one lease.
func (l *Lock) Unlock() error {
	l.once.Do(func() { l.err = named(l.hold.key.Name, l.hold.exit(l)) })
	return l.err
}

// A hold is one grant by the store, shared by the Locks that re-entered it.
type hold struct {
	acquisition
	token uint64
	lease *lease.Lease
	first Lock

	mu sync.Mutex
	// entries is in order of entry, and its last is never unlocked. One that is
	// unlocked out of turn stays, because later contexts descend from its own.
	entries []*Lock
	lost    error
}

// A lockKey finds in a context the innermost Lock of a Locker.
type lockKey struct{ locker *Locker }

// holdIn returns the innermost hold of a name that ctx descends from, or nil.
func (l *Locker) holdIn(ctx context.Context, name string) *hold {
	for {
		lock, ok := ctx.Value(lockKey{l}).(*Lock)
		switch {
		case !ok:
			return nil
		case lock.hold.key.Name == name:
			return lock.hold
		}
		ctx = lock.parent
	}
}

func (h *hold) begin(ctx context.Context, grant lease.Grant) *Lock {
	h.token, grant.Lost = grant.Version.Token, h.lose
	h.enter(ctx, &h.first)
	h.lease = h.locker.keeper.Keep(grant)
	return &h.first
}

func (h *hold) enter(ctx context.Context, lock *Lock) *Lock {
	lock.hold, lock.parent = h, ctx
	h.entries = append(h.entries, lock)
	return lock
}

// reenter returns neither a Lock nor an error if the hold is over or ctx has
// ended, which leaves the call to be treated as any other.
func (h *hold) reenter(ctx context.Context) (*Lock, error) {
	lost := h.check()
	h.mu.Lock()
	defer h.mu.Unlock()
	switch lost = cmp.Or(lost, h.lost); {
	case len(h.entries) == 0:
		return nil, nil
	case lost != nil || ctx.Err() != nil:
		return nil, lost
	}
	return h.enter(ctx, new(Lock)), nil
}

// check returns why the lock is lost, if it is. Its contexts have then ended,
// even if the keeper is still busy telling other holders.
func (h *hold) check() error {
	lost := h.lease.Err()
	if lost != nil {
		h.lose(lost)
	}
	return lost
}

func (h *hold) lose(reason error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lost = reason
	for _, lock := range h.entries {
		lock.end(named(h.key.Name, reason))
	}
}

func (h *hold) exit(lock *Lock) error {
	lost := h.check() // first, so that the context ends for the right reason
	if last := h.remove(lock); !last {
		return lost
	}
	if lost = h.lease.Stop(); lost != nil {
		h.abandon() // the store may still name this holder
		return lost
	}
	return h.release()
}

// remove reports whether lock was the last of the hold.
func (h *hold) remove(lock *Lock) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	lock.unlocked = true
	for n := len(h.entries); n > 0 && h.entries[n-1].unlocked; n-- {
		h.entries[n-1].end(context.Canceled)
		h.entries = h.entries[:n-1]
	}
	return len(h.entries) == 0
}
