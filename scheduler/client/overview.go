package client

import (
	"context"
	"slices"
	"time"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	maxProblems, maxTracks = 50, 30
	// reach is how far a timeline goes each way.
	reach = time.Hour
	// trackDepth bounds what is read for a track, however much history is kept.
	trackDepth = 250
)

// Overview implements [Operator].
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	k, subjects, err := c.survey(ctx)
	if err != nil {
		return Overview{}, err
	}
	now := k.now()
	overview := Overview{Namespace: k.namespace, Now: now.Time(), Jobs: len(subjects), States: map[State]int{}, Replicas: k.alive, Problems: []Job{}}
	var troubled, fine []*subject
	for i := range subjects {
		s := &subjects[i]
		overview.States[s.state]++
		overview.Running += len(s.running())
		if s.troubled() {
			troubled = append(troubled, s)
		} else {
			fine = append(fine, s)
		}
	}
	order.StableBy(troubled, byUrgency)
	overview.ProblemCount = len(troubled)
	for _, s := range page(troubled, 0, maxProblems) {
		overview.Problems = append(overview.Problems, s.line())
	}
	var found findings
	found.checkCluster(k)
	overview.Findings = slices.DeleteFunc(found.worstFirst(), func(f Finding) bool { return f.Severity == driver.OK })
	overview.Timeline, err = c.timeline(ctx, append(troubled, fine...), now)
	return overview, err
}

func (c *Client) timeline(ctx context.Context, subjects []*subject, now state.Time) (Timeline, error) {
	from, to := now.Add(-reach), now.Add(reach)
	subjects = slices.DeleteFunc(subjects, func(s *subject) bool {
		if len(s.record.Active) > 0 || max(s.record.Logged[state.Routine], s.record.Logged[state.Trouble]) >= from {
			return false
		}
		next := s.next()
		return s.paused() || next == 0 || next > to
	})
	tracks := make([]Track, min(len(subjects), maxTracks))
	err := inParallel(ctx, len(tracks), func(ctx context.Context, i int) error {
		s := subjects[i]
		history, err := c.history(ctx, s.def.name, &s.stored, min(c.options.HistoryRuns, trackDepth))
		tracks[i] = Track{Job: s.def.name, State: s.state, Past: pastMarks(history.events, from, now), Upcoming: s.upcomingMarks(to)}
		return err
	})
	return Timeline{From: from.Time(), To: to.Time(), Tracks: tracks, Total: len(subjects)}, err
}

// gravity ranks statuses, the worst last.
var gravity = []Status{Skipped, Succeeded, Running, Cancelled, Missed, Lost, Failed}

// pastMarks places an attempt at its start, and a row at its last firing.
func pastMarks(events []event, from, now state.Time) []Mark {
	var marks []Mark
	for _, e := range events {
		began, ended := e.Started, e.At
		if began == 0 {
			began = max(e.Until, e.Due)
		}
		if e.open {
			ended = now
		}
		if ended < from {
			continue
		}
		mark := Mark{At: min(max(began, from), now).Time(), Count: e.Count, Status: Status(e.Status.String()), Seconds: e.Took.Seconds()}
		if e.Status == state.Running {
			mark.Seconds = max(0, now.Sub(began).Seconds())
		}
		if e.Started != 0 && e.Started < from {
			mark.Until = orNil(min(ended, now))
		}
		marks = append(marks, mark)
	}
	order.By(marks, func(a, b Mark) int { return a.At.Compare(b.At) })
	minutes := []Mark{}
	for _, mark := range marks {
		if len(minutes) == 0 || !minutes[len(minutes)-1].At.Truncate(time.Minute).Equal(mark.At.Truncate(time.Minute)) {
			minutes = append(minutes, Mark{At: mark.At})
		}
		minute := &minutes[len(minutes)-1]
		minute.Count, minute.Seconds = minute.Count+mark.Count, max(minute.Seconds, mark.Seconds)
		if slices.Index(gravity, mark.Status) > slices.Index(gravity, minute.Status) {
			minute.Status = mark.Status
		}
		if minute.Until == nil || mark.Until != nil && mark.Until.After(*minute.Until) {
			minute.Until = mark.Until
		}
	}
	return minutes
}

func (s *subject) upcomingMarks(to state.Time) []Mark {
	marks := []Mark{}
	for next := s.firingAfter(max(s.watermark(), s.now)); next != 0 && next <= to && !s.paused(); {
		end := min(state.TimeOf(next.Time().Truncate(time.Minute)).Add(time.Minute)-1, to)
		marks = append(marks, Mark{At: next.Time(), Count: s.def.job.Timetable.Between((next - 1).Time(), end.Time(), 0).Count})
		next = s.firingAfter(end)
	}
	return marks
}
