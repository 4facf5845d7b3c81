package locking

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
)

const (
	// A call that gets no answer is repeated after retryPause, until the store
	// has been silent for one of these two lengths.
	retryPause    = 100 * time.Millisecond
	shortPatience = 500 * time.Millisecond
	longPatience  = time.Minute

	// A waiter asks again every slowPoll, which also keeps its place in line. So
	// placeLength is how long a waiter that died can hold up a free lock.
	slowPoll    = time.Second
	placeLength = 3 * time.Second
	// fastPoll stands in for the hints of a store that gives none.
	fastPoll = 25 * time.Millisecond
)

var errHealing = errors.New("it lost data and is healing")

// An acquisition is one call's efforts to take a lock, all under one holder ID.
type acquisition struct {
	locker *Locker
	terms
	key    driver.Key
	holder string
	began  time.Time
	waiter waiter // unused if the call does not wait

	refused     bool      // the store has said that it is not this call's turn
	unsettled   bool      // a request went unanswered, and may yet arrive
	failure     error     // why the latest attempt was neither granted nor refused
	silentSince time.Time // when the current run of unanswered attempts began
}

func (a *acquisition) waits() bool { return !a.bounded || a.wait > 0 }

// within shortens a pause to what is left of the wait.
func (a *acquisition) within(pause time.Duration) time.Duration {
	if a.bounded {
		return min(pause, max(a.wait, 0)-time.Since(a.began))
	}
	return pause
}

func (a *acquisition) run(ctx context.Context) (lease.Grant, error) {
	if ctx.Err() != nil {
		return lease.Grant{}, a.err(ctx)
	}
	a.holder, a.began = a.locker.keeper.NewHolder(), time.Now()
	if a.waits() {
		inLine := a.locker.waiters.join(&a.waiter, a.key.Name, a.holder)
		defer a.locker.waiters.leave(&a.waiter, a.key.Name)
		if !inLine && !a.awaitRoom(ctx) {
			return lease.Grant{}, a.err(ctx)
		}
	}
	for {
		grant, result := a.attempt(ctx)
		if result.Answer == driver.Applied {
			return grant, nil
		}
		pause := a.consider(ctx, grant.Sent, result)
		if pause <= 0 || !sleep(ctx, pause, a.locker.waiters.woken(&a.waiter)) {
			break
		}
	}
	err := a.err(ctx)
	if a.unsettled || a.refused && a.waits() {
		a.abandon()
	}
	return lease.Grant{}, err
}

// awaitRoom waits, without asking the store, for enough of this process's
// waiters to leave the line.
func (a *acquisition) awaitRoom(ctx context.Context) bool {
	var over <-chan time.Time
	if a.bounded {
		over = time.After(a.wait)
	}
	select {
	case <-a.locker.waiters.woken(&a.waiter):
		return true
	case <-over:
	case <-ctx.Done():
	}
	if failure := a.locker.failure.Load(); failure != nil {
		a.failure = *failure
	}
	return false
}

func (a *acquisition) attempt(ctx context.Context) (lease.Grant, driver.Result) {
	op := driver.Op{Kind: driver.Acquire, Key: a.key, Holder: a.holder, Lease: a.lease}
	if a.waits() {
		op.Wait = placeLength
	}
	sent := time.Now()
	result := a.locker.send(ctx, op)
	if took := time.Since(sent); result.Answer == driver.Applied && took > a.lease/2 {
		// Too little is left to renew in. A repeat starts the lease anew.
		result = driver.Result{Err: fmt.Errorf("it took %v to grant a lease of %v", took.Round(time.Millisecond), a.lease)}
	}
	return lease.Grant{
		Key: a.key, Holder: a.holder, Version: result.Entry.Version, Length: a.lease, Sent: sent, Fixed: a.fixed,
	}, result
}

// consider takes in an attempt that failed, and returns the pause before the
// next. It is not positive if there should be none.
func (a *acquisition) consider(ctx context.Context, sent time.Time, result driver.Result) time.Duration {
	switch result.Answer {
	case driver.Refused:
		a.refused, a.failure, a.silentSince = true, nil, time.Time{}
		if !a.waits() {
			return 0
		}
		return a.within(a.poll(result.Entry))
	case driver.Reset:
		a.failure, a.silentSince = errHealing, time.Time{}
		return retryPause
	}

	a.unsettled = true
	if ended(ctx) {
		// The caller cut the attempt short. That says little about the store,
		// unless the caller's whole time passed without an answer.
		<-ctx.Done()
		if a.failure == nil && !a.refused && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			a.failure = errors.New("it did not answer in time")
		}
		return 0
	}
	if a.failure = result.Err; a.silentSince.IsZero() {
		a.silentSince = sent
	}
	switch silence := time.Since(a.silentSince); {
	case errors.Is(result.Err, driver.ErrUnsafe), errors.Is(result.Err, driver.ErrDamaged):
		return 0
	case silence < shortPatience:
		return jitter(retryPause)
	case silence < longPatience && a.locker.reached.Load():
		return a.within(jitter(min(silence/4, slowPoll)))
	}
	return 0
}

// poll returns how long to wait for a hint before asking again.
func (a *acquisition) poll(entry driver.Entry) time.Duration {
	switch {
	case !a.locker.waiters.watch(&a.waiter):
		return jitter(fastPoll)
	case entry.Holder == "": // no hint comes if the waiter whose turn it is has died
		return jitter(slowPoll / 4)
	}
	return min(jitter(slowPoll), max(entry.TTL, fastPoll)) // nor when a lease runs out
}

func (a *acquisition) err(ctx context.Context) error {
	err := ErrNotAcquired
	if a.failure != nil {
		err = fmt.Errorf("%w: %w", ErrUnavailable, a.failure)
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return err
}

var spareOps = sync.Pool{New: func() any { return new([1]driver.Op) }}

// send applies one op, and notes whether the store answered.
func (l *Locker) send(ctx context.Context, op driver.Op) driver.Result {
	call := ctx
	if !l.timesOut {
		var cancel context.CancelFunc
		call, cancel = context.WithTimeout(ctx, driver.CallTimeout)
		defer cancel()
	}
	ops := spareOps.Get().(*[1]driver.Op)
	ops[0] = op
	result := l.backend.Apply(call, ops[:])[0]
	spareOps.Put(ops)
	if result.Answer == driver.Unknown && !ended(ctx) {
		failure := result.Err
		if errors.Is(failure, context.DeadlineExceeded) { // not to be mistaken for the caller's deadline
			failure = fmt.Errorf("it did not answer in time (%s)", failure.Error())
		}
		result.Err = failure
		l.failure.Store(&failure)
	} else if result.Answer != driver.Unknown && (!l.reached.Load() || l.failure.Load() != nil) {
		l.reached.Store(true)
		l.failure.Store(nil)
	}
	return result
}

// ended also asks the clock, since a socket can notice ctx's deadline before ctx does.
func ended(ctx context.Context) bool {
	deadline, set := ctx.Deadline()
	return ctx.Err() != nil || set && time.Until(deadline) <= 0
}

// sleep reports whether the pause passed, or was cut short by woken, before ctx ended.
func sleep(ctx context.Context, pause time.Duration, woken <-chan struct{}) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-woken:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// jitter keeps rivals that began together from asking together.
func jitter(pause time.Duration) time.Duration { return pause - rand.N(pause/4) }
