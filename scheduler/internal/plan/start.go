package plan

import (
	"slices"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// start makes active whatever may run now.
func (p *planner) start() {
	if p.releasing() {
		if len(p.rec.Pending) > 0 || p.nextBackfilled() != 0 {
			p.wakeBy(p.Now)
		}
		return
	}
	p.queueOverdue()
	for i := p.nextStartable(); i >= 0; i = p.nextStartable() {
		if p.blocked = p.starts >= p.Room; p.blocked {
			return
		}
		run := p.rec.Pending[i]
		p.rec.Pending = slices.Delete(p.rec.Pending, i, i+1)
		p.activate(run)
	}
	if len(p.rec.Active) > 0 || p.blocked || p.countPending(isBackfilled) > 0 {
		return
	}
	if firing := p.nextBackfilled(); firing != 0 {
		if p.blocked = p.Room == 0; !p.blocked {
			p.rec.Backfill.After = firing
			p.activate(state.Run{Firing: state.Firing{Due: firing}, Origin: state.Backfilled, Attempt: 1, Ready: p.Now})
		}
	}
}

func isBackfilled(run *state.Run) bool { return run.Origin == state.Backfilled }

// queueOverdue queues the firings that are due. With no room they stay overdue,
// so that misfire picks from them when there is some.
func (p *planner) queueOverdue() {
	if p.paused() {
		return
	}
	until := p.horizon(p.Now)
	if p.Room > 0 || len(p.rec.Active) > 0 {
		p.pickOverdue(until)
	} else if first := next(p.Job.Timetable, p.rec.Watermark); first != 0 && first <= until {
		p.blocked = true
	}
}

// nextStartable returns the index of the first pending run that may start, or -1.
func (p *planner) nextStartable() int {
	parallel := p.Job.Overlap == spec.OverlapAllow
	if len(p.rec.Active) > 0 && !parallel || len(p.rec.Active) >= MaxRuns {
		return -1
	}
	// Picks run in order, and so does a queue: both wait for an earlier firing's retry.
	inOrder := !slices.ContainsFunc(p.rec.Active, func(run state.Run) bool { return run.Origin == state.Scheduled })
	for i := range p.rec.Pending {
		run := &p.rec.Pending[i]
		ordered := run.Origin == state.Scheduled || run.Origin == state.Overlapping && !parallel
		switch {
		case p.paused() && (run.Attempt > 1 || run.Origin <= state.Overlapping):
		case run.Attempt > 1 && run.Ready > p.Now:
			p.wakeBy(run.Ready)
			inOrder = inOrder && (parallel || run.Origin == state.Backfilled)
		case inOrder || !ordered || awaitsRetry(run):
			return i
		}
	}
	return -1
}

func (p *planner) activate(run state.Run) {
	run.Started, run.Replica = p.Now, p.Replica
	p.rec.Active = append(p.rec.Active, run)
	p.starts++
}

// ready returns the earliest time at which a run that is queued now could start.
func (p *planner) ready() state.Time { return max(p.Now, p.Doubt+1) }

func (p *planner) enqueue(firing state.Firing, origin state.Origin) {
	p.rec.Pending = append(p.rec.Pending, state.Run{Firing: firing, Origin: origin, Attempt: 1, Ready: p.ready()})
}

// requeue puts a run that had its turn ahead of those that have not.
func (p *planner) requeue(run state.Run) {
	place := slices.IndexFunc(p.rec.Pending, func(other state.Run) bool { return other.Attempt == 1 })
	if place < 0 {
		place = len(p.rec.Pending)
	}
	run.Replica, run.Token, run.Stop, run.Stopped, run.Stuck = "", 0, "", 0, false
	p.rec.Pending = slices.Insert(p.rec.Pending, place, run)
}

func (p *planner) countPending(chosen func(*state.Run) bool) (n int) {
	for i := range p.rec.Pending {
		if chosen(&p.rec.Pending[i]) {
			n++
		}
	}
	return n
}

// extractPending removes the chosen pending runs and returns them.
func (p *planner) extractPending(chosen func(*state.Run) bool) (extracted []state.Run) {
	kept := p.rec.Pending[:0]
	for i := range p.rec.Pending {
		if run := &p.rec.Pending[i]; chosen(run) {
			extracted = append(extracted, *run)
		} else {
			kept = append(kept, *run)
		}
	}
	p.rec.Pending = kept
	return extracted
}

// dropPending ends the chosen pending runs without starting them. Consecutive
// firings become one row.
func (p *planner) dropPending(chosen func(*state.Run) bool, status state.Status, reason string) {
	var row state.Row
	for _, run := range p.extractPending(chosen) {
		if run.Attempt > 1 || run.Origin > state.Overlapping || status == state.Cancelled {
			run.Started = 0
			outcome := p.outcomeOf(run)
			outcome.Status, outcome.Reason = status, reason
			p.record(outcome)
			continue
		}
		if row.Count > 0 && !p.adjacent(row.Last, run.Due) {
			p.noteRow(row, status, reason)
			row = state.Row{}
		}
		row = state.Row{Count: row.Count + 1, First: state.Sooner(row.First, run.Due), Last: run.Due}
	}
	p.noteRow(row, status, reason)
}
