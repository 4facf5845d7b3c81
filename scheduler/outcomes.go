package scheduler

import "time"

const (
	// Outcomes give way to claims, here and on the replicas that share the burst
	// and the store: for a time that grows with the burst, but never for long.
	yieldPerClaim = 30 * time.Microsecond
	maxYield      = 200 * time.Millisecond
	// shortYield is the limit when there is no burst, or more runs wait behind the outcomes.
	shortYield = 50 * time.Millisecond
	// Outcomes wait this long at most to share a round trip: a few with the next
	// thing on the agenda, and any number with runs that may be about to end.
	maxRide   = 10 * time.Millisecond
	maxRiders = 16
)

// outcomes are the ends of runs that wait for a good moment to be written.
type outcomes struct {
	jobs []*job
	// since is when the first of them ended.
	since time.Time
	// hurried is set if one of the jobs may have more to run.
	hurried    bool
	quietUntil time.Time
}

func (o *outcomes) add(j *job, ended time.Time) {
	if len(o.jobs) == 0 {
		o.since = ended
	}
	o.jobs, o.hurried = append(o.jobs, j), o.hurried || j.backlog
}

// yieldTo leaves the store to a burst, of which this replica has had some claims answered.
func (o *outcomes) yieldTo(claims int) {
	if now := time.Now(); o.quietUntil.Before(now) {
		o.quietUntil = now
	}
	o.quietUntil = o.quietUntil.Add(time.Duration(claims-1) * yieldPerClaim)
}

// yielding reports whether some wait for a burst to pass.
func (o *outcomes) yielding() bool { return len(o.jobs) > 0 && time.Now().Before(o.quietUntil) }

// recordAt returns when the outcomes that wait are to be written.
func (l *loop) recordAt() time.Time {
	o := &l.outcomes
	wait := min(o.quietUntil.Sub(o.since), maxYield)
	switch {
	case l.claiming > 0:
		wait = max(wait, shortYield)
	case l.batch == nil && !o.hurried:
		wait = max(wait, l.awaitCompany())
	}
	if o.hurried {
		wait = min(wait, shortYield)
	}
	return o.since.Add(max(wait, 0))
}

// awaitCompany returns how long the first outcome may wait to share a round trip.
func (l *loop) awaitCompany() time.Duration {
	if next := l.agenda.next(); next != 0 && len(l.outcomes.jobs) <= maxRiders {
		if wait := time.Since(l.outcomes.since) + l.until(next); wait < maxRide {
			return wait
		}
	}
	if crowd := l.health.Running + len(l.outcomes.jobs); l.health.Running > 0 && crowd > maxRiders {
		return min(time.Duration(crowd)*yieldPerClaim, maxRide)
	}
	return 0
}

// recordOutcomes steps the jobs that have one, if it is time to.
func (l *loop) recordOutcomes() {
	o := &l.outcomes
	if len(o.jobs) == 0 || time.Now().Before(l.recordAt()) {
		return
	}
	for _, j := range o.jobs {
		l.touch(j)
	}
	clear(o.jobs)
	o.jobs, o.hurried = o.jobs[:0], false
	l.stepTouched()
}
