package scheduler

import (
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// A burst's claims are planned just before it is due, and sent when it is. That
// takes the planning out of its lateness.
const (
	minBurst   = 32
	leadPerJob = 10 * time.Microsecond
	// timerSlack is how late a timer may be.
	timerSlack = 2 * time.Millisecond
	maxLead    = 100 * time.Millisecond
)

// lead returns how long before a time on the agenda its claims are planned.
func (l *loop) lead(at state.Time) time.Duration {
	burst := l.agenda.buckets[at]
	if len(burst) < minBurst || at == l.plannedFor || !l.health.Claiming || l.MaxRunning > 0 || !burst[0].claimsOnCache() {
		return 0
	}
	return min(timerSlack+time.Duration(len(burst))*leadPerJob, maxLead)
}

// claimsOnCache reports whether nothing but time stands between a job and its claim.
func (j *job) claimsOnCache() bool {
	return j.follows && !j.removed && !j.stale && !j.calling && j.write == nil && j.hold == nil && j.entry.Holder == "" && !j.forgotten && j.def.Pool == ""
}

func (l *loop) planAhead() {
	at := l.agenda.next()
	if lead := l.lead(at); lead == 0 || l.now.Add(lead+time.Millisecond) < at {
		return
	}
	now := l.now
	var later []*job
	l.now, l.planningFor, l.plannedFor = at, at, at
	l.agenda.wakeDue(at, func(j *job) {
		if j.claimsOnCache() && len(l.requests[j.def.Name]) == 0 {
			l.decide(j)
		} else {
			later = append(later, j)
		}
	})
	for _, j := range later {
		l.agenda.add(j, at)
	}
	l.flush()
	l.now, l.planningFor = now, 0
}

// awaitDue waits until both clocks say that what was decided for a time is due.
// It reports false if a clock was set back or the process stood still meanwhile.
func (l *loop) awaitDue(decidedFor state.Time) bool {
	for {
		switch early := decidedFor.Time().Sub(l.clock.Now()); {
		case early > 2*maxLead || early < -staleAfter:
			return false
		case early <= 0:
			return true
		default:
			time.Sleep(early)
		}
	}
}

// unplan drops a batch that was never sent, and has its jobs decided again.
func (l *loop) unplan(b *batch) {
	l.claiming -= b.claims
	for _, j := range b.jobs {
		l.writing--
		l.reserved -= j.write.starts
		j.calling, j.write = false, nil
		l.touch(j)
	}
}
