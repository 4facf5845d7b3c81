package promises

import (
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// The figures of promises 6 and 7.
const (
	recovery = 10 * time.Second
	lateness = 250 * time.Millisecond
	takeover = time.Second
)

// obstacles are the times at which one definition of a job could not be expected to start.
type obstacles struct {
	// busy is when the job was at work, and closed when there was no room or no
	// replica for it, or it was paused.
	busy, closed cover
	// noRoom is when its pool, or every replica, was full.
	noRoom cover
	// tight is when any replica, or the job's pool, was short of room.
	tight cover
	// any is busy, closed and every fault.
	any   cover
	lease time.Duration
}

// checkTimes states promises 6 and 7.
func (c *checker) checkTimes(j *job) {
	starts := map[attempt]time.Time{}
	for _, run := range slices.Backward(j.calls) {
		starts[attemptOf(run)] = run.Start
	}
	for _, e := range j.eras {
		o := c.obstaclesOf(j, e)
		for firing := range firings(e.Compiled, e.span) {
			key, due := attempt{state.Firing{Due: firing}.ID(j.name), 1}, plan.DueAt(e.Compiled, firing).Time()
			decided, began := starts[key]
			if !began {
				decided = c.decided(j, key, firing, due)
			}
			wait, onTime := span{due, earlier(decided, e.until)}, span{firing.Time(), due.Add(lateness + c.Slack)}
			if decided.IsZero() || c.sticks(j, &o, key.id, wait) {
				continue
			}
			if (!began || decided.After(onTime.until)) && e.has(onTime.until) && c.shouldBePunctual(j, e, &o, onTime) {
				c.report(CostsLittle, j.name, due, "%s had not begun %v after it was due, with nothing in its way", key.id, max(wait.length(), lateness))
			}
		}
		c.checkLeftovers(j, e, &o)
		c.checkTakeovers(j, e, &o)
	}
}

// decided returns when a firing that never began was dealt with, or zero if there is no telling.
func (c *checker) decided(j *job, key attempt, firing state.Time, due time.Time) time.Time {
	at := c.End
	if entries := j.first(key.id); len(entries) > 0 {
		at = entries[0].At.Time()
	} else if firing <= j.Record.Watermark {
		return time.Time{} // promise 2 answers for it
	}
	if c.erased(span{due, at}) {
		return time.Time{}
	}
	return at
}

// sticks reports a wait that has too long a stretch with no fault and no other excuse.
func (c *checker) sticks(j *job, o *obstacles, what string, wait span) bool {
	for _, gap := range o.any.gaps(wait) {
		if gap.length() > o.lease+recovery+c.Slack {
			if !j.stuck { // all that follows sticks too
				c.report(NothingSticks, j.name, gap.from, "%s was still undecided at %s, with nothing in its way since %s", what, clock(gap.until), clock(gap.from))
			}
			j.stuck = true
			return true
		}
	}
	return false
}

// checkLeftovers looks for retries, triggers, lost runs and backfills that the record still waits for.
func (c *checker) checkLeftovers(j *job, e era, o *obstacles) {
	since := func(at state.Time) span { return span{later(at.Time(), e.from), e.until} }
	for _, run := range slices.Concat(j.Record.Active, j.Record.Pending) {
		c.sticks(j, o, fmt.Sprintf("attempt %d of %s", run.Attempt, run.ID(j.name)), since(max(run.Ready, run.Started)))
	}
	if j.Record.Backfill.At != 0 {
		c.sticks(j, o, "a backfill", since(j.Record.Backfill.At))
	}
}

// shouldBePunctual is the limit of promise 7: one failure at a time, room on the
// others, and a job that was not running.
func (c *checker) shouldBePunctual(j *job, e era, o *obstacles, wait span) bool {
	recently := wait.widen(o.lease+recovery, 0)
	return !o.busy.meets(wait.widen(c.moment(), 0)) && !o.tight.meets(wait.widen(c.moment(), 0)) &&
		!o.closed.meets(wait.widen(c.moment(), 0)) && e.from.Before(wait.from.Add(-c.moment())) && c.oneFailure(recently) && !c.erased(recently.widen(0, o.lease+takeover)) &&
		!slices.ContainsFunc(j.requests, func(r Request) bool { return r.pending(c.End).meets(wait) })
}

func (c *checker) oneFailure(s span) bool {
	failures := slices.DeleteFunc(c.faults("", Crash, Stop), func(f *Fault) bool { return !f.span().meets(s) })
	return len(failures) <= 1 && !c.during("", Freeze, Cut, Skew, DataLoss, ClockBack).meets(s)
}

// checkTakeovers wants the runs of a dead replica found within a lease and a second.
func (c *checker) checkTakeovers(j *job, e era, o *obstacles) {
	for _, run := range j.calls {
		crashes := c.faults(run.Replica, Crash)
		if !run.End.IsZero() || len(crashes) == 0 || len(j.attempts[attemptOf(run)]) != 1 {
			continue
		}
		wait := span{crashes[0].From, crashes[0].From.Add(j.lease + takeover + c.Slack)}
		found := j.attempts[attemptOf(run)][0].At.Time()
		if found.After(wait.until) && e.has(wait.from) && e.has(wait.until) && c.oneFailure(wait.widen(o.lease+recovery, 0)) &&
			!c.unstaffed(e.Compiled).meets(wait) && !o.noRoom.has(wait.until) && !c.erased(wait) {
			c.report(CostsLittle, j.name, wait.from, "%v was taken over %v after its replica died", run, found.Sub(wait.from))
		}
	}
}

func (c *checker) obstaclesOf(j *job, e era) obstacles {
	o := obstacles{lease: j.lease}
	var busy, pooled, tight, roomy []span
	for _, other := range c.jobs {
		if e.Pool != "" && other.any(func(def *spec.Compiled) bool { return def.Pool == e.Pool }) {
			o.lease = max(o.lease, other.lease) // a slot has the lease of the job that took it
		}
	}
	for _, run := range c.calls {
		if run.Job == j.name {
			busy = append(busy, run.ran)
		}
		if e.Pool != "" && run.def.Pool == e.Pool {
			pooled = append(pooled, run.ran.widen(c.moment(), c.moment()))
		}
	}
	o.busy = coverOf(busy, j.orphaned(), c.awaitingRetry(j))

	for _, r := range c.Replicas {
		full := c.full(r)
		if able(r, e.Compiled) {
			roomy = append(roomy, full.gaps(c.serving(r))...)
		}
		if able(r, e.Compiled) || e.Pool != "" { // a full replica may keep a slot while it waits for room
			tight = append(tight, full...)
		}
	}
	noRoom := coverOf(roomy).gaps(span{until: c.End})
	var poolFull cover
	if e.Pool != "" {
		poolFull = crowded(pooled, c.Pools[e.Pool].Limit)
		tight = append(tight, crowded(slices.Concat(pooled, c.deadSlots(e.Pool, o.lease)), c.Pools[e.Pool].Limit)...)
	}
	o.noRoom = coverOf(noRoom, poolFull)
	o.closed, o.tight = coverOf(o.noRoom, c.paused(j)), coverOf(tight)
	if e.Paused {
		o.closed = cover{e.span}
	}
	o.any = coverOf(o.busy, o.closed, c.during("", Crash, Stop, Freeze, Cut, Skew, DataLoss, ClockBack))
	return o
}

// deadSlots returns a span for each slot of a pool that a replica may have had
// when it died: for a run, or for a job that was about to start one.
func (c *checker) deadSlots(pool string, lease time.Duration) (spans []span) {
	for _, f := range c.faults("", Crash) {
		lately, wanted, free := f.span().widen(c.moment(), 0), 0, c.Pools[pool].Limit
		for _, run := range c.calls {
			switch {
			case run.def.Pool != pool || !run.ran.meets(lately):
			case run.Replica == f.Replica || f.Replica == "":
				wanted++
			case run.Start.Before(lately.from) && run.held.until.After(f.From.Add(c.moment())):
				free--
			}
		}
		for _, j := range c.jobs {
			if j.any(func(def *spec.Compiled) bool { return def.Pool == pool }) && j.waitedAt(lately) {
				wanted++
			}
		}
		spans = append(spans, slices.Repeat([]span{f.span().widen(0, lease+takeover)}, max(0, min(wanted, free)))...)
	}
	return spans
}

// waitedAt reports whether a job may have had something to start in a span.
func (j *job) waitedAt(s span) bool {
	return slices.ContainsFunc(j.calls, func(run *call) bool { return s.meets(span{run.ScheduledAt, run.Start}) }) ||
		slices.ContainsFunc(j.History, func(o state.Outcome) bool { return o.Started == 0 && s.meets(span{o.Due.Time(), o.At.Time()}) }) ||
		j.any(func(def *spec.Compiled) bool {
			next := def.Timetable.Next(s.from.Add(-def.Jitter - lateness))
			return !next.IsZero() && !next.After(s.until)
		})
}

// orphaned returns the times at which a job's lock was with a replica that had lost its run.
func (j *job) orphaned() (spans []span) {
	for _, outcome := range j.History {
		if outcome.Status == state.Lost && outcome.Started != 0 {
			spans = append(spans, span{outcome.Started.Time(), earlier(outcome.At.Time(), outcome.Started.Time().Add(j.lease+takeover))})
		}
	}
	for _, run := range j.calls {
		if slices.ContainsFunc(j.attempts[attemptOf(run)], func(e entry) bool { return e.Status == state.Lost || e.Status == state.Running }) {
			spans = append(spans, span{run.ran.until, run.ran.until.Add(j.lease + takeover)})
		}
	}
	return spans
}

func (c *checker) awaitingRetry(j *job) (spans []span) {
	for _, run := range j.calls {
		for _, e := range j.eras { // it may have ended under another definition
			if retry := e.Retry; retry.Attempts > 1 && (run.Failed || run.Why == TimedOut) {
				wait := min(retry.Backoff<<min(run.Attempt-1, 16), retry.MaxBackoff)
				spans = append(spans, span{run.ran.until, run.ran.until.Add(wait + takeover)})
			}
		}
	}
	return spans
}

// full returns when a replica had max_running runs.
func (c *checker) full(r Replica) cover {
	if r.MaxRunning == 0 {
		return nil
	}
	var spans []span
	for _, run := range c.calls {
		if run.Replica == r.Name {
			spans = append(spans, run.ran.widen(c.moment(), 0))
		}
	}
	return crowded(spans, r.MaxRunning)
}

// unstaffed returns when no replica could run a job.
func (c *checker) unstaffed(def *spec.Compiled) cover {
	var spans []span
	for _, r := range c.Replicas {
		if able(r, def) {
			spans = append(spans, c.serving(r))
		}
	}
	return coverOf(spans).gaps(span{until: c.End})
}

func able(r Replica, def *spec.Compiled) bool {
	for label, value := range def.Requires {
		if r.Labels[label] != value {
			return false
		}
	}
	return true
}
