package client

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// readers is how many logs are read at once, which leaves connections for a replica in the same process.
	readers = 8
	// maxFruitless is how many logs with no match a search reads before it stops guessing.
	maxFruitless = 500
	// firstDepth is how much of a log is read to learn whether more of it is needed.
	firstDepth = 4
)

// Runs implements [Operator]. A job shows at most history.runs entries that
// succeeded or were skipped, and as many of the others.
func (c *Client) Runs(ctx context.Context, query RunQuery) (RunPage, error) {
	if err := cmp.Or(checkChoice("status", query.Status, Statuses()...), checkPage(query.Offset, query.Limit)); err != nil {
		return RunPage{}, err
	}
	query.Limit = cmp.Or(query.Limit, DefaultRuns)
	const most = math.MaxInt32 / 4 // so that the sum cannot overflow
	s := search{client: c, RunQuery: query, want: min(query.Offset, most) + min(query.Limit, most) + 1}
	find := s.allJobs
	if query.Job != "" {
		find = s.oneJob
	}
	if err := find(ctx); err != nil {
		return RunPage{}, err
	}
	return RunPage{Runs: runsOf(page(s.found, query.Offset, query.Limit)), More: len(s.found) >= s.want, Partial: s.partial}, nil
}

// A search finds the newest events that match a query.
type search struct {
	client *Client
	RunQuery
	want int

	// found is in order, and no longer than want.
	found     []event
	fruitless int
	partial   bool
}

func (s *search) matching(events []event) []event {
	return slices.DeleteFunc(events, func(e event) bool {
		return s.Status != "" && e.Status.String() != string(s.Status) || s.Replica != "" && e.Replica != s.Replica
	})
}

func (s *search) add(events []event) {
	s.found = page(merge(append(s.found, events...)), 0, s.want)
}

// depth is the most of one lane that can be needed.
func (s *search) depth() int {
	if s.Status != "" || s.Replica != "" {
		return s.client.options.HistoryRuns
	}
	return min(s.client.options.HistoryRuns, s.want)
}

func (s *search) oneJob(ctx context.Context) error {
	record, err := s.client.recordOf(ctx, s.Job)
	if err != nil {
		return err
	}
	history, err := s.client.history(ctx, s.Job, record, s.depth())
	s.add(s.matching(history.events))
	return err
}

// A lead is a lane of a job's log that may have matches, none newer than newest.
type lead struct {
	job    string
	lane   driver.Lane
	newest state.Time
	// sure is set if the job's recent results have one.
	sure bool
}

// allJobs reads the logs that were written last, until the rest are too old to matter.
func (s *search) allJobs(ctx context.Context) error {
	entries, err := s.client.store.List(ctx, s.client.store.Jobs)
	if err != nil {
		return storeError(err)
	}
	var open []event
	leads := make([]lead, 0, len(entries))
	for job, entry := range entries {
		record := decode(entry)
		open, leads = append(open, s.matching(record.openEvents(job))...), s.appendLeads(leads, job, &record.record)
	}
	s.add(open)
	order.By(leads, func(a, b lead) int { return cmp.Or(cmp.Compare(b.newest, a.newest), strings.Compare(a.job, b.job)) })

	// Waves grow with what has been found, so that sorting it again and again costs little.
	for size := readers; len(leads) > 0 && s.needs(leads[0].newest, leads[0].job); size = max(min(2*size, 128), len(s.found)/s.depth()) {
		wave := page(leads, 0, size)
		if leads = leads[len(wave):]; s.fruitless >= maxFruitless {
			wave = slices.DeleteFunc(wave, func(l lead) bool {
				s.partial = s.partial || !l.sure
				return !l.sure
			})
		}
		if err := s.follow(ctx, wave); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) appendLeads(leads []lead, job string, record *state.Record) []lead {
	for lane, newest := range record.Logged {
		l := lead{job: job, lane: driver.Lane(lane), newest: newest, sure: s.Replica == ""}
		if newest == 0 {
			continue
		}
		if s.Status != "" {
			status := state.Status(slices.Index(Statuses(), s.Status))
			recent := slices.Contains(record.Recent.Statuses(), status)
			if status == state.Running || status.Lane() != l.lane || !recent && !record.Recent.Full() {
				continue
			}
			l.sure = l.sure && recent
		}
		leads = append(leads, l)
	}
	return leads
}

// needs reports whether a job's event of that time could be among those wanted.
func (s *search) needs(at state.Time, job string) bool {
	if len(s.found) < s.want {
		return true
	}
	last := &s.found[len(s.found)-1]
	return at > last.key() || at == last.key() && job <= last.job
}

func (s *search) follow(ctx context.Context, wave []lead) error {
	matches := make([][]event, len(wave))
	err := inParallel(ctx, len(wave), func(ctx context.Context, i int) error {
		l := wave[i]
		for depth := min(firstDepth, s.depth()); ; depth = min(8*depth, s.depth()) {
			if len(s.found) < s.want {
				depth = s.depth()
			}
			read, err := s.client.readLane(ctx, l.job, l.lane, depth)
			short := len(read.events) < depth
			if err != nil || depth == s.depth() || short && read.damage == nil || !short && !s.needs(read.events[depth-1].At, l.job) {
				matches[i] = s.matching(read.events)
				return err
			}
		}
	})
	for _, events := range matches {
		if len(events) == 0 {
			s.fruitless++
		}
	}
	s.add(slices.Concat(matches...))
	return err
}

func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
