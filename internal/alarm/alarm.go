// Package alarm has a timer that is on time.
//
// On Linux the Go runtime sleeps in whole milliseconds, so its timers are up to
// one late, and its monitor thread polls for all of that time. An Alarm is a
// runtime timer, and a kernel timer that only ends the sleep at the same moment.
// So it follows fake time too.
package alarm

import "time"

// tolerance is the least change of time for which the timers are set again.
const tolerance = 20 * time.Microsecond

// An Alarm belongs to one goroutine at a time.
type Alarm struct {
	C <-chan time.Time

	timer *time.Timer
	at    time.Time
	waker waker
}

// New returns an Alarm that goes off at once.
func New() *Alarm {
	timer := time.NewTimer(0)
	return &Alarm{C: timer.C, timer: timer, waker: newWaker()}
}

// Reset makes the Alarm go off after d, and not when it was last set to.
func (a *Alarm) Reset(d time.Duration) {
	now := time.Now()
	at := now.Add(d)
	if a.at.After(now) && at.Sub(a.at).Abs() < tolerance {
		return
	}
	a.at = at
	if a.timer.Reset(d); d > 0 {
		a.waker.wakeAfter(d)
	}
}

// Close stops the Alarm for good.
func (a *Alarm) Close() {
	a.timer.Stop()
	a.waker.close()
}
