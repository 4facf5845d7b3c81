package plan

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

func next(timetable *schedule.Timetable, after state.Time) state.Time {
	return state.TimeOf(timetable.Next(after.Time()))
}

// DueAt returns when a firing starts: its time plus its jitter, which is the
// same on every replica and never carries it past the next firing.
func DueAt(job *spec.Compiled, firing state.Time) state.Time {
	spread := state.Time(job.Jitter.Milliseconds())
	if spread == 0 || firing == 0 {
		return firing
	}
	if following := next(job.Timetable, firing); following != 0 {
		spread = min(spread, following-firing)
	}
	draw := xxhash.Sum64(binary.BigEndian.AppendUint64([]byte(job.Name), uint64(firing)))
	return firing + state.Time(draw%uint64(spread))
}

// NextDue returns when the first firing after a time starts; zero for never.
func NextDue(job *spec.Compiled, after state.Time) state.Time {
	return DueAt(job, next(job.Timetable, after))
}

func (p *planner) dueAt(firing state.Time) state.Time { return DueAt(p.Job, firing) }

// horizon returns the latest time such that all firings up to it are due at the given one.
func (p *planner) horizon(at state.Time) state.Time {
	if p.Job.Jitter > 0 {
		recent := between(p.Job.Timetable, max(p.rec.Watermark, at.Add(-p.Job.Jitter)), at, 0)
		if recent.Count > 0 && p.dueAt(recent.Last) > at {
			return recent.Last - 1
		}
	}
	return at
}

// A span is consecutive firings: a row of older ones, then the newest one by one.
type span struct {
	state.Row
	newest []state.Time
}

// between returns the firings in (after, until] as a row, less the newest keep.
func between(timetable *schedule.Timetable, after, until state.Time, keep int) span {
	first := next(timetable, after)
	if first == 0 || first > until {
		return span{}
	}
	if second := next(timetable, first); keep > 0 && (second == 0 || second > until) {
		return span{newest: []state.Time{first}}
	}
	all := timetable.Between(after.Time(), until.Time(), keep+1)
	var s span
	for _, firing := range all.Newest {
		s.newest = append(s.newest, state.TimeOf(firing))
	}
	if all.Count > keep {
		s.Row, s.newest = state.Row{Count: all.Count - keep, First: first, Last: s.newest[0]}, s.newest[1:]
	}
	return s
}

// take moves the watermark over the firings up to a time, and returns them.
func (p *planner) take(until state.Time, keep int) span {
	s := between(p.Job.Timetable, p.rec.Watermark, until, keep)
	p.rec.Watermark = max(p.rec.Watermark, s.Last)
	if len(s.newest) > 0 {
		p.rec.Watermark = s.newest[len(s.newest)-1]
	}
	return s
}

// adoptTiming starts a new job, or a changed timing, from that moment.
func (p *planner) adoptTiming() {
	p.rec.Orphaned = 0
	if p.rec.Timing == p.Job.Timing {
		if p.Floor > p.rec.Watermark {
			p.closeRow()
			p.dropOverdue(p.Floor, "the job was deleted or changed, and made again")
			p.rec.Watermark = p.Floor
		}
		return
	}
	if p.rec.Timing != "" && p.Agreed <= p.rec.Changed {
		p.wakeBy(p.Now.Add(250 * time.Millisecond)) // its writer may know of a newer table
		return
	}
	p.closeRow()
	p.dropOverdue(p.Since, "the schedule changed")
	p.endBackfill("the schedule changed")
	p.rec.Timing, p.rec.Changed = p.Job.Timing, max(p.Now, p.Since)
	p.rec.Watermark = max(p.rec.Watermark, p.Since)
}

// dropOverdue logs as missed every firing up to a time that has not started,
// under the timing that the record follows, and moves the watermark over them.
// Those in doubt are lost, since they may have.
func (p *planner) dropOverdue(until state.Time, reason string) {
	overdue := func(run *state.Run) bool { return run.Attempt == 1 && run.Origin <= state.Overlapping }
	p.dropPending(func(run *state.Run) bool { return overdue(run) && p.doubted(run) }, state.Lost, reasonDoubt)
	p.dropPending(overdue, state.Missed, reason)
	if p.rec.Next == 0 || p.rec.Next > until || p.rec.Pause.At != 0 {
		return
	}
	p.passOver(min(until, p.Doubt), state.Lost, reasonDoubt)
	p.passOver(until, state.Missed, reason)
	p.rec.Next = 0
}

func (p *planner) passOver(until state.Time, status state.Status, reason string) {
	if after := max(p.rec.Watermark, p.rec.Next-1); after < until {
		row := p.underRecordedTiming(after, until)
		p.rec.Watermark = max(p.rec.Watermark, row.Last)
		p.noteRow(row, status, reason)
	}
}

// recordedTimetable returns the timing that the record follows, which the job
// may no longer have. It is nil if that never fires, or cannot be read.
func (p *planner) recordedTimetable() *schedule.Timetable {
	if p.follows() {
		return p.Job.Timetable
	}
	timetable, _ := spec.ParseTiming(p.rec.Timing)
	return timetable
}

// underRecordedTiming returns the firings in (after, until] of that timing.
func (p *planner) underRecordedTiming(after, until state.Time) state.Row {
	timetable := p.recordedTimetable()
	if timetable == nil {
		return state.Row{Count: 1, First: after + 1, Last: until} // at least one, but there is no telling
	}
	return between(timetable, after, until, 0).Row
}

// restartFrom moves the watermark, and with it the record's next firing.
func (p *planner) restartFrom(at state.Time) {
	p.rec.Watermark, p.rec.Next = at, 0
	if timetable := p.recordedTimetable(); timetable != nil && p.rec.Pause.At == 0 {
		p.rec.Next = next(timetable, at)
	}
}

// adjacent reports whether two firings may share a row: none lies between them.
func (p *planner) adjacent(first, second state.Time) bool {
	return p.underRecordedTiming(first, second).Count == 1
}

// catchUp is how many of the newest overdue firings the misfire policy runs.
func (p *planner) catchUp() int {
	if p.Job.Misfire == spec.MisfireRunAll {
		return p.Job.MaxCatchUp
	}
	return 1
}

// misfire takes the overdue firings up to a time, and returns those that run.
func (p *planner) misfire(until state.Time) []state.Time {
	overdue := p.take(until, p.catchUp())
	reason := reasonSuperseded
	if len(overdue.newest) == 1 && p.tooLate(overdue.newest[0]) {
		newest := overdue.newest[0]
		overdue = span{Row: state.Row{Count: overdue.Count + 1, First: state.Sooner(overdue.First, newest), Last: newest}}
		reason = reasonTooLate
	}
	p.noteRow(overdue.Row, state.Missed, reason)
	return overdue.newest
}

const (
	reasonSuperseded = "overdue, and a newer firing was due"
	reasonTooLate    = "overdue by more than misfire_after"
)

func (p *planner) tooLate(firing state.Time) bool {
	return p.Job.Misfire == spec.MisfireSkip && p.Now > p.dueAt(firing).Add(p.Job.MisfireAfter)
}

// pickOverdue queues what misfire picks from the firings up to a time. Earlier
// picks that have not started yet compete with them.
func (p *planner) pickOverdue(until state.Time) {
	for _, firing := range p.misfire(until) {
		p.enqueue(state.Firing{Due: firing}, state.Scheduled)
	}
	surplus := p.countPending(isPick) - p.catchUp()
	p.dropPending(func(run *state.Run) bool {
		if !isPick(run) {
			return false
		}
		surplus--
		return surplus >= 0
	}, state.Missed, reasonSuperseded)
	p.dropPending(func(run *state.Run) bool { return isPick(run) && p.tooLate(run.Due) }, state.Missed, reasonTooLate)
}

func isPick(run *state.Run) bool { return run.Origin == state.Scheduled && run.Attempt == 1 }

// doubtFirings gives up as lost whatever a vanished replica may have run after
// the moment to which the store went back.
func (p *planner) doubtFirings() {
	if p.Doubt == 0 || !p.follows() {
		return
	}
	for _, run := range p.extractPending(p.doubted) {
		run.Started, run.Replica = 0, ""
		p.lose(run, p.outcomeOf(run), reasonDoubt)
	}
	if p.rec.Backfill.At != 0 && p.rec.Backfill.At <= p.Doubt {
		p.endBackfill(reasonDoubt)
	}
	if p.paused() || p.rec.Watermark >= p.Doubt {
		return
	}
	reruns := 0
	if p.Job.OnLost == spec.OnLostRerun {
		reruns = p.catchUp()
	}
	lost := p.take(p.Doubt, reruns)
	p.noteRow(lost.Row, state.Lost, reasonDoubt)
	for _, firing := range lost.newest {
		run := state.Run{Firing: state.Firing{Due: firing}, Attempt: 1}
		p.lose(run, p.outcomeOf(run), reasonDoubt)
	}
}

// doubted reports whether a vanished replica may have started a pending run.
func (p *planner) doubted(run *state.Run) bool { return run.Ready <= p.Doubt }

const reasonDoubt = "the store lost data, and a replica that did not come back may have run it"

// nextBackfilled returns the backfill's next firing, or zero when it is done.
func (p *planner) nextBackfilled() state.Time {
	backfill := &p.rec.Backfill
	for backfill.At != 0 {
		firing := next(p.Job.Timetable, backfill.After)
		if firing == 0 || firing > backfill.Until {
			*backfill = state.Backfill{}
			break
		}
		passed, skip := slices.BinarySearch(backfill.Skip, firing)
		if backfill.Skip = backfill.Skip[passed:]; !skip {
			return firing
		}
		backfill.After = firing
	}
	return 0
}
