package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// Backfill implements [Operator]. The firings run one at a time, under their
// own IDs and times. Those that the schedule has yet to deal with are left to it.
func (c *Client) Backfill(ctx context.Context, job string, span Span) (BackfillPlan, error) {
	if err := span.check(); err != nil {
		return BackfillPlan{}, err
	}
	s, err := c.examineIntact(ctx, job)
	if err != nil {
		return BackfillPlan{}, err
	}
	if progress := s.backfillProgress(); progress != nil && !span.DryRun {
		return BackfillPlan{}, ErrConflict.Errorf("job %q has a backfill under way, with %d of %d done; wait for it, or end it with `cancel`",
			job, progress.Done, progress.Total)
	}
	request := state.Request{Action: state.ActionBackfill, After: state.TimeOf(span.From.Add(-1)), Until: min(state.TimeOf(span.To), s.now)}
	if upcoming := s.firingAfter(s.watermark()); upcoming != 0 && !s.paused() {
		request.Until = min(request.Until, upcoming-1)
	}
	result, err := c.planBackfill(ctx, s, &request)
	if err != nil {
		return BackfillPlan{}, err
	}
	result.DryRun = span.DryRun
	result.Message = result.summary()
	if start := s.def.job.Start; len(result.Firings) == 0 && span.From.Before(start) {
		result.Message += fmt.Sprintf(" It has none before its start, %s; to run those, make start earlier.", stamp(state.TimeOf(start)))
	}
	if span.DryRun || len(result.Firings) == 0 {
		return result, nil
	}
	if err := c.order(ctx, s, &request); err != nil {
		return BackfillPlan{}, err
	}
	return result, nil
}

func (s Span) check() error {
	switch {
	case s.From.IsZero() || s.To.IsZero():
		return ErrInvalid.Errorf("a backfill needs both from and to")
	case s.To.Before(s.From):
		return ErrInvalid.Errorf("to, %s, is before from, %s; swap them", s.To.Format(time.RFC3339), s.From.Format(time.RFC3339))
	case s.From.Year() <= 1970:
		return ErrInvalid.Errorf("from is in the year %d; use 1971 or later", s.From.Year())
	}
	return nil
}

// planBackfill also fills in the request's Skip.
func (c *Client) planBackfill(ctx context.Context, s *subject, request *state.Request) (BackfillPlan, error) {
	history, err := c.wholeHistory(ctx, s.def.name, &s.stored)
	if err != nil {
		return BackfillPlan{}, err
	}
	succeeded, inHand := map[state.Firing]bool{}, map[state.Firing]bool{}
	for _, e := range history.events {
		succeeded[e.Firing] = succeeded[e.Firing] || e.Status == state.Succeeded
	}
	for _, run := range slices.Concat(s.record.Active, s.record.Pending) {
		inHand[run.Firing] = true
	}
	result := BackfillPlan{Job: s.def.name, Firings: []time.Time{}, Succeeded: []time.Time{}}
	for n, due := 0, s.firingAfter(request.After); due != 0 && due <= request.Until; n, due = n+1, s.firingAfter(due) {
		switch firing := (state.Firing{Due: due}); {
		case n == MaxBackfill:
			return BackfillPlan{}, ErrInvalid.Errorf("job %q has more than %d firings in that range, which is the limit; end this backfill before %s",
				s.def.name, MaxBackfill, stamp(due))
		case succeeded[firing]:
			result.Succeeded, request.Skip = append(result.Succeeded, due.Time()), append(request.Skip, due)
		case inHand[firing]: // it may succeed before the order arrives
			request.Skip = append(request.Skip, due)
		default:
			result.Firings = append(result.Firings, due.Time())
		}
	}
	return result, nil
}

func (p *BackfillPlan) summary() string {
	text := fmt.Sprintf("Backfilling %s of %q", count(len(p.Firings), "firing"), p.Job)
	switch {
	case len(p.Firings) == 0:
		text = fmt.Sprintf("%q has no past firing to run in that range", p.Job)
	case p.DryRun:
		text = fmt.Sprintf("Would backfill %s of %q", count(len(p.Firings), "firing"), p.Job)
	}
	if len(p.Succeeded) > 0 {
		text += fmt.Sprintf(", leaving out %d that succeeded", len(p.Succeeded))
	}
	return text + "."
}

// backfillProgress returns nil if no backfill is under way.
func (s *subject) backfillProgress() *BackfillProgress {
	backfill, left := s.record.Backfill, 0
	if backfill.At == 0 {
		return nil
	}
	for _, run := range slices.Concat(s.record.Active, s.record.Pending) {
		if run.Origin == state.Backfilled {
			left++
		}
	}
	left += s.def.job.Timetable.Between(backfill.After.Time(), backfill.Until.Time(), 0).Count
	for _, firing := range backfill.Skip {
		if firing > backfill.After {
			left--
		}
	}
	return &BackfillProgress{StartedAt: backfill.At.Time(), Until: backfill.Until.Time(), Done: max(0, backfill.Total-left), Total: backfill.Total}
}
