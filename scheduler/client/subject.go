package client

import (
	"cmp"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// slack is how far from its time something may be before that is worth telling.
const slack = 5 * time.Second

// A stored is a job's entry, decoded.
type stored struct {
	entry  driver.Entry
	record state.Record
	damage error
}

func decode(entry driver.Entry) stored {
	record, err := state.DecodeRecord(entry.Record)
	if err != nil {
		record = state.Record{}
	}
	return stored{entry, record, err}
}

func (s *stored) held() bool { return s.entry.Holder != "" }

// running returns the active attempts. With the lock free they are lost instead.
func (s *stored) running() []state.Run {
	if !s.held() {
		return nil
	}
	return s.record.Active
}

func (s *stored) lost() bool { return !s.held() && len(s.record.Active) > 0 }

// retry returns the first attempt that waits after a failure, or nil.
func (s *stored) retry() *state.Run {
	if i := slices.IndexFunc(s.record.Pending, func(run state.Run) bool { return run.Attempt > 1 }); i >= 0 {
		return &s.record.Pending[i]
	}
	return nil
}

func (s *stored) stuck() *state.Run {
	if i := slices.IndexFunc(s.running(), func(run state.Run) bool { return run.Stuck }); i >= 0 {
		return &s.record.Active[i]
	}
	return nil
}

// A subject is all that is known of one job at one moment.
type subject struct {
	stored
	def     *definition
	cluster *cluster
	now     state.Time
	able    []*state.Member
	state   State
	// gapTo is the first firing after gapFrom, if it is set.
	gapFrom, gapTo state.Time
}

func (k *cluster) subject(def *definition, entry driver.Entry, now state.Time) subject {
	s := subject{stored: decode(entry), def: def, cluster: k, now: now}
	if def.damage == nil && def.misfit == nil {
		s.able = k.view.Able(def.job, def.source == SourceDynamic)
	}
	s.state = s.judge()
	return s
}

func (s *subject) judge() State {
	late := s.lateSince() != 0
	switch {
	case s.damage != nil || s.def.damage != nil:
		return StateDamaged
	case s.stuck() != nil:
		return StateStuck
	case s.paused():
		return StatePaused
	case len(s.running()) > 0:
		return StateRunning
	case s.ahead() || len(s.able) == 0 && !s.finished():
		return StateBlocked
	case s.retry() != nil && !late:
		return StateRetrying
	case late && s.def.job.Pool == "":
		return StateLate
	case late || len(s.record.Pending) > 0 || s.record.Backfill.At != 0:
		return StateWaiting
	case s.record.Failures > 0 || s.lost():
		return StateFailing
	case s.finished():
		return StateEnded
	case s.record.Recent == 0:
		return StateNew
	}
	return StateOK
}

func (s *subject) paused() bool { return s.record.Pause.At != 0 || s.def.job.Paused }

// follows reports whether the record's watermark is about the job's present schedule.
func (s *subject) follows() bool { return s.record.Timing == s.def.job.Timing }

func (s *subject) ahead() bool { return s.record.Watermark > s.now.Add(slack) }

// watermark is the time after which firings are still to be dealt with.
func (s *subject) watermark() state.Time {
	if !s.follows() && s.def.source == SourceFile {
		return max(s.record.Watermark, s.now)
	}
	return max(s.record.Watermark, s.def.since)
}

// firingAfter remembers its last answer, which a list needs several times for each job.
func (s *subject) firingAfter(t state.Time) state.Time {
	if s.gapTo == 0 || t < s.gapFrom || t >= s.gapTo {
		s.gapFrom, s.gapTo = t, state.TimeOf(s.def.job.Timetable.Next(t.Time()))
	}
	return s.gapTo
}

// next is the first firing to come or, if there is none, one that is overdue.
func (s *subject) next() state.Time {
	if next := s.firingAfter(max(s.watermark(), s.now)); next != 0 {
		return next
	}
	return s.firingAfter(s.watermark())
}

func (s *subject) ended() bool {
	return !s.def.job.Timetable.Manual() && s.firingAfter(s.watermark()) == 0
}

func (s *subject) finished() bool { return s.ended() && len(s.record.Pending) == 0 }

// lateSince returns when something should have started that has not; zero if nothing.
func (s *subject) lateSince() state.Time {
	if s.held() || s.paused() {
		return 0
	}
	due := s.firingAfter(s.watermark())
	if due < s.now { // jitter cannot make a later one overdue
		due = plan.DueAt(s.def.job, due)
	}
	if retry := s.retry(); retry != nil {
		due = retry.Ready // until then overlap deals with the firings
	} else if len(s.record.Pending) > 0 {
		due = state.Sooner(due, max(s.record.Pending[0].Ready, s.record.Last.At))
	}
	if due > s.now.Add(-slack) {
		return 0
	}
	return due
}

// line returns the job as lists show it.
func (s *subject) line() Job {
	def, record := s.def.job, &s.record
	job := Job{
		Name: s.def.name, Schedule: def.Schedule.String(), Timezone: def.Timezone, State: s.state,
		ScheduleText: s.def.english, Description: def.Description, Handler: def.Handler, Source: s.def.source,
		Problem: s.problem(), Running: len(s.running()), LastSuccess: orNil(record.LastSuccess), Failures: record.Failures,
	}
	if s.paused() {
		job.Pause = &Pause{At: orNil(record.Pause.At), By: record.Pause.By, Reason: record.Pause.Reason, Defined: def.Paused}
	} else {
		job.NextAt = orNil(s.next())
	}
	if job.Running > 0 {
		job.Replica = record.Active[0].Replica
	}
	if last := record.Last; last.At != 0 {
		job.Last = &LastRun{Status(last.Status.String()), last.At.Time(), last.Took.Seconds(), last.Error}
	}
	recent := record.Recent.Statuses()
	job.Recent = make([]Status, len(recent))
	for i, status := range recent {
		job.Recent[i] = Status(status.String())
	}
	return job
}

var urgency = []State{
	StateDamaged, StateStuck, StateBlocked, StateFailing, StateLate, StateRetrying,
	StateWaiting, StateRunning, StatePaused, StateNew, StateOK, StateEnded,
}

// urgency is lowest for the jobs that most need attention.
func (s *subject) urgency() int {
	rank := slices.Index(urgency, s.state)
	if !s.troubled() {
		return len(urgency) + rank
	}
	if s.record.Failures > 0 { // so that a failing job keeps its place while it runs
		return min(rank, slices.Index(urgency, StateFailing))
	}
	return rank
}

func byUrgency(a, b *subject) int { return cmp.Compare(a.urgency(), b.urgency()) }

func (s *subject) troubled() bool {
	switch s.state {
	case StateDamaged, StateStuck, StateBlocked, StateLate, StateFailing:
		return true
	}
	return s.state != StatePaused && s.record.Failures > 0
}
