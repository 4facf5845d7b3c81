package locking

import (
	"fmt"
	"time"
)

// DefaultLease is the length of a lease unless an option sets another.
const DefaultLease = 30 * time.Second

const minLease, maxLease = 10 * time.Millisecond, 365 * 24 * time.Hour

// An Option sets up a [Locker]. Every [LockOption] is one too, and then sets
// the default for that Locker's calls.
type Option interface{ configure(*config) }

type config struct {
	namespace, owner string
	defaults         terms
}

type lockerOption func(*config)

func (o lockerOption) configure(c *config) { o(c) }

// Namespace keeps the locks apart from those of the same name in other
// namespaces. The default is "default".
func Namespace(name string) Option { return lockerOption(func(c *config) { c.namespace = name }) }

// Owner names this process to those who list the locks. The default is host:pid.
func Owner(name string) Option { return lockerOption(func(c *config) { c.owner = name }) }

// A LockOption sets the terms of one acquisition.
type LockOption func(*terms)

func (o LockOption) configure(c *config) { o(&c.defaults) }

type terms struct {
	lease   time.Duration
	fixed   bool
	wait    time.Duration
	bounded bool // whether wait applies
}

// Wait bounds the wait for a lock that another holds. Unlike a deadline on the
// context, it does not also bound the work done under [Lock.Context].
func Wait(limit time.Duration) LockOption {
	return func(t *terms) { t.wait, t.bounded = limit, true }
}

// Lease sets how long the lock outlasts a holder that dies. It is renewed at a
// third of that length until Unlock.
func Lease(length time.Duration) LockOption {
	return func(t *terms) { t.lease, t.fixed = length, false }
}

// FixedLease turns the watchdog off: the lock is lost after length.
func FixedLease(length time.Duration) LockOption {
	return func(t *terms) { t.lease, t.fixed = length, true }
}

func (t *terms) validate() error {
	if t.lease < minLease || t.lease > maxLease {
		return fmt.Errorf("a lease of %v is out of range; use %v to a year, such as 30*time.Second", t.lease, minLease)
	}
	return nil
}
