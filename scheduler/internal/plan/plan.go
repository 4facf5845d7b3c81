// Package plan decides what happens to a job. Every policy lives here, once.
//
// [Decide] is a pure function: it does no I/O and reads no clock. Its caller
// writes the record that it returns under the job's lock, and starts nothing
// until that write has been applied.
//
// Each firing after the watermark leaves Decide in exactly one way: as an
// active run, as a pending one, or in an outcome. The watermark then passes it,
// and never falls again except by an operator's reset.
package plan

import (
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// MaxRuns bounds a job's queue, and its parallel runs.
	MaxRuns = 100
	// MaxReruns bounds how often on_lost: rerun repeats one firing.
	MaxReruns = 5
	// StuckAfter is how long a handler has to return once it is told to stop.
	StuckAfter = 2 * time.Second
)

// Standing is how a replica's definition of a job relates to the one that the
// cluster follows.
type Standing uint8

const (
	// Retired means that the job is gone, or fires at other times. Its runs only finish.
	Retired Standing = iota
	// Outdated means that the firings are the same, so a holder still decides about
	// overlap, but it starts nothing. A draining replica is outdated too.
	Outdated
	// Current means that the replica may run the job.
	Current
)

// Input is a job, its record, what has happened, and the time.
type Input struct {
	// Job is nil when an operator's request is applied with no replica to do
	// it. The Standing is then Retired.
	Job      *spec.Compiled
	Standing Standing
	// Record is used up: Decide builds the next record in its memory.
	Record state.Record
	// Token is that of the entry that holds the record.
	Token   uint64
	Replica string

	// Now is the earlier of the replica's clock and the store's.
	Now state.Time
	// Since is the moment from which a new job or a new timing starts.
	Since state.Time
	// Floor is a time up to which firings do not count, whatever the record says.
	Floor state.Time
	// Agreed is when the Standing was last checked against the other replicas.
	Agreed state.Time
	// Doubt is a time up to which a vanished replica may have run anything that was due.
	Doubt state.Time

	// Attempts are this replica's, if it holds the lock. An active run that is
	// not among them is lost.
	Attempts []Attempt
	Requests []state.Request
	// Checkpoint replaces the job's, if it is not nil.
	Checkpoint *string
	// Room is how many attempts may start.
	Room int
	// Spare is memory for the Decision's Notes.
	Spare []Note
}

// An Attempt is an active run as its replica sees it.
type Attempt struct {
	state.Firing
	Ending  Ending
	Started state.Time
	// Timeout is the one that it started with, which a reload does not change.
	Timeout time.Duration
	// The rest is set once it has ended.
	Finished      state.Time
	Took          time.Duration
	Error, Output string
}

// An Ending is how an Attempt ended.
type Ending uint8

// The endings. Those from TimedOut on say why its context was cancelled.
const (
	StillRunning Ending = iota
	// NeverBegan: the write that listed it was confirmed too late to act on.
	NeverBegan
	Returned
	ReturnedError
	ReturnedPermanent
	TimedOut
	Stopped
	LockLost
	ShutDown
)

// A Decision is what to write, and what to do once that is applied. The lock is
// kept exactly as long as the record has active runs.
type Decision struct {
	Record state.Record
	Notes  []Note
	// Starts is how many of the record's active runs, at its end, are to start.
	Starts int
	// Blocked says that more would start if there were room.
	Blocked bool
	// Wake is when to decide again if nothing else happens; zero for never.
	Wake state.Time
}

// A Note is an outcome to log, to announce, or both. A growing row of skipped
// firings is announced as it grows and logged when it ends; a stuck run, whose
// status is still Running, is only announced.
type Note struct {
	state.Outcome
	Log, Announce bool
	// Raised is set on the first trouble of its kind since the last success.
	Raised state.Alert
	// Recovered is set on the first success after a failed, lost or stuck run was raised.
	Recovered bool
}

// A planner holds everything by value, so that it stays on the stack.
type planner struct {
	Input
	rec state.Record
	// These become the Decision's.
	notes   []Note
	starts  int
	blocked bool
	wake    state.Time

	// While the job was busy, from busyFrom (exclusive) to busyUntil, overlap applies.
	busyFrom, busyUntil state.Time
	// held is whether the replica holds the lock.
	held bool
}

// Decide returns what should happen to a job now.
func Decide(in *Input) Decision {
	p := planner{Input: *in, rec: in.Record, notes: in.Spare[:0], held: len(in.Attempts) > 0}
	if in.Checkpoint != nil {
		p.rec.Checkpoint = *in.Checkpoint
	}
	p.settleActive()
	if p.Standing == Current {
		p.adoptTiming()
		p.doubtFirings()
	}
	p.consumeRequests()
	if p.follows() {
		p.overlap()
	}
	if p.follows() && p.Standing == Current {
		p.start()
	}
	if p.Job != nil {
		p.flagStuck()
	}
	p.closeRowUnlessBusy()
	p.setWake()
	return Decision{p.rec, p.notes, p.starts, p.blocked, p.wake}
}

// follows reports whether the record's watermark is about this job's firings.
func (p *planner) follows() bool { return p.Standing != Retired && p.rec.Timing == p.Job.Timing }

func (p *planner) paused() bool { return p.rec.Pause.At != 0 || p.Job != nil && p.Job.Paused }

func (p *planner) wakeBy(at state.Time) { p.wake = state.Sooner(p.wake, at) }

func (p *planner) setWake() {
	if !p.follows() {
		return
	}
	if p.paused() {
		p.rec.Next = 0
		return
	}
	p.rec.Next = next(p.Job.Timetable, p.rec.Watermark)
	upcoming := p.dueAt(p.rec.Next)
	if upcoming != 0 && upcoming <= p.Now && !p.releasing() {
		upcoming = p.dueAt(next(p.Job.Timetable, p.horizon(p.Now))) // the overdue ones wait for room
	}
	p.wakeBy(upcoming)
}

// releasing reports whether this decision frees the lock. It then starts
// nothing, so that the next run is a new claim with a higher token.
func (p *planner) releasing() bool { return p.held && len(p.rec.Active) == 0 }
