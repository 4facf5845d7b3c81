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

// A forecast is the latest burst that was planned ahead.
type forecast struct {
	at       state.Time
	planning bool
	// batches are those of its claims that have yet to be sent.
	batches []*batch
}

// lead returns how long before a time on the agenda its claims are planned.
func (l *loop) lead(at state.Time) time.Duration {
	burst := l.agenda.buckets[at]
	planned := at == l.ahead.at || len(l.ahead.batches) > 0
	if len(burst) < minBurst || planned || !l.health.Claiming || l.MaxRunning > 0 || !burst[0].claimsOnCache() {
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
	prefetch(l.agenda.buckets[at])
	l.now, l.ahead.at, l.ahead.planning = at, at, true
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
	l.now, l.ahead.planning = now, false
}

// sendPlanned sends the planned claims once both clocks say that they are due. It
// drops them if a clock was set back or the process stood still meanwhile.
func (l *loop) sendPlanned() {
	if len(l.ahead.batches) == 0 {
		return
	}
	settle := l.dispatch
	if early := l.until(l.ahead.at); early > 2*maxLead || early < -staleAfter || !l.health.Claiming {
		settle = l.unplan
	} else if early > 0 {
		return
	}
	for _, b := range l.ahead.batches {
		settle(b)
	}
	l.ahead.batches = nil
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
