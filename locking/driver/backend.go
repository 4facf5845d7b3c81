package driver

import (
	"context"
	"time"
)

// HealingWindow is how long a store that lost data grants no locks.
const HealingWindow = 3 * time.Second

// A Backend is a store of locks that guard records. It is safe for concurrent
// use. Every method returns soon after its context ends.
type Backend interface {
	// Apply carries out ops, each atomically, and returns one result for each.
	// No two of them may name the same key. Concurrent calls may share round
	// trips, but renewals never wait behind other work.
	//
	// Neither side modifies a byte slice after passing it to the other, and
	// ops is not used after Apply returns.
	Apply(ctx context.Context, ops []Op) []Result

	// List returns, by name, the entries of a space that are held or have a record.
	List(ctx context.Context, space string) (map[string]Entry, error)

	// Log returns the newest lines of one lane of a key's log, newest first: at
	// most limit, and at least the lesser of limit and the last write's Keep.
	Log(ctx context.Context, key Key, lane Lane, limit int) ([][]byte, error)

	// Status reports on the store, and notices any loss of data in it.
	Status(ctx context.Context) (Status, error)
}

// Status describes a store at one moment.
type Status struct {
	// Now is the store's time, or zero if it has no clock.
	Now time.Time
	// Epoch is when the store was first used or last noticed a loss of data.
	// It is zero for a store that has never lost any and cannot.
	Epoch time.Time
	// Healing is whether the window after a loss is still open.
	Healing bool
	// MinLease is the shortest lease that the store can time. An Acquire with a
	// shorter one may fail with ErrUnsafe; other leases and waits may be raised to it.
	MinLease time.Duration
}

// CallTimeout is how long a store gets to answer one round trip.
const CallTimeout = 3 * time.Second

// A SelfTimer is a Backend that may give up on a silent store by itself. Its
// callers can then leave out a timeout of their own, which would make the
// backend hand each call to another goroutine in order to stay interruptible.
type SelfTimer interface {
	// TimesOut reports whether each round trip ends after about CallTimeout.
	TimesOut() bool
}

// WithCallTimeout returns the context for a call that must not wait for ever.
// For a backend that times out by itself that is one which never ends.
func WithCallTimeout(ctx context.Context, backend Backend) (context.Context, context.CancelFunc) {
	if timer, ok := backend.(SelfTimer); ok && timer.TimesOut() {
		return context.WithoutCancel(ctx), func() {}
	}
	return context.WithTimeout(ctx, CallTimeout)
}

// A Watcher is a Backend that hints at changes. Hints may be lost, late or
// spurious, so callers also poll.
type Watcher interface {
	// Watch delivers hints about a space until ctx ends, then closes the
	// channel. It does not wait for the store. An empty Hint says that the
	// watch has just begun or resumed, and that anything may have changed.
	Watch(ctx context.Context, space string) <-chan Hint
}

// A Hint is sent for each applied Op that has Notify set, and whenever a
// Release leaves a key free with a waiter in line.
type Hint struct {
	Name string
	// Next is the holder ID at the head of the key's line, if it is known.
	Next string
}

// A Checker is a Backend that can say what is unsafe about its store.
type Checker interface {
	Check(ctx context.Context) ([]Finding, error)
}

// A Finding is the result of one check of a store.
type Finding struct {
	Severity Severity `json:"severity"`
	// Subject names what was checked, such as "eviction".
	Subject string `json:"subject"`
	// Detail says what was found and, if it is a problem, how to fix it.
	Detail string `json:"detail"`
}

// Severity ranks a Finding.
type Severity string

// The severities. A replica refuses to run on a store with an Unsafe finding;
// Failing is trouble that may pass, such as a lost quorum.
const (
	OK      Severity = "ok"
	Warning Severity = "warning"
	Failing Severity = "failing"
	Unsafe  Severity = "unsafe"
)
