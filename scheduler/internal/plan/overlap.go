package plan

import (
	"fmt"
	"slices"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const reasonReplaced = "replaced by a newer firing"

// noteBusy widens the time in which the job had a run active or awaiting a
// retry. A backfill does not count: it must not cost the job its own firings.
func (p *planner) noteBusy(run *state.Run, until state.Time) {
	if run.Origin != state.Backfilled {
		p.busyFrom, p.busyUntil = state.Sooner(p.busyFrom, run.Started), max(p.busyUntil, min(until, p.Now))
	}
}

// awaitsRetry is false for the rerun of a lost attempt: the firings under a
// dead holder are overdue, not overlapping.
func awaitsRetry(run *state.Run) bool { return run.Attempt > 1 && run.Started != 0 }

// overlap deals with the firings that came due while the job was busy.
func (p *planner) overlap() {
	for i := range p.rec.Pending {
		if run := &p.rec.Pending[i]; awaitsRetry(run) {
			p.noteBusy(run, run.Ready)
		}
	}
	if p.busyUntil == 0 || p.paused() {
		return
	}
	until := p.horizon(p.busyUntil)
	if first := next(p.Job.Timetable, p.rec.Watermark); first == 0 || first > until {
		return
	}
	p.pickOverdue(p.horizon(p.busyFrom))
	if p.Job.Overlap == spec.OverlapSkip {
		reason := "the previous run was still active"
		if len(p.rec.Active) == 0 && !p.held {
			reason = "the previous run was awaiting a retry"
		}
		p.skip(p.take(until, 0).Row, reason)
		return
	}
	for _, firing := range p.misfire(until) {
		p.admit(firing)
	}
}

// admit applies a policy other than skip to one overlapping firing.
func (p *planner) admit(firing state.Time) {
	waiting := p.countPending(func(run *state.Run) bool { return run.Origin == state.Overlapping })
	full := ""
	switch p.Job.Overlap {
	case spec.OverlapReplace:
		p.stopRuns(reasonReplaced, func(run *state.Run) bool { return run.Origin != state.Backfilled })
		p.dropPending(awaitsRetry, state.Cancelled, reasonReplaced)
		p.dropPending(func(run *state.Run) bool { return run.Origin == state.Overlapping }, state.Skipped, reasonReplaced)
	case spec.OverlapQueue:
		if waiting >= MaxRuns {
			full = fmt.Sprintf("%d firings were already queued", MaxRuns)
		}
	case spec.OverlapAllow:
		if waiting+len(p.rec.Active) >= MaxRuns {
			full = fmt.Sprintf("%d runs were already active", MaxRuns)
		}
	}
	if full != "" {
		p.skip(state.Row{Count: 1, First: firing, Last: firing}, full)
		return
	}
	p.closeRow()
	p.enqueue(state.Firing{Due: firing}, state.Overlapping)
}

// stopRuns tells the chosen active runs to stop.
func (p *planner) stopRuns(reason string, chosen func(*state.Run) bool) {
	for i := range p.rec.Active {
		if run := &p.rec.Active[i]; run.Stopped == 0 && chosen(run) {
			run.Stop, run.Stopped = reason, p.Now
		}
	}
}

// skip adds firings to the growing row of skipped ones.
func (p *planner) skip(firings state.Row, reason string) {
	if firings.Count == 0 {
		return
	}
	firings.Reason = reason
	p.note(Note{Outcome: firings.Outcome(state.Skipped, p.Now), Announce: true})
	row := &p.rec.Skipped
	if row.Reason != reason || !p.adjacent(row.Last, firings.First) {
		p.closeRow()
		*row = state.Row{First: firings.First, Reason: reason}
	}
	row.Count, row.Last = row.Count+firings.Count, firings.Last
}

func (p *planner) closeRow() {
	if row := p.rec.Skipped; row.Count > 0 {
		p.rec.Skipped = state.Row{}
		p.note(Note{Outcome: row.Outcome(state.Skipped, p.Now), Log: true})
	}
}

func (p *planner) closeRowUnlessBusy() {
	retrying := slices.ContainsFunc(p.rec.Pending, func(run state.Run) bool { return awaitsRetry(&run) })
	if p.starts > 0 || len(p.rec.Active) == 0 && !retrying || p.paused() {
		p.closeRow()
	}
}
