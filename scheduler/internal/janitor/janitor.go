// Package janitor closes the histories of jobs that are gone, and removes from
// the store what nobody needs any more. It changes nothing that it cannot read,
// and nothing that changed since it read it.
package janitor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// keepOneOff is how long a finished one-off job stays in sight.
	keepOneOff = 24 * time.Hour
	// keepUnused is how long a table that nobody has, and a deleted job's history, stay.
	keepUnused = time.Hour
	// keepOverdue is how long the firings of a job that no replica has can still
	// start. Its replicas may only be down, which looks the same as its removal.
	keepOverdue = 24 * time.Hour
	// keepAbsent is how long the record of a job that no replica has stays, and
	// the mark that a dynamic job was deleted.
	keepAbsent = 7 * 24 * time.Hour

	firstSweep, sweepEvery = time.Minute, time.Hour
)

// Options say whose Janitor it is.
type Options struct {
	Store    *state.Store
	Clock    *roster.Clock
	Instance string
	// HistoryRuns is how many lines each lane of a history keeps.
	HistoryRuns int
	Log         zerolog.Logger
}

// A Janitor does one replica's housework. It is safe for concurrent use.
type Janitor struct {
	Options
	noticed chan struct{}

	mu      sync.Mutex
	removed map[string]state.Time
}

// New returns a Janitor, which does nothing by itself.
func New(options Options) *Janitor {
	return &Janitor{Options: options, noticed: make(chan struct{}, 1), removed: map[string]state.Time{}}
}

// Run sweeps from time to time, if this replica leads, until ctx ends.
func (j *Janitor) Run(ctx context.Context) {
	for wait := firstSweep; ; wait = sweepEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if err := j.Sweep(ctx, state.TimeOf(j.Clock.Now())); err != nil && ctx.Err() == nil {
			j.Log.Warn().Err(err).Msg("old data could not be removed from the store; trying again in an hour")
		}
	}
}

type sweep struct {
	Options
	now   state.Time
	epoch time.Time
	board state.Board
	// listers are, by job, the replicas whose tables have it.
	listers          map[string][]*state.Member
	records, dynamic map[string]driver.Entry

	ops     []driver.Op
	notes   map[driver.Key][]plan.Note
	deleted []string
}

// begin notes the epoch before anything is read, so that it vouches for all that is.
func (j *Janitor) begin(ctx context.Context, now state.Time) (*sweep, error) {
	status, err := j.Store.Status(ctx)
	return &sweep{Options: j.Options, now: now, epoch: status.Epoch, notes: map[driver.Key][]plan.Note{}}, err
}

// Sweep does one round, if the replica leads.
func (j *Janitor) Sweep(ctx context.Context, now state.Time) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	board, err := j.Store.ReadBoard(ctx)
	if err != nil || !roster.Leads(board.Members, j.Instance) {
		return err
	}
	s, err := j.begin(ctx, now)
	if err != nil {
		return err
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	if s.ops, err = j.Store.UnusedTables(ctx, s.board.Members, now.Add(-keepUnused)); err != nil {
		return err
	}
	for name, entry := range s.dynamic {
		s.sweepDefinition(name, entry)
	}
	for name, entry := range s.records {
		if len(s.listers[name]) == 0 && entry.Holder == "" {
			s.sweepRecord(name, entry)
		}
	}
	if err := s.apply(ctx); err != nil {
		return err
	}
	return j.Store.AnnounceDynamic(ctx, s.deleted)
}

// read takes the records first: one whose job is added meanwhile then has its table or its definition.
func (s *sweep) read(ctx context.Context) (err error) {
	if s.records, err = s.Store.List(ctx, s.Store.Jobs); err != nil {
		return err
	}
	if s.dynamic, err = s.Store.List(ctx, s.Store.Dynamic); err != nil {
		return err
	}
	return s.readTables(ctx)
}

func (s *sweep) readTables(ctx context.Context) (err error) {
	if s.board, err = s.Store.ReadBoard(ctx); err != nil {
		return err
	}
	if len(s.board.Unreadable) > 0 { // it may be a replica, with jobs
		return s.board.Unreadable[0]
	}
	s.listers = map[string][]*state.Member{}
	tables := map[string]state.Table{}
	for i, member := range s.board.Members {
		table, read := tables[member.Table.ID]
		if !read {
			if table, err = s.Store.ReadTable(ctx, member.Table); err != nil {
				return fmt.Errorf("replica %s: %w", member.ID, err)
			}
			tables[member.Table.ID] = table
		}
		for _, job := range table.Jobs {
			s.listers[job.Name] = append(s.listers[job.Name], &s.board.Members[i])
		}
	}
	return nil
}

func (s *sweep) olderThan(age time.Duration, at state.Time) bool { return at < s.now.Add(-age) }

func (s *sweep) sweepDefinition(name string, entry driver.Entry) {
	definition, err := state.DecodeDefinition(entry.Record)
	switch key := s.Store.DynamicKey(name); {
	case err != nil:
	case definition.Deleted() && s.olderThan(keepAbsent, definition.Updated):
		s.ops = append(s.ops, state.Swap(key, entry.Version, nil))
	case !definition.Deleted() && s.olderThan(keepOneOff, definition.Updated) && s.finished(name, definition):
		tombstone, _ := (&state.Definition{Updated: s.now}).Encode() // a time alone
		s.ops, s.deleted = append(s.ops, state.Swap(key, entry.Version, tombstone)), append(s.deleted, name)
	}
}

// finished reports whether a job is a one-off that has long had its last outcome.
func (s *sweep) finished(name string, definition state.Definition) bool {
	record, err := state.DecodeRecord(s.records[name].Record)
	if err != nil || record.Watermark == 0 || len(record.Active)+len(record.Pending) > 0 ||
		!s.olderThan(keepOneOff, max(record.Logged[state.Routine], record.Logged[state.Trouble])) {
		return false
	}
	var job spec.Job
	if job.UnmarshalJSON(definition.Job) != nil {
		return false
	}
	job.Exclude, job.Pool = nil, "" // they name parts of a table, and add no firings
	compiled, err := spec.Table{Jobs: []spec.Job{job}}.Compile()
	return err == nil && compiled[0].Timetable.OneOff() && compiled[0].Timetable.Next(record.Watermark.Time()).IsZero()
}

// sweepRecord deals with the record of a job that is in no table.
func (s *sweep) sweepRecord(name string, entry driver.Entry) {
	record, err := state.DecodeRecord(entry.Record)
	definition, bad := state.DecodeDefinition(s.dynamic[name].Record)
	_, wasDynamic := s.dynamic[name]
	switch key := s.Store.JobKey(name); {
	case err != nil || bad != nil || !definition.Deleted():
	case wasDynamic && record.Changed <= definition.Updated && s.olderThan(keepUnused, definition.Updated),
		record.Orphaned != 0 && s.olderThan(keepAbsent, record.Orphaned):
		s.ops = append(s.ops, state.Swap(key, entry.Version, nil))
	case record.Orphaned == 0:
		record.Orphaned = s.now
		s.ops = append(s.ops, state.Swap(key, entry.Version, record.Encode()))
	case s.olderThan(keepOverdue, record.Orphaned):
		s.close(name, entry, record, plan.Removal{At: record.Orphaned, Reason: reasonAbsent})
	}
}
