package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// An event is an entry of a job's history, logged or still in its record.
type event struct {
	state.Outcome
	job string
	// open is set if it is not in the log yet.
	open bool
}

// inProgress is added to a time to put it after every real one.
const inProgress state.Time = 1 << 60

// key orders events, and is never above the Summary.Logged of a logged one.
func (e *event) key() state.Time {
	switch {
	case !e.open:
		return e.At
	case e.Status == state.Lost:
		return e.Started
	}
	return inProgress + e.Due
}

func newestFirst(a, b event) int {
	if order := cmp.Or(cmp.Compare(b.key(), a.key()), strings.Compare(a.job, b.job)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(b.Due, a.Due), cmp.Compare(b.Attempt, a.Attempt))
}

func (e *event) run() Run {
	return Run{
		ID: e.ID(e.job), Job: e.job, ScheduledAt: e.Due.Time(), Attempt: e.Attempt, Status: Status(e.Status.String()),
		Reason: e.Reason, Replica: e.Replica, Token: e.Token, StartedAt: orNil(e.Started), FinishedAt: orNil(e.At),
		Error: e.Error, Output: e.Output, Count: e.Count,
	}
}

func runsOf(events []event) []Run {
	runs := make([]Run, len(events))
	for i := range events {
		runs[i] = events[i].run()
	}
	return runs
}

// openEvents returns the part of a job's history that is still in its record.
func (s *stored) openEvents(job string) (events []event) {
	for _, run := range s.record.Active {
		outcome := state.Outcome{
			Status: state.Running, Firing: run.Firing, Attempt: run.Attempt, Count: 1,
			Started: run.Started, Replica: run.Replica, Token: cmp.Or(run.Token, s.entry.Version.Token),
		}
		switch {
		case !s.held():
			outcome.Status, outcome.Reason = state.Lost, "its replica died or lost the lock, and none has taken the job since"
		case run.Stuck:
			outcome.Reason = "stuck: the handler has not returned since it was told to stop"
		case run.Stopped != 0:
			outcome.Reason = "stopping: " + run.Stop
		}
		events = append(events, event{outcome, job, true})
	}
	if row := s.record.Skipped; row.Count > 0 {
		events = append(events, event{row.Outcome(state.Skipped, 0), job, true})
	}
	return events
}

// merge sorts events, and drops the open ones that were logged after their record was read.
func merge(events []event) []event {
	type identity struct {
		job string
		state.Firing
		attempt int
		token   uint64
	}
	logged := map[identity]bool{}
	for _, e := range events {
		if !e.open {
			logged[identity{e.job, e.Firing, e.Attempt, e.Token}] = true
		}
	}
	events = slices.DeleteFunc(events, func(e event) bool { return e.open && logged[identity{e.job, e.Firing, e.Attempt, e.Token}] })
	order.StableBy(events, newestFirst)
	return events
}

// A history is events, newest first, and why any were left out.
type history struct {
	events []event
	damage error
}

func (c *Client) readLane(ctx context.Context, job string, lane driver.Lane, depth int) (history, error) {
	outcomes, err := c.store.History(ctx, job, lane, depth)
	if err != nil && !unreadable(err) {
		return history{}, storeError(err)
	}
	events := make([]event, len(outcomes))
	for i, outcome := range outcomes {
		events[i] = event{Outcome: outcome, job: job}
	}
	return history{events, err}, nil
}

// history returns what a job's record holds, and the newest of each lane of its log.
func (c *Client) history(ctx context.Context, job string, s *stored, depth int) (history, error) {
	all := history{events: s.openEvents(job)}
	for lane := range driver.Lane(driver.Lanes) {
		read, err := c.readLane(ctx, job, lane, depth)
		if err != nil {
			return history{}, err
		}
		all.events, all.damage = append(all.events, read.events...), cmp.Or(all.damage, read.damage)
	}
	all.events = merge(all.events)
	return all, nil
}

// wholeHistory also has what the store keeps beyond history.runs.
func (c *Client) wholeHistory(ctx context.Context, job string, s *stored) (history, error) {
	return c.history(ctx, job, s, 2*c.options.HistoryRuns)
}

// recordOf reads a job's record, also of one that has been removed. It looks at
// the cluster only if there is none, to tell a new job from a misspelt one.
func (c *Client) recordOf(ctx context.Context, job string) (*stored, error) {
	if err := checkName(job); err != nil {
		return nil, err
	}
	entry, err := c.get(ctx, c.store.Jobs, job)
	if err == nil && len(entry.Record) == 0 {
		_, err = c.examine(ctx, job)
	}
	return new(decode(entry)), err
}

// Progress implements [Operator].
func (c *Client) Progress(ctx context.Context, job, runID string) (Progress, error) {
	s, err := c.recordOf(ctx, job)
	if err != nil {
		return Progress{}, err
	}
	if s.damage != nil {
		return Progress{}, ErrDamaged.Errorf("the record of job %q cannot be read: %w", job, s.damage)
	}
	isIt := func(e event) bool { return e.ID(job) == runID }
	active := s.openEvents(job)[:len(s.record.Active)]
	if i := slices.IndexFunc(active, isIt); i >= 0 {
		return Progress{Run: new(active[i].run())}, nil
	}
	if slices.ContainsFunc(s.record.Pending, func(run state.Run) bool { return run.ID(job) == runID }) {
		return Progress{}, nil
	}
	history, err := c.wholeHistory(ctx, job, s)
	if err != nil {
		return Progress{}, err
	}
	if i := slices.IndexFunc(history.events, isIt); i >= 0 {
		return Progress{Done: true, Run: new(history.events[i].run())}, nil
	}
	return Progress{}, ErrNotFound.Errorf("job %q has no run %q; it may have dropped out of its history", job, runID)
}
