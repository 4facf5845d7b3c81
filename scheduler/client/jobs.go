package client

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/internal/suggest"
	"github.com/solocron/solocron/scheduler/internal/slots"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// Jobs implements [Operator]. It reads every job's record, and no history.
func (c *Client) Jobs(ctx context.Context, query JobQuery) (JobPage, error) {
	if err := query.check(); err != nil {
		return JobPage{}, err
	}
	_, subjects, err := c.survey(ctx)
	if err != nil {
		return JobPage{}, err
	}
	type pick struct {
		*subject
		key    int64
		byName int
	}
	var picks []pick
	query.Search = strings.ToLower(query.Search)
	for i := range subjects {
		if s := &subjects[i]; query.matches(s) {
			picks = append(picks, pick{s, query.Sort.key(s), i})
		}
	}
	order.By(picks, func(a, b pick) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.byName, b.byName)) })
	if query.Reverse {
		slices.Reverse(picks)
	}
	shown := page(picks, query.Offset, query.Limit)
	jobs := make([]Job, len(shown))
	for i, p := range shown {
		jobs[i] = p.line()
	}
	return JobPage{jobs, len(picks)}, nil
}

func (q JobQuery) check() error {
	return cmp.Or(
		checkChoice("state", q.State, States()...),
		checkChoice("source", q.Source, SourceFile, SourceDynamic),
		checkChoice("sort", q.Sort, SortNext, SortName, SortLast, SortState),
		checkPage(q.Offset, q.Limit),
	)
}

func checkChoice[T ~string](what string, value T, choices ...T) error {
	if err := checkLength(what, string(value), 100); err != nil || value == "" {
		return err
	}
	if fault := suggest.Choice(value, choices); fault != "" {
		return ErrInvalid.Errorf("%s %q %s", what, value, fault)
	}
	return nil
}

func checkPage(offset, limit int) error {
	if offset < 0 || limit < 0 {
		return ErrInvalid.Errorf("offset and limit must not be negative")
	}
	return nil
}

func (q JobQuery) matches(s *subject) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), q.Search) }
	return (q.State == "" || q.State == s.state) && (q.Source == "" || q.Source == s.def.source) && (!q.Problems || s.troubled()) &&
		(q.Search == "" || has(s.def.name) || has(s.def.job.Description) || has(s.def.job.Handler))
}

func (by Sort) key(s *subject) int64 {
	switch {
	case by == SortName:
		return 0
	case by == SortLast:
		return -int64(s.record.Last.At)
	case by == SortState:
		return int64(s.urgency())
	case s.paused():
		return math.MaxInt64
	}
	return cmp.Or(int64(s.next()), math.MaxInt64)
}

const nextTimes, recentRuns = 5, 10

// Describe implements [Operator].
func (c *Client) Describe(ctx context.Context, job string) (Detail, error) {
	s, err := c.examine(ctx, job)
	if err != nil {
		return Detail{}, err
	}
	detail := s.detail()
	history, err := c.history(ctx, job, &s.stored, c.options.HistoryRuns)
	if err != nil {
		return Detail{}, err
	}
	detail.Runs = runsOf(page(history.events, 0, recentRuns))
	if i := slices.IndexFunc(history.events, func(e event) bool { return e.Status == state.Failed || e.Status == state.Lost }); i >= 0 {
		detail.LastFailure = new(history.events[i].run())
	}
	full, err := c.whyPoolIsFull(ctx, s)
	if err != nil {
		return Detail{}, err
	}
	why := append(s.why(), full, whyDropped(detail.Runs))
	detail.Why = slices.DeleteFunc(why, func(sentence string) bool { return sentence == "" })
	if history.damage != nil {
		detail.Warnings = append(detail.Warnings, "some of its history is left out: "+history.damage.Error())
	}
	return detail, nil
}

func (s *subject) detail() Detail {
	detail := Detail{
		Job: s.line(), Now: s.now.Time(), Queued: len(s.record.Pending), Backfill: s.backfillProgress(),
		Warnings: []string{}, Next: []time.Time{}, Replicas: []string{},
	}
	if s.def.damage == nil {
		definition := s.def.job.Job()
		detail.Definition = &definition
		detail.Warnings = append(detail.Warnings, s.def.job.Timetable.Warnings(s.now.Time())...)
	}
	for next := s.next(); next != 0 && len(detail.Next) < nextTimes; next = s.firingAfter(next) {
		detail.Next = append(detail.Next, next.Time())
	}
	for _, member := range s.able {
		detail.Replicas = append(detail.Replicas, member.ID)
	}
	return detail
}

func (c *Client) whyPoolIsFull(ctx context.Context, s *subject) (string, error) {
	name := s.def.job.Pool
	pool, known := s.def.table.pools[name]
	if !known || len(s.running()) > 0 {
		return "", nil
	}
	entries, err := c.store.List(ctx, c.store.Slots)
	if err != nil {
		return "", storeError(err)
	}
	var holders []string
	for slot, entry := range entries {
		if slots.PoolOf(slot) == name && entry.Holder != "" {
			holders = append(holders, ownerOf(entry.Holder))
		}
	}
	if len(holders) < pool.Limit {
		return "", nil
	}
	slices.Sort(holders)
	return fmt.Sprintf("Its pool %q is full (limit %d), with runs on %s; a firing waits for a slot.",
		name, pool.Limit, strings.Join(slices.Compact(holders), ", ")), nil
}
