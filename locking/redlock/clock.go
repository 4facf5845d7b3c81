package redlock

import (
	"sync/atomic"
	"time"
)

// A clock issues ballots, which are also the fencing tokens. They follow the
// local time in microseconds, moved ahead to pass any ballot that was seen.
// Safety does not depend on it: a node refuses a ballot that is not its highest.
type clock struct {
	ahead, last atomic.Int64
	epoch       atomic.Int64 // the store's latest
}

func raise(n *atomic.Int64, to int64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); old = n.Load() {
		continue
	}
}

// ballot returns a new ballot, with a lead over those that others issue now.
func (c *clock) ballot(lead time.Duration) int64 {
	raise(&c.last, time.Now().UnixMicro()+c.ahead.Load())
	return c.last.Add(1) + lead.Microseconds()
}

func (c *clock) observe(ballot int64) {
	raise(&c.last, ballot)
	raise(&c.ahead, ballot-time.Now().UnixMicro())
}

func (c *clock) sawEpoch(epoch int64) { raise(&c.epoch, epoch) }
