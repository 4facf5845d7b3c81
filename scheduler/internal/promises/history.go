package promises

import (
	"cmp"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// checkHistory states promise 2: each firing is in the history once, and truly.
func (c *checker) checkHistory(j *job) {
	var erased []ledger
	for _, reading := range c.Erased {
		erased = append(erased, c.ledgerOf(j, reading[j.name]))
	}
	// missing is the promise's limit too: history that the store lost does not count.
	missing := func(key attempt, written span) bool {
		if len(j.attempts[key]) > 0 {
			return false
		}
		if c.Erased != nil {
			return !c.forgotten(written) && !slices.ContainsFunc(erased, func(l ledger) bool {
				return slices.ContainsFunc(l.attempts[key], func(e entry) bool { return e.Status != state.Running })
			})
		}
		return !c.erased(written)
	}

	paused, calls := c.paused(j), map[attempt][]*call{}
	for _, run := range j.calls {
		calls[attemptOf(run)] = append(calls[attemptOf(run)], run)
	}
	written := func(key attempt, due time.Time) span {
		for _, run := range calls[key] {
			if end := run.ran.until.Add(time.Second + c.Slack); !run.End.IsZero() && !c.outOfTouch(run.Replica, span{run.Start, end}) {
				return span{due, end}
			}
		}
		return span{due, c.End}
	}
	for _, e := range j.eras {
		for due := range firings(e.Compiled, span{e.from, earlier(e.until, j.Record.Watermark.Time())}) {
			key := attempt{state.Firing{Due: due}.ID(j.name), 1}
			if !e.Paused && !paused.has(due.Time()) && !c.unknowable(e, due.Time()) && missing(key, written(key, due.Time())) {
				c.report(NeverDropped, j.name, due.Time(), "the watermark has passed %s, which is not in the history", key.id)
			}
		}
	}
	for _, request := range j.requests {
		key := attempt{state.Firing{Trigger: request.ID}.ID(j.name), 1}
		if request.Action == state.ActionTrigger && !request.Done.IsZero() && missing(key, written(key, request.At.Time())) {
			c.report(NeverDropped, j.name, request.Done, "%s was accepted, and is not in the history", key.id)
		}
	}
	for _, run := range j.calls {
		if key := attemptOf(run); run.Start.Before(c.End) && missing(key, written(key, run.ScheduledAt)) {
			c.report(NeverDropped, j.name, run.Start, "%v is not in the history", run)
		}
	}
	for key, entries := range j.attempts {
		e := entries[0]
		if c.turns(j, e.Due.Time()) > 1 {
			continue // a backfill's attempts cannot be told from the others
		}
		if len(entries) > 1 && !c.forgotten(span{e.Due.Time().Add(-driver.HealingWindow), c.End}) {
			c.report(NeverDropped, j.name, e.Due.Time(), "attempt %d of %s is in the history as %v and again as %v", key.number, key.id, e.Status, entries[1].Status)
		}
		if wrong := c.untrue(j, e, calls[key]); wrong != "" {
			c.report(NeverDropped, j.name, e.At.Time(), "attempt %d of %s is in the history as %v (%s), but %s", key.number, key.id, e.Status, e.Reason, wrong)
		}
		if next := (attempt{key.id, key.number + 1}); j.owesAnother(e) && missing(next, span{e.At.Time(), c.End}) {
			c.report(NeverDropped, j.name, e.At.Time(), "attempt %d of %s was lost and never rerun, with on_lost: rerun", key.number, key.id)
		}
	}
}

// owesAnother reports whether on_lost must follow an entry with another attempt.
func (j *job) owesAnother(e entry) bool {
	const fewReruns = 5
	stoppable := j.any(func(def *spec.Compiled) bool { return def.Overlap == spec.OverlapReplace }) ||
		slices.ContainsFunc(j.requests, func(r Request) bool { return r.Action == state.ActionCancel })
	return e.Status == state.Lost && e.Attempt > 0 && e.Attempt <= fewReruns && j.all(reruns) && !stoppable
}

// untrue says what is wrong with an entry, given the calls of its attempt.
func (c *checker) untrue(j *job, e entry, calls []*call) string {
	// An operator with no replica to ask goes by the record, whatever the store forgot.
	ordered := slices.ContainsFunc(j.requests, func(r Request) bool { return r.pending(c.End).widen(instant, 0).has(e.At.Time()) })
	calls = slices.DeleteFunc(slices.Clone(calls), func(run *call) bool {
		return e.Token != run.Token && (c.claimForgotten(run) || (ordered || e.Attempt > 1) && c.claimErased(run))
	})
	succeeded := func(run *call) bool { return !run.End.IsZero() && !run.Failed && run.Why == "" }
	switch {
	case e.guessed:
		return "its row's count does not fit the schedule"
	case e.Status == state.Running:
		return ""
	case e.Status != state.Succeeded && e.Reason == "" && e.Error == "":
		return "it has no reason"
	case e.Status == state.Succeeded && !slices.ContainsFunc(calls, succeeded):
		return "no such call succeeded"
	case e.Status == state.Failed && len(calls) == 0:
		return "it never began"
	case (e.Status == state.Skipped || e.Status == state.Missed) && len(calls) > 0:
		return "it began: " + calls[0].String()
	case e.Status == state.Lost && e.At.Time().Before(c.End) && !c.mayBeLost(j, e, calls):
		return "nothing went wrong"
	}
	return ""
}

func (c *checker) mayBeLost(j *job, e entry, calls []*call) bool {
	since := span{e.Due.Time().Add(-j.lease), c.End}
	if len(calls) == 0 {
		return c.during("", Crash, Stop, Freeze, Cut, DataLoss).meets(since)
	}
	return slices.ContainsFunc(calls, func(run *call) bool {
		recorded := run.ran.widen(j.lease, time.Second+c.Slack)
		return run.Why != "" || c.outOfTouch(run.Replica, recorded) || c.forgotten(recorded) ||
			slices.ContainsFunc(c.faults("", DataLoss), func(loss *Fault) bool { return loss.span().meets(recorded) && c.forgotten(loss.forgot()) })
	})
}

// unknowable reports whether the store lost a job's record, and no replica that
// could run the job has been in touch since. To the next, the job is new.
func (c *checker) unknowable(e era, due time.Time) bool {
	return slices.ContainsFunc(c.faults("", DataLoss), func(loss *Fault) bool {
		if !c.forgotten(loss.forgot()) || loss.From.After(e.from.Add(c.moment())) {
			return false
		}
		calm := coverOf(c.during("", Crash, Stop, Freeze, Cut, DataLoss), c.unstaffed(e.Compiled)).gaps(span{loss.Until, due})
		return !slices.ContainsFunc(calm, func(s span) bool { return s.length() > 10*time.Second+c.Slack })
	})
}

// paused returns the times at which an operator may have had a job paused.
func (c *checker) paused(j *job) cover {
	var spans []span
	for _, pause := range j.requests {
		if pause.Action != state.ActionPause {
			continue
		}
		s := span{pause.At.Time(), c.End}
		for _, resume := range j.requests {
			after := resume.At.Time().After(cmp.Or(pause.Done, c.End))
			if resume.Action == state.ActionResume && after && !resume.Done.IsZero() && !c.forgotten(resume.pending(c.End)) {
				s.until = earlier(s.until, resume.Done.Add(c.Slack))
			}
		}
		spans = append(spans, s)
	}
	return coverOf(spans)
}
