package scheduler

import (
	"cmp"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/slots"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// slotPatience is how long a job may keep a pool's slot while it waits for room
// on a full replica.
const slotPatience = time.Second

// capacity is the limits on starting runs: max_running and the pools.
type capacity struct {
	// reserved counts the runs whose writes are on their way.
	reserved int
	// waiting are the jobs that want room on this replica.
	waiting  minHeap[waiter]
	arrivals int
	pools    map[string]*pool
	gate     *slots.Gate
}

// A waiter is a job's place in a line.
type waiter struct {
	job      *job
	priority int
	hasSlot  bool
	since    state.Time
	arrival  int
}

func newCapacity() capacity {
	return capacity{pools: map[string]*pool{}, waiting: minHeap[waiter]{less: func(a, b waiter) bool {
		if a.hasSlot != b.hasSlot {
			return a.hasSlot // the whole cluster waits for that one
		}
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.arrival, b.arrival)) < 0
	}}}
}

// admission is where one job stands with the limits.
type admission struct {
	// place is the job's arrival in the line for room, or zero.
	place int
	// admitted is set for the one step in which it is the job's turn.
	admitted   bool
	awaitsSlot bool
	// slots are the job's and not in use. They are given up at slotExpiry.
	slots      []*slots.Slot
	slotExpiry state.Time
}

func (a *admission) unblock() { a.place = 0 }

// room returns how many runs of a job may start. On a replica with a limit,
// every start waits its turn, so that priority decides within a burst too.
func (l *loop) room(j *job) int {
	room := plan.MaxRuns
	if j.def.Pool != "" {
		room = len(j.slots)
	}
	switch {
	case !l.health.Claiming || l.MaxRunning > 0 && !j.admitted:
		return 0
	case l.MaxRunning > 0:
		return min(room, 1)
	}
	return room
}

// wait puts a job that has something to start in the line for what it lacks.
func (l *loop) wait(j *job) {
	l.arrivals++
	w := waiter{j, j.def.Priority, len(j.slots) > 0, l.now, l.arrivals}
	switch {
	case !l.health.Claiming:
		l.park(j)
	case j.awaitsSlot:
	case l.MaxRunning > 0 && (!j.admitted || j.def.Pool == "" || w.hasSlot):
		if j.place == 0 {
			j.place = w.arrival
			l.waiting.push(w)
		}
	case j.def.Pool != "":
		j.awaitsSlot = true
		p := l.pool(j.def.Pool)
		p.waiting = append(p.waiting, w)
	default: // the replica was not claiming when the job was decided
		l.touch(j)
	}
}

// admit gives the replica's free room to the jobs that wait for it.
func (l *loop) admit() {
	for l.waiting.Len() > 0 && l.health.Running+l.reserved < l.MaxRunning {
		w := l.waiting.pop()
		if j := w.job; j.place == w.arrival {
			j.place, j.admitted = 0, true
			l.step(j)
			j.admitted = false
		}
	}
}

// occupy counts an attempt against the limits. It fails if the pool's slot is gone.
func (l *loop) occupy(a *attempt) bool {
	if j := a.job; a.def.Pool != "" {
		if len(j.slots) == 0 || j.slots[0].Pool != a.def.Pool || !j.slots[0].Held() {
			j.slotExpiry = l.now
			return false
		}
		a.slot, j.slots = j.slots[0], j.slots[1:]
		a.slot.AfterEnd(func() { a.cancel(jobs.ErrLockLost) })
	}
	a.occupying = true
	l.health.Running++
	return true
}

func (l *loop) vacate(a *attempt) {
	if !a.occupying {
		return
	}
	a.occupying = false
	l.health.Running--
	if a.stuck {
		l.health.Stuck--
	}
	if a.slot != nil {
		l.freeSlot(a.slot)
	}
}

// freeUnusedSlots gives back the slots of a job that is not about to use them.
func (l *loop) freeUnusedSlots(j *job) {
	if j.slotExpiry == 0 || j.calling || j.write != nil || (j.place != 0 || j.queued) && l.now < j.slotExpiry {
		return
	}
	for _, s := range j.slots {
		l.freeSlot(s)
	}
	j.slots, j.slotExpiry = nil, 0
}
