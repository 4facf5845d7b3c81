package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/slots"
)

// A pool is this replica's line for the slots of one pool.
type pool struct {
	waiting  []waiter
	fetching bool
}

func (l *loop) pool(name string) *pool {
	if l.gate == nil {
		l.gate = slots.NewGate(l.store, l.keeper, time.Duration(l.minLease.Load()))
		l.children.Go(func() { l.gate.Watch(l.background) })
	}
	if l.pools[name] == nil {
		l.pools[name] = &pool{}
	}
	return l.pools[name]
}

// closeGate gives back the slots that no job got to use, or came too late to.
func (l *loop) closeGate() {
	if l.gate != nil {
		l.gate.Close(l.base)
	}
}

// fetchSlots asks for slots for the jobs at the head of each pool's line. The
// line is in order of waiting, so that no job starves; priority breaks ties.
func (l *loop) fetchSlots() {
	for name, p := range l.pools {
		if p.fetching {
			continue
		}
		p.waiting = slices.DeleteFunc(p.waiting, func(w waiter) bool {
			j := w.job
			if j.awaitsSlot = j.def.Pool == name && j.standing == plan.Current && (j.follows || j.hold != nil); !j.awaitsSlot {
				l.touch(j)
			}
			return !j.awaitsSlot
		})
		if len(p.waiting) == 0 {
			delete(l.pools, name)
			continue
		}
		slices.SortStableFunc(p.waiting, func(a, b waiter) int {
			return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(b.priority, a.priority))
		})
		limit := l.table.pools[name].Limit
		leases := make([]time.Duration, min(len(p.waiting), limit))
		for i := range leases {
			leases[i] = p.waiting[i].job.def.Lease
		}
		p.fetching = true
		l.children.Go(func() {
			taken, err := l.gate.Take(l.background, name, limit, leases)
			l.inbox.post(func() { l.grantSlots(p, taken, err) })
		})
	}
}

func (l *loop) grantSlots(p *pool, taken []*slots.Slot, err error) {
	if err != nil && l.health.StoreError == "" {
		l.complain(err, "a pool's slot could not be taken; trying again")
	}
	for i, s := range taken {
		j := p.waiting[i].job
		j.awaitsSlot, j.place = false, 0
		j.slots, j.slotExpiry = append(j.slots, s), l.now.Add(slotPatience)
		l.touch(j)
	}
	p.waiting, p.fetching = p.waiting[len(taken):], false
}

func (l *loop) freeSlot(s *slots.Slot) {
	l.children.Go(func() {
		ctx, cancel := context.WithTimeout(l.base, driver.CallTimeout) // also while the replica stops
		defer cancel()
		s.Free(ctx)
	})
}
