package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const reasonDied = "its replica died or lost the lock"

// settleActive ends the active runs that have finished or were lost.
func (p *planner) settleActive() {
	if p.Job == nil {
		// Their fate is on_lost's. Only their token, which this write replaces, is saved.
		for i := range p.rec.Active {
			p.rec.Active[i].Token = cmp.Or(p.rec.Active[i].Token, p.Token)
		}
		return
	}
	active := p.rec.Active
	p.rec.Active = active[:0]
	for _, run := range active {
		attempt := p.attemptAt(run.Firing)
		if attempt == nil {
			p.lose(run, p.outcomeOf(run), reasonDied)
			continue
		}
		switch attempt.Ending {
		case NeverBegan:
			run.Started = 0
			p.requeue(run)
		case StillRunning:
			p.rec.Active = append(p.rec.Active, run)
			run.Started = attempt.Started
			p.noteBusy(&run, p.Now)
		default:
			run.Started = attempt.Started
			p.noteBusy(&run, attempt.Finished)
			p.finish(run, attempt)
		}
	}
}

// attemptAt returns this replica's attempt at a firing, or nil.
func (p *planner) attemptAt(firing state.Firing) *Attempt {
	if i := slices.IndexFunc(p.Attempts, func(attempt Attempt) bool { return attempt.Firing == firing }); i >= 0 {
		return &p.Attempts[i]
	}
	return nil
}

func (p *planner) finish(run state.Run, attempt *Attempt) {
	outcome := p.outcomeOf(run)
	outcome.At, outcome.Took, outcome.Error, outcome.Output = attempt.Finished, attempt.Took, attempt.Error, attempt.Output
	switch attempt.Ending {
	case Returned:
		outcome.Status = state.Succeeded
		p.record(outcome)
	case Stopped:
		outcome.Status, outcome.Reason = state.Cancelled, run.Stop
		p.record(outcome)
	case LockLost:
		p.lose(run, outcome, "its replica lost the lock")
	case ShutDown:
		p.lose(run, outcome, "its replica gave up draining")
	case TimedOut:
		outcome.Reason = fmt.Sprintf("timed out after %v", attempt.Timeout)
		outcome.Error = cmp.Or(outcome.Error, outcome.Reason)
		p.fail(run, outcome, true)
	default:
		p.fail(run, outcome, attempt.Ending != ReturnedPermanent)
	}
}

// fail logs a failed attempt and applies retry.
func (p *planner) fail(run state.Run, outcome state.Outcome, curable bool) {
	outcome.Status = state.Failed
	failures := run.Attempt - run.Reruns
	if !curable || run.Stopped != 0 || failures >= p.Job.Retry.Attempts {
		p.record(outcome)
		return
	}
	wait := backoff(p.Job.Retry, failures)
	outcome.Reason = joinReasons(outcome.Reason, fmt.Sprintf("will retry in %v", wait))
	p.note(Note{Outcome: outcome, Log: true, Announce: true}) // no alert while there is hope
	run.Attempt, run.Ready = run.Attempt+1, max(outcome.At.Add(wait), p.Doubt+1)
	p.requeue(run)
}

func backoff(retry spec.Retry, failures int) time.Duration {
	wait := retry.Backoff
	for ; failures > 1 && wait < retry.MaxBackoff; failures-- {
		wait *= 2
	}
	return min(wait, retry.MaxBackoff)
}

// lose logs a lost attempt and applies on_lost.
func (p *planner) lose(run state.Run, outcome state.Outcome, reason string) {
	outcome.Status, outcome.Reason = state.Lost, reason
	if p.Job.OnLost == spec.OnLostRerun && run.Stopped == 0 {
		if run.Reruns < MaxReruns {
			run.Attempt, run.Reruns, run.Ready, run.Started = run.Attempt+1, run.Reruns+1, p.ready(), 0
			p.requeue(run)
		} else {
			outcome.Reason = joinReasons(reason, fmt.Sprintf("not rerun, for it was lost %d times", MaxReruns+1))
		}
	}
	p.record(outcome)
}

func joinReasons(first, second string) string {
	if first == "" {
		return second
	}
	return first + "; " + second
}

// flagStuck announces the runs whose handlers will not return.
func (p *planner) flagStuck() {
	for i := range p.rec.Active {
		run := &p.rec.Active[i]
		told, timeout := run.Stopped, p.Job.Timeout
		if attempt := p.attemptAt(run.Firing); attempt != nil {
			timeout = attempt.Timeout
		}
		if timeout > 0 {
			told = state.Sooner(told, run.Started.Add(timeout))
		}
		switch {
		case told == 0 || run.Stuck:
		case p.Now < told.Add(StuckAfter):
			p.wakeBy(told.Add(StuckAfter))
		default:
			run.Stuck = true
			outcome := p.outcomeOf(*run)
			outcome.Reason = "the handler has not returned since it was told to stop at " + told.String()
			p.note(Note{Outcome: outcome, Announce: true, Raised: p.raise(state.AlertStuck)})
		}
	}
}
