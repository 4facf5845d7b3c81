// Package lease keeps acquired locks alive, and says when one is lost.
//
// A holder is told of a loss before the store can give the lock to another,
// even if every call to the store hangs: a lease counts from just before the
// request that started it was sent, on the local monotonic clock, and is given
// up a margin early. That does not hold for a process that is frozen, nor for a
// lock that the store forgot and that could not be restored; the holder then
// learns at its next renewal.
package lease

import (
	"errors"
	"fmt"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// ErrLost is wrapped by every reason for which a lease ends before its release.
var ErrLost = errors.New("lock lost")

var (
	errNotRenewed = fmt.Errorf("%w: the lease could not be renewed in time", ErrLost)
	errRanOut     = fmt.Errorf("%w: the fixed lease ran out", ErrLost)
	errNotHolder  = fmt.Errorf("%w: the store no longer names this holder", ErrLost)
)

// A Grant describes an applied acquisition.
type Grant struct {
	Key     driver.Key
	Holder  string
	Version driver.Version
	Record  []byte
	Length  time.Duration
	// Sent is a time no later than the sending of the request that was applied.
	Sent time.Time
	// Fixed turns renewal off.
	Fixed bool
	// Lost is called at most once, with an error that wraps ErrLost, and not
	// if Stop returned nil. It must not block.
	Lost func(error)
}

// Margin returns how long before the end of a renewed lease its holder is told
// that it is lost. The holder has that long to stop.
func Margin(length time.Duration) time.Duration { return length / 5 }

// Expiry returns the time at which the holder must count the lock as lost,
// unless it is renewed.
func (g *Grant) Expiry() time.Time {
	if g.Fixed {
		return g.Sent.Add(g.Length - g.Length/100 - 2*time.Millisecond) // for clocks that drift
	}
	return g.Sent.Add(g.Length - Margin(g.Length))
}

// A Lease is a lock that a Keeper looks after. It is safe for concurrent use.
type Lease struct {
	keeper *Keeper

	// The rest is guarded by keeper.mu.
	grant     Grant
	renewAt   time.Time
	due       time.Time // when to renew it or give it up
	place     int       // in keeper.leases
	renewing  bool      // a renewal is out, or has failed
	forgotten bool      // the store lost data, so the entry must be restored
	checked   time.Time // the latest epoch that a probe has acted on for this lease
	stopped   bool
	err       error
}

// Err returns nil while the lock is held, and an error that wraps ErrLost once
// it is not. It asks the clock, not the store. After Stop it no longer changes.
func (l *Lease) Err() error { return l.settle(false) }

// Stop ends renewal, ahead of a release. It returns what Err would.
func (l *Lease) Stop() error { return l.settle(true) }

// Left returns how long the holder has before the lock may pass to another. Once
// the lock is lost that is at most the margin, whatever the lease had left.
func (l *Lease) Left() time.Duration {
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	left := time.Until(l.grant.Sent.Add(l.grant.Length))
	if l.err != nil {
		return min(left, Margin(l.grant.Length))
	}
	return left
}

// Wrote notes an applied write, which is what a store that forgets gets back.
func (l *Lease) Wrote(version driver.Version, record []byte) {
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	l.grant.Version, l.grant.Record = version, record
}

// settle ends the lease if the clock says that it is lost, or if it is to stop.
func (l *Lease) settle(stop bool) error {
	k := l.keeper
	k.mu.Lock()
	if l.stopped {
		defer k.mu.Unlock()
		return l.err
	}
	lost := l.expired()
	if lost != nil || stop {
		l.end(lost)
	}
	k.mu.Unlock()
	if lost != nil {
		l.grant.Lost(lost)
	}
	return lost
}

// expired returns why the lease is over, if it is.
func (l *Lease) expired() error {
	switch {
	case time.Until(l.grant.Expiry()) > 0:
		return nil
	case l.grant.Fixed:
		return errRanOut
	}
	return errNotRenewed
}

func (l *Lease) end(lost error) {
	l.stopped, l.err = true, lost
	l.keeper.leases.remove(l)
}

// dueWithin reports whether a lease needs attention now, given that a first try
// at a renewal may go early by a share of its length.
func (l *Lease) dueWithin(now time.Time, share time.Duration) bool {
	if l.renewing || l.grant.Fixed {
		return !l.due.After(now)
	}
	return l.due.Sub(now) <= l.grant.Length/share
}

// renewal returns the operation that keeps the lease.
func (l *Lease) renewal(now time.Time) driver.Op {
	g := &l.grant
	op := driver.Op{Kind: driver.Renew, Key: g.Key, Holder: g.Holder, Lease: g.Length}
	if l.forgotten {
		op.Kind, op.Version, op.Record = driver.Restore, g.Version, g.Record
	}
	if g.Fixed {
		op.Lease = max(g.Sent.Add(g.Length).Sub(now), time.Millisecond)
	}
	return op
}

// retryAfter returns how long to wait for an answer before sending again.
func (l *Lease) retryAfter() time.Duration {
	if l.forgotten { // there must be several tries in the window
		return min(l.grant.Length/10, driver.HealingWindow/10)
	}
	return min(l.grant.Length/10, 2*time.Second)
}

// renewed takes in the answer to a renewal, and returns why the lock is lost if it is.
func (l *Lease) renewed(kind driver.Kind, sent time.Time, result driver.Result) error {
	now := time.Now()
	switch {
	case result.Answer == driver.Unknown:
	case result.Answer == driver.Reset:
		l.forgotten, l.renewAt = true, now
	case result.Answer == driver.Refused && (kind == driver.Renew || result.Entry.Holder != l.grant.Holder):
		return errNotHolder
	case kind == driver.Restore:
		// The record is back. Only a renewal says that the lock is too.
		l.forgotten, l.renewAt = false, now
	case l.forgotten: // a renewal from before the loss must not put off the restore
	case l.grant.Fixed:
		l.renewAt = sent.Add(l.grant.Length)
	case sent.After(l.grant.Sent) && now.Before(l.grant.Expiry()):
		l.grant.Sent, l.renewAt, l.renewing = sent, sent.Add(l.grant.Length/3), false
	}
	return nil
}
