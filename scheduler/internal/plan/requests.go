package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// consumeRequests acts on each operator's request once.
func (p *planner) consumeRequests() {
	// Old receipts go with a write that happens anyway, never in one of their own.
	if len(p.notes) > 0 || len(p.Requests) > 0 {
		p.rec.Consumed = slices.DeleteFunc(p.rec.Consumed, p.outlived)
	}
	for i, request := range p.Requests {
		if p.rec.HasConsumed(request.ID) {
			continue
		}
		var done bool
		switch {
		case request.Action == state.ActionBackfill && !p.follows():
			// It waits for a replica that has the timetable, but must not outlast a cancel.
			done = slices.ContainsFunc(p.Requests[i:], cancels)
		case request.Action == state.ActionTrigger && p.Job == nil:
			// Likewise: its operator is not to be told of a run that no replica can start.
			done = slices.ContainsFunc(p.Requests[i:], cancels) && p.act(request)
		default:
			done = p.act(request)
		}
		if done { // dated now, for a request that waited may have been renewed
			p.rec.Consumed = append(p.rec.Consumed, state.Receipt{ID: request.ID, At: max(request.At, p.Now)})
		}
	}
}

func cancels(request state.Request) bool { return request.Action == state.ActionCancel }

// outlived needs both the clock and the board to say that a request is gone, so
// that neither a fast clock nor a stale board lets it be acted on again.
func (p *planner) outlived(receipt state.Receipt) bool {
	onBoard := slices.ContainsFunc(p.Requests, func(request state.Request) bool { return request.ID == receipt.ID })
	return !onBoard && p.Now > receipt.At.Add(2*state.RequestLife)
}

// act reports whether it knew the action; a newer replica may know more.
func (p *planner) act(request state.Request) bool {
	// By the store's clock, so that a slow replica does not resume from the past.
	at := max(request.At, p.Now)
	switch request.Action {
	case state.ActionTrigger:
		p.trigger(request)
	case state.ActionPause:
		p.settleOverlap()
		p.dropOverdue(at, "paused"+by(request)+" before it could start")
		p.rec.Pause = state.Pause{At: cmp.Or(p.rec.Pause.At, at), By: request.By, Reason: request.Reason}
	case state.ActionResume:
		if p.rec.Pause.At != 0 {
			p.rec.Pause = state.Pause{}
			p.restartFrom(max(p.rec.Watermark, at))
		}
	case state.ActionReset:
		p.settleOverlap()
		p.dropOverdue(at, "the schedule was reset"+by(request))
		// Time may have gone on by as long as a request lives, and firings with it.
		if p.rec.Watermark <= at.Add(state.RequestLife) {
			at = max(at, p.rec.Watermark)
		}
		p.rec.Changed = min(p.rec.Changed, at)
		p.restartFrom(at)
	case state.ActionCancel:
		p.settleOverlap()
		p.cancel(request)
	case state.ActionBackfill:
		p.beginBackfill(request)
	default:
		return false
	}
	return true
}

// settleOverlap deals with the firings that came before a request.
func (p *planner) settleOverlap() {
	if p.follows() {
		p.overlap()
	}
}

func by(request state.Request) string {
	if request.By == "" {
		return ""
	}
	return " by " + request.By
}

func (p *planner) trigger(request state.Request) {
	run := state.Run{Firing: state.Firing{Due: request.At, Trigger: request.ID}, Origin: state.Triggered, Attempt: 1}
	outcome := p.outcomeOf(run)
	switch {
	case request.At <= p.Doubt && p.Job != nil:
		p.lose(run, outcome, reasonDoubt)
	case request.At <= p.Doubt: // queued as of then, so that the cancel which follows finds it in doubt
		run.Ready = request.At
		p.rec.Pending = append(p.rec.Pending, run)
	case p.countPending(func(run *state.Run) bool { return run.Origin == state.Triggered }) >= MaxRuns:
		outcome.Status, outcome.Reason = state.Skipped, fmt.Sprintf("%d triggered runs were already queued", MaxRuns)
		p.record(outcome)
	default:
		p.enqueue(run.Firing, state.Triggered)
	}
}

// cancel ends everything that the job is doing or waiting to do.
func (p *planner) cancel(request state.Request) {
	reason := "cancelled" + by(request)
	all := func(*state.Run) bool { return true }
	p.stopRuns(reason, all)
	if request.Force {
		for _, run := range p.rec.Active {
			outcome := p.outcomeOf(run)
			outcome.Status, outcome.Took = state.Cancelled, max(0, p.Now.Sub(run.Started))
			outcome.Reason = reason + ", without waiting for the handler"
			p.record(outcome)
		}
		p.rec.Active = nil
	}
	p.dropPending(p.doubted, state.Lost, reasonDoubt)
	p.dropPending(all, state.Cancelled, reason)
	p.endBackfill(reason)
}

func (p *planner) beginBackfill(request state.Request) {
	if request.At <= p.Doubt {
		return
	}
	p.endBackfill("replaced by another backfill" + by(request))
	// Firings that the schedule has yet to deal with, or is dealing with, are left to it.
	until := min(request.Until, p.Now)
	if upcoming := next(p.Job.Timetable, p.rec.Watermark); upcoming != 0 && !p.paused() {
		until = min(until, upcoming-1)
	}
	skip := slices.Clone(request.Skip)
	for _, run := range slices.Concat(p.rec.Active, p.rec.Pending) {
		if run.Trigger == "" {
			skip = append(skip, run.Due)
		}
	}
	skip = slices.DeleteFunc(skip, func(firing state.Time) bool {
		return firing <= request.After || firing > until || next(p.Job.Timetable, firing-1) != firing
	})
	slices.Sort(skip)
	skip = slices.Compact(skip)
	total := between(p.Job.Timetable, request.After, until, 0).Count - len(skip)
	p.rec.Backfill = state.Backfill{At: p.ready(), After: request.After, Until: until, Skip: skip, Total: total}
}

// endBackfill stops a backfill, and logs what it had left as one row.
func (p *planner) endBackfill(reason string) {
	backfill := p.rec.Backfill
	p.rec.Backfill = state.Backfill{}
	if backfill.At == 0 {
		return
	}
	left := p.underRecordedTiming(backfill.After, backfill.Until)
	for _, firing := range backfill.Skip {
		if firing > backfill.After {
			left.Count--
		}
	}
	if left.Count > 0 {
		left.Reason = "the rest of a backfill: " + reason
		outcome := left.Outcome(state.Cancelled, p.Now)
		outcome.Origin = state.Backfilled
		p.record(outcome)
	}
}
