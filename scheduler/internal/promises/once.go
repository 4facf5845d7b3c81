package promises

import (
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// checkOnce states promise 1: a firing starts once, and again only when asked.
func (c *checker) checkOnce(j *job) {
	before := map[string][]*call{}
	for _, run := range j.calls {
		if early := run.ScheduledAt.Sub(run.Start); early > c.Slack+instant/10 {
			c.report(NeverEarly, j.name, run.Start, "%v began %v before its time", run, early)
		}
		counted := slices.DeleteFunc(slices.Clone(before[run.RunID]), func(first *call) bool {
			rerun := run.Attempt > 1 && j.any(reruns) && c.claimErased(first) // its number was forgotten too
			return rerun || c.claimForgotten(first) || c.claimForgotten(run) && run.held.length() <= 0
		})
		before[run.RunID] = append(before[run.RunID], run)
		repeats := slices.DeleteFunc(slices.Clone(counted), func(first *call) bool { return first.Attempt != run.Attempt })
		switch turns := c.turns(j, run.ScheduledAt); {
		case len(repeats) >= turns:
			c.report(NeverTwice, j.name, run.Start, "%v repeats %v", run, repeats[0])
		case turns == 1 && len(counted) > 0 && !c.mayFollow(j, counted[len(counted)-1], run):
			c.report(NeverTwice, j.name, run.Start, "%v follows %v, and neither retry nor on_lost asks for that", run, counted[len(counted)-1])
		}
	}
}

// turns returns how often a firing was asked for: by the schedule, and by backfills.
func (c *checker) turns(j *job, due time.Time) int {
	turns := 0
	if slices.ContainsFunc(c.Replicas, func(r Replica) bool { return r.Started.Before(due) }) {
		turns++
	}
	for _, request := range j.requests {
		if at := state.TimeOf(due); request.Action == state.ActionBackfill && request.After < at && at <= request.Until {
			turns++
		}
	}
	return max(turns, 1)
}

// mayFollow reports whether a policy asks for an attempt after the one before it.
func (c *checker) mayFollow(j *job, previous, run *call) bool {
	if j.any(reruns) {
		// Unless the success was recorded, nobody can know of it.
		return !slices.ContainsFunc(j.attempts[attemptOf(previous)], func(e entry) bool { return e.Status == state.Succeeded }) ||
			run.Attempt < previous.Attempt || c.forgotten(span{previous.Start, run.Start})
	}
	failed := previous.Failed || previous.Why == TimedOut || previous.ran.length() >= previous.def.Timeout && previous.def.Timeout > 0
	return failed && run.Attempt > previous.Attempt && j.any(func(def *spec.Compiled) bool { return run.Attempt <= def.Retry.Attempts })
}

// claimForgotten is the limit of promise 1: the store forgot the claim, and its
// replica was cut off. It does not cover a replica that the store still knew
// of, for what that one may have run counts as lost.
func (c *checker) claimForgotten(run *call) bool {
	return slices.ContainsFunc(c.unhealed(run.Replica), func(loss *Fault) bool {
		return loss.forgot().meets(span{run.ScheduledAt, run.Start}) && !c.inSnapshot(run.Replica, loss)
	})
}

// claimErased is claimForgotten, whether or not the store still knew of the replica.
func (c *checker) claimErased(run *call) bool {
	return slices.ContainsFunc(c.unhealed(run.Replica), func(loss *Fault) bool { return loss.forgot().meets(span{run.ScheduledAt, run.Start}) })
}

func (c *checker) inSnapshot(replica string, loss *Fault) bool {
	const remembered = 10 * time.Second // a silent replica stays on the board for longer
	recently := span{loss.From.Add(-remembered), loss.From}
	return slices.ContainsFunc(c.Replicas, func(r Replica) bool {
		return r.Name == replica && !r.Ready.IsZero() && r.Ready.Before(loss.From) &&
			!c.during(replica, Cut, Freeze).meets(recently) && !c.during("", DataLoss).meets(recently)
	})
}
