package promises

import (
	"maps"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// heldUntil returns when a run stopped counting on its locks. Up to then nothing
// may overlap it. It is its end, or the news that its lock is lost, or one of
// the limits of promises 3 and 4.
func (c *checker) heldUntil(j *job, run *call) time.Time {
	until, aware := run.ran.until, run.ran.until
	excuse := func(at time.Time) { until = earlier(until, later(at, run.Start)) }
	if run.Why != "" {
		aware = run.Told
		if run.Why == LockLost {
			excuse(run.Told)
		}
		// A context ends once, so a later loss of the lock does not show.
		for _, away := range c.during(run.Replica, Cut, Freeze).within(span{run.Told.Add(-j.lease), until}) {
			excuse(later(run.Told, away.from))
		}
		for _, request := range j.requests {
			if request.Force && c.inForce(&request).meets(run.ran) {
				excuse(later(run.Told, request.At.Time()))
			}
		}
	}
	for _, frozen := range c.during(run.Replica, Freeze) {
		if frozen.length() >= lease.Margin(run.def.Lease) && !aware.After(frozen.until.Add(c.moment())) {
			excuse(frozen.from)
		}
	}
	for _, loss := range c.unhealed(run.Replica) {
		// The next renewal is answered, or the lease runs out, within one lease.
		if bound := loss.span().until.Add(j.lease + c.moment()); !aware.After(bound) && run.ScheduledAt.Before(loss.span().until) {
			excuse(loss.Until)
		}
	}
	return until
}

// pending returns the time in which a request may have been acted on.
func (r *Request) pending(end time.Time) span {
	if r.Done.IsZero() {
		return span{r.At.Time(), end}
	}
	return span{r.At.Time(), r.Done}
}

// inForce is pending, or the request's whole life if the store forgot that it was acted on.
func (c *checker) inForce(r *Request) span {
	s := r.pending(c.End)
	if c.forgotten(s) {
		s.until = later(s.until, s.from.Add(state.RequestLife))
	}
	return s
}

// checkLocks states promises 3, 4 and 5.
func (c *checker) checkLocks(j *job) {
	var open []*call
	var highest *call
	for _, run := range j.calls {
		c.checkInterruption(j, run)
		open = slices.DeleteFunc(open, func(other *call) bool { return !other.ran.until.After(run.Start) })
		for _, other := range open {
			c.checkPair(j, other, run)
		}
		open = append(open, run)
		if highest == nil || run.Token > highest.Token {
			highest = run
		} else if (run.Token < highest.Token || run.Replica != highest.Replica) && !c.mayBeOutOfOrder(run) {
			c.report(TokensRise, j.name, run.Start, "%v has token %d, after %v had %d", run, run.Token, highest, highest.Token)
		}
	}
}

// mayBeOutOfOrder is true for a run that had lost its lock before it could
// begin, and for the limit of promise 5.
func (c *checker) mayBeOutOfOrder(run *call) bool {
	before := span{until: run.Start}
	return run.held.length() <= 0 && c.during(run.Replica, Cut, Freeze).meets(span{run.ScheduledAt, run.Start}.widen(0, c.moment())) ||
		c.during("", DataLoss).meets(before) && c.during("", ClockBack).meets(before)
}

// checkPair judges a run that began while another had not returned.
func (c *checker) checkPair(j *job, first, second *call) {
	newHolder := first.Token != second.Token
	if second.Token > first.Token && first.Saved.After(second.Start) && !c.bothForgotten(first, second) {
		c.report(TokensRise, j.name, first.Saved, "%v saved a checkpoint after %v had begun", first, second)
	}
	switch {
	case !first.held.until.After(second.Start) || second.held.length() <= 0:
	case newHolder && first.Why == "" || newHolder && first.Told.After(second.Start):
		c.report(ToldFirst, j.name, second.Start, "%v began under a new lock, and %v had not been told to stop", second, first)
	case newHolder || second.def.Overlap != spec.OverlapAllow:
		c.report(NoOverlap, j.name, second.Start, "%v began during %v, with overlap: %s", second, first, second.def.Overlap)
	}
}

// bothForgotten is the known gap in promise 5: one loss of data took a holder's
// lock while its lease ran, and a second took its successor's claim.
func (c *checker) bothForgotten(first, second *call) bool {
	return c.claimErased(second) && slices.ContainsFunc(c.unhealed(first.Replica), func(loss *Fault) bool {
		return loss.Until.Before(second.Start) && loss.span().until.After(first.ScheduledAt)
	})
}

// leaseOf returns the lease of a run's lock, which a parallel run may have taken
// under an earlier definition.
func (j *job) leaseOf(run *call) time.Duration {
	return j.calls[slices.IndexFunc(j.calls, func(other *call) bool { return other.Token == run.Token })].def.Lease
}

// checkInterruption wants a reason for each run that was told to stop.
func (c *checker) checkInterruption(j *job, run *call) {
	asked := true
	switch run.Why {
	case LockLost:
		// Renewals start by a third of the lease, and go on for more than another.
		last := span{run.Told.Add(-j.lease), run.Told}
		away := c.during(run.Replica, Cut, Freeze)
		asked = away.share(last) >= j.leaseOf(run)/3 || away.meets(last) && c.during("", DataLoss).meets(last) ||
			slices.ContainsFunc(c.unhealed(run.Replica), func(loss *Fault) bool { return loss.span().meets(last) })
	case TimedOut:
		asked = run.def.Timeout > 0 && (run.Told.Sub(run.Start) >= run.def.Timeout-c.moment() ||
			c.during(run.Replica, Freeze).meets(span{run.Start.Add(-c.moment()), run.Start}))
	case Cancelled:
		asked = j.any(func(def *spec.Compiled) bool { return def.Overlap == spec.OverlapReplace }) ||
			slices.ContainsFunc(j.requests, func(r Request) bool {
				return r.Action == state.ActionCancel && c.inForce(&r).widen(0, j.lease).meets(run.ran)
			})
	case ShutDown:
		asked = !run.Told.Before(c.End) || c.during(run.Replica, Stop).has(run.Told)
	}
	if !asked {
		c.report(KeepsLock, j.name, run.Told, "%v was stopped (%s) with no fault or order to explain it", run, run.Why)
	}
}

// checkLimits counts the runs of each pool, and of each replica with max_running.
func (c *checker) checkLimits() {
	for _, name := range slices.Sorted(maps.Keys(c.Pools)) {
		c.checkLimit("pool "+name, c.Pools[name].Limit, func(run *call) bool { return run.def.Pool == name })
	}
	for _, r := range c.Replicas {
		if r.MaxRunning > 0 {
			c.checkLimit("replica "+r.Name, r.MaxRunning, func(run *call) bool { return run.Replica == r.Name })
		}
	}
}

func (c *checker) checkLimit(what string, limit int, counts func(*call) bool) {
	var open []*call
	for _, run := range c.calls {
		if !counts(run) || run.held.length() <= 0 {
			continue
		}
		open = slices.DeleteFunc(open, func(other *call) bool { return !other.held.until.After(run.Start) })
		if len(open) >= limit {
			c.report(WithinLimit, run.Job, run.Start, "%v began while %s, with a limit of %d, had %v", run, what, limit, open)
		}
		open = append(open, run)
	}
}
