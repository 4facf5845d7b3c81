package promises

import (
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// An audit compares a job's history with what should be in it.
type audit struct {
	*checker
	*job
	erasedLedgers []ledger
	callsOf       map[attempt][]*call
}

// checkHistory states promise 2: each firing is in the history once, and truly.
func (c *checker) checkHistory(j *job) {
	a := audit{checker: c, job: j, callsOf: map[attempt][]*call{}}
	for _, reading := range c.Erased {
		a.erasedLedgers = append(a.erasedLedgers, c.ledgerOf(j, reading[j.name]))
	}
	for _, run := range j.calls {
		a.callsOf[attemptOf(run)] = append(a.callsOf[attemptOf(run)], run)
	}
	a.findFirings()
	a.findLeftovers()
	a.findTriggersAndCalls()
	for key, entries := range j.attempts {
		if c.turns(j, entries[0].Due.Time()) == 1 { // a backfill's attempts cannot be told from the others
			a.verify(key, entries)
		}
	}
}

func (a *audit) findFirings() {
	paused := a.paused(a.job)
	for i, e := range a.eras {
		until := e.until
		if next := a.eras[min(i+1, len(a.eras)-1)]; !e.deleted && next.Timing == e.Timing && next.length() > 0 {
			until = later(until, next.from) // whichever was followed meanwhile, the firings are the same
		}
		for due := range firings(e.Compiled, span{e.from, earlier(until, a.Record.Watermark.Time())}) {
			key := attempt{state.Firing{Due: due}.ID(a.name), 1}
			if !e.Paused && !paused.has(due.Time()) && a.missing(key, due.Time()) && !a.unknowable(e, due.Time()) {
				a.report(NeverDropped, a.name, due.Time(), "the watermark has passed %s, which is not in the history", key.id)
			}
		}
	}
}

// findLeftovers wants nothing left undecided of a job that was removed a while ago.
func (a *audit) findLeftovers() {
	e := a.eras[len(a.eras)-1]
	lately := span{a.End.Add(-a.lease - recovery - a.Slack), a.End}
	if !e.removed || e.length() <= 0 || !e.until.Before(lately.from) || a.erased(span{e.from, a.End}) || a.unstaffed(e.Compiled).meets(lately) ||
		a.during("", Crash, Stop, Freeze, Cut, Skew).meets(lately) || slices.ContainsFunc(a.job.calls, func(run *call) bool { return run.ran.meets(lately) }) {
		return
	}
	for _, run := range slices.Concat(a.Record.Active, a.Record.Pending) {
		a.report(NeverDropped, a.name, e.until, "attempt %d of %s was left behind by the job's removal", run.Attempt, run.ID(a.name))
	}
	for due := range firings(e.Compiled, span{later(e.from, a.Record.Watermark.Time()), e.until}) {
		if !e.Paused && !a.paused(a.job).has(due.Time()) {
			a.report(NeverDropped, a.name, due.Time(), "%s was overdue at the job's removal, and is not in the history", state.Firing{Due: due}.ID(a.name))
		}
	}
}

func (a *audit) findTriggersAndCalls() {
	for _, request := range a.requests {
		key := attempt{state.Firing{Trigger: request.ID}.ID(a.name), 1}
		if request.Action == state.ActionTrigger && !request.Done.IsZero() && a.missing(key, request.At.Time()) {
			a.report(NeverDropped, a.name, request.Done, "%s was accepted, and is not in the history", key.id)
		}
	}
	for _, run := range a.job.calls {
		if run.Start.Before(a.End) && a.missing(attemptOf(run), run.ScheduledAt) {
			a.report(NeverDropped, a.name, run.Start, "%v is not in the history", run)
		}
	}
}

// missing allows for the promise's limit: history that the store lost.
func (a *audit) missing(key attempt, since time.Time) bool {
	if len(a.attempts[key]) > 0 {
		return false
	}
	written := span{since, a.End}
	for _, run := range a.callsOf[key] {
		if end := run.ran.until.Add(time.Second + a.Slack); !run.End.IsZero() && !a.outOfTouch(run.Replica, span{run.Start, end}) {
			written.until = end
		}
	}
	if a.Erased == nil {
		return !a.erased(written)
	}
	return !a.forgotten(written) && !slices.ContainsFunc(a.erasedLedgers, func(l ledger) bool {
		return slices.ContainsFunc(l.attempts[key], func(e entry) bool { return e.Status != state.Running })
	})
}

func (a *audit) verify(key attempt, entries []entry) {
	e := entries[0]
	complain := func(but string) {
		a.report(NeverDropped, a.name, e.At.Time(), "attempt %d of %s is in the history as %v (%s), but %s", key.number, key.id, e.Status, e.Reason, but)
	}
	if len(entries) > 1 && !a.forgotten(span{e.Due.Time().Add(-driver.HealingWindow), a.End}) {
		complain("again as " + entries[1].Status.String())
	}
	if wrong := a.untrue(a.job, e, a.callsOf[key]); wrong != "" {
		complain(wrong)
	}
	if a.owesAnother(e) && a.missing(attempt{key.id, key.number + 1}, e.At.Time().Add(-a.moment())) {
		complain("the attempt that must follow is not")
	}
}

// owesAnother reports whether retry or on_lost must follow an entry with another attempt.
func (j *job) owesAnother(e entry) bool {
	stoppable := j.any(func(def *spec.Compiled) bool { return def.Overlap == spec.OverlapReplace }) ||
		slices.ContainsFunc(j.requests, func(r Request) bool {
			return r.Action == state.ActionCancel || r.Action == state.ActionPause || r.Action == state.ActionReset
		})
	gone := strings.Contains(e.Reason, "the job is gone") && !slices.ContainsFunc(j.eras, func(era era) bool { return era.length() > 0 && era.has(e.At.Time()) })
	return e.Status == state.Failed && strings.Contains(e.Reason, "will retry") ||
		e.Status == state.Lost && e.Attempt > 0 && e.Attempt <= plan.MaxReruns && j.all(reruns) && !stoppable && !gone
}

// untrue says what is wrong with an entry, given the calls of its attempt.
func (c *checker) untrue(j *job, e entry, calls []*call) string {
	calls = slices.DeleteFunc(slices.Clone(calls), func(run *call) bool {
		return e.Token != run.Token && (c.claimForgotten(run) || e.Attempt > 1 && c.claimErased(run))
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
		return run.Why != "" || c.outOfTouch(run.Replica, recorded) || c.forgotten(span{recorded.from, later(recorded.until, e.At.Time())}) ||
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
			after := resume.At.Time().After(c.inForce(&pause).until)
			if resume.Action == state.ActionResume && after && !resume.Done.IsZero() && !c.undone(j, resume.pending(c.End)) {
				s.until = earlier(s.until, resume.Done.Add(c.Slack))
			}
		}
		spans = append(spans, s)
	}
	return coverOf(spans)
}

// undone reports whether the store lost an order, and no replica could put it back.
func (c *checker) undone(j *job, order span) bool {
	return c.forgotten(order) || c.erased(order) && j.any(func(def *spec.Compiled) bool {
		return c.unstaffed(def).meets(order) || c.during("", Cut, Freeze).meets(order)
	})
}
