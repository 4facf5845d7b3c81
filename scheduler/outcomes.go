package scheduler

import "time"

const (
	// Outcomes give way to claims, here and on the replicas that share the burst
	// and the store: for a time that grows with the burst, but never for long.
	yieldPerClaim = 30 * time.Microsecond
	maxYield      = 50 * time.Millisecond
	// A few outcomes wait to share a round trip that is this close.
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

// quiet returns how long any outcome would have to wait.
func (o *outcomes) quiet() time.Duration { return min(time.Until(o.quietUntil), maxYield) }

// recordAt returns when the outcomes that wait are to be written.
func (l *loop) recordAt() time.Time {
	o := &l.outcomes
	if latest := o.since.Add(maxYield); l.claiming > 0 || latest.Before(o.quietUntil) {
		return latest
	}
	if next := l.agenda.next(); next != 0 && l.batch == nil && len(o.jobs) <= maxRiders && !o.hurried {
		if trip := time.Now().Add(next.Sub(l.now)); trip.After(o.quietUntil) && trip.Before(o.since.Add(maxRide)) {
			return trip
		}
	}
	return o.quietUntil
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
