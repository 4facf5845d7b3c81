package redlock

import "time"

// SkewClock makes the Backend's ballots those of a machine whose clock is ahead.
func (b *Backend) SkewClock(ahead time.Duration) { b.clock.ahead.Store(ahead.Microseconds()) }
