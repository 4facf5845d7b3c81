package roster

import (
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// A Clock reads the local wall clock and an estimate of the store's. The
// estimate runs on the monotonic clock, so a step of the local one does not move it.
type Clock struct {
	wall    func() time.Time
	reading atomic.Pointer[reading]
}

// A reading says that the store's time was at most store when the local time was local.
type reading struct{ local, store time.Time }

func (r *reading) at(local time.Time) time.Time { return r.store.Add(local.Sub(r.local)) }

// NewClock returns a Clock that goes by wall alone until it has seen the store's time.
func NewClock(wall func() time.Time) *Clock { return &Clock{wall: wall} }

// observe takes in a time that the store read after sent.
func (c *Clock) observe(sent, store time.Time) {
	if store.IsZero() {
		return
	}
	// A slow reply gives a loose bound. The old one stays while it is tighter and still true.
	old := c.reading.Load()
	if old == nil || old.at(sent).After(store) || old.at(time.Now()).Before(store) {
		c.reading.Store(&reading{sent, store})
	}
}

// Store returns the store's time, or the local one if the store has no clock.
func (c *Clock) Store() time.Time {
	if r := c.reading.Load(); r != nil {
		return r.at(time.Now())
	}
	return c.wall().Round(0)
}

// Now returns the earlier of the two clocks, so that one that is fast cannot
// use up the future.
func (c *Clock) Now() time.Time {
	local, store := c.wall().Round(0), c.Store()
	if store.Before(local) {
		return store
	}
	return local
}

// Skew returns how far the local clock is ahead of the store's.
func (c *Clock) Skew() time.Duration { return c.wall().Round(0).Sub(c.Store()) }

func (c *Clock) stamp() state.Time { return state.TimeOf(c.Store()) }
