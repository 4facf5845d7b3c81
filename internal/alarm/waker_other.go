//go:build !linux

package alarm

import "time"

// Elsewhere the runtime's sleep is finer than a millisecond.
type waker struct{}

func newWaker() waker                 { return waker{} }
func (waker) wakeAfter(time.Duration) {}
func (waker) close()                  {}
