// Package janitor removes from the store what nobody needs any more. It removes
// nothing that it cannot read, and nothing that changed since it read it.
package janitor

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// keepOneOff is how long a finished one-off job stays in sight.
	keepOneOff = 24 * time.Hour
	// keepUnused is how long a table that nobody has, and a deleted job's history, stay.
	keepUnused = time.Hour
	// keepAbsent is how long the record of a job that no replica has stays, and
	// the mark that a dynamic job was deleted.
	keepAbsent = 7 * 24 * time.Hour

	firstSweep, sweepEvery = time.Minute, time.Hour
)

// Run sweeps from time to time, if this replica leads, until ctx ends.
func Run(ctx context.Context, store *state.Store, clock *roster.Clock, instance string, log zerolog.Logger) {
	for wait := firstSweep; ; wait = sweepEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if err := Sweep(ctx, store, instance, state.TimeOf(clock.Now())); err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("old data could not be removed from the store; trying again in an hour")
		}
	}
}

type sweep struct {
	store *state.Store
	now   state.Time
	// listed are the jobs in any replica's table.
	listed           map[string]bool
	records, dynamic map[string]driver.Entry
	ops              []driver.Op
	deleted          []string
}

// Sweep does one round, if the replica with that instance leads.
func Sweep(ctx context.Context, store *state.Store, instance string, now state.Time) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	board, err := store.ReadBoard(ctx)
	if err != nil || !roster.Leads(board.Members, instance) {
		return err
	}
	if len(board.Unreadable) > 0 { // it may be a replica, with jobs
		return board.Unreadable[0]
	}
	s := sweep{store: store, now: now, listed: map[string]bool{}}
	if err := s.read(ctx, board.Members); err != nil {
		return err
	}
	if s.ops, err = store.UnusedTables(ctx, board.Members, now.Add(-keepUnused)); err != nil {
		return err
	}
	for name, entry := range s.dynamic {
		s.sweepDefinition(name, entry)
	}
	for name, entry := range s.records {
		if !s.listed[name] && entry.Holder == "" {
			s.sweepRecord(name, entry)
		}
	}
	if _, err := store.Try(ctx, s.ops...); err != nil {
		return err
	}
	return store.AnnounceDynamic(ctx, s.deleted)
}

func (s *sweep) read(ctx context.Context, members []state.Member) (err error) {
	read := map[string]bool{}
	for _, member := range members {
		if read[member.Table.ID] {
			continue
		}
		read[member.Table.ID] = true
		table, err := s.store.ReadTable(ctx, member.Table)
		if err != nil {
			return fmt.Errorf("replica %s: %w", member.ID, err)
		}
		for _, job := range table.Jobs {
			s.listed[job.Name] = true
		}
	}
	// Records first: one whose job is applied meanwhile then has its definition.
	if s.records, err = s.store.List(ctx, s.store.Jobs); err != nil {
		return err
	}
	s.dynamic, err = s.store.List(ctx, s.store.Dynamic)
	return err
}

func (s *sweep) olderThan(age time.Duration, at state.Time) bool { return at < s.now.Add(-age) }

func (s *sweep) sweepDefinition(name string, entry driver.Entry) {
	definition, err := state.DecodeDefinition(entry.Record)
	switch key := s.store.DynamicKey(name); {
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
	switch key := s.store.JobKey(name); {
	case err != nil || bad != nil || !definition.Deleted():
	case wasDynamic && record.Changed <= definition.Updated && s.olderThan(keepUnused, definition.Updated),
		record.Orphaned != 0 && s.olderThan(keepAbsent, record.Orphaned):
		s.ops = append(s.ops, state.Swap(key, entry.Version, nil))
	case record.Orphaned == 0:
		record.Orphaned = s.now
		s.ops = append(s.ops, state.Swap(key, entry.Version, record.Encode()))
	}
}
