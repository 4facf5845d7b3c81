package plan

import (
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// A Removal is the end of a job that no replica has any more.
type Removal struct {
	// At is when it ended. Later firings are not the job's.
	At     state.Time
	Reason string
}

const reasonGone = "not rerun, for the job is gone"

// Close accounts for all that a removed job had left to do. Its lock must be
// free, and in has no Job. Closing a record again changes nothing.
func Close(in *Input, removal Removal) Decision {
	p := planner{Input: *in, rec: in.Record}
	for _, run := range p.rec.Active {
		outcome := p.outcomeOf(run)
		outcome.Status, outcome.Reason = state.Lost, joinReasons(reasonDied, reasonGone)
		p.record(outcome)
	}
	p.rec.Active = nil
	p.closeRow()
	p.dropOverdue(removal.At, removal.Reason)
	p.dropPending(p.doubted, state.Lost, joinReasons(reasonDoubt, reasonGone))
	p.dropPending(func(*state.Run) bool { return true }, state.Missed, removal.Reason)
	p.endBackfill(removal.Reason)
	p.rec.Next = 0
	return Decision{Record: p.rec, Notes: p.notes}
}

// Swap returns the Op that writes a decision about a job whose lock is free,
// and leaves it free. Each lane of the history then keeps that many lines.
func (d *Decision) Swap(key driver.Key, version driver.Version, keep int) driver.Op {
	op := state.Swap(key, version, d.Record.Encode())
	op.Append, op.Keep = d.Lines(), keep
	return op
}

// Lines returns what the decision adds to the history.
func (d *Decision) Lines() (lines []driver.Line) {
	for i := range d.Notes {
		if d.Notes[i].Log {
			lines = append(lines, d.Notes[i].Line())
		}
	}
	return lines
}
