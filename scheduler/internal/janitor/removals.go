package janitor

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// closeEvery is how soon after its removal a job is closed, and how often
	// that is tried while something is in the way.
	closeEvery = time.Second
	// peerGrace is how long a peer that seems to have the job may turn out to
	// have dropped it too, or to be dead.
	peerGrace = 6 * time.Second
)

const (
	reasonRemoved = "the job was removed before it could start"
	reasonDeleted = "the job was deleted before it could start"
	reasonAbsent  = "no replica has had the job for a day"
)

// Removed says that a job left this replica's table at a time. If it has left
// every other too, what it had yet to do goes into its history.
func (j *Janitor) Removed(job string, at state.Time) {
	j.mu.Lock()
	j.removed[job] = max(j.removed[job], at)
	j.mu.Unlock()
	select {
	case j.noticed <- struct{}{}:
	default:
	}
}

// Deleted is Removed for a dynamic job, whose stored definition has the time.
func (j *Janitor) Deleted(job string) { j.Removed(job, 0) }

// CloseRemoved deals with the jobs given to Removed and Deleted, until ctx ends.
// What it has not finished by then is left to the sweeps.
func (j *Janitor) CloseRemoved(ctx context.Context) {
	open := map[string]state.Time{}
	for {
		if len(open) == 0 {
			select {
			case <-ctx.Done():
				return
			case <-j.noticed:
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(closeEvery):
		}
		j.mu.Lock()
		for name, at := range j.removed {
			open[name] = max(open[name], at)
		}
		clear(j.removed)
		j.mu.Unlock()
		if err := j.closeSome(ctx, open); err != nil {
			j.Log.Debug().Err(err).Msg("removed jobs could not be closed; trying again")
		}
	}
}

// closeSome takes out of open the jobs that need nothing more from this replica.
func (j *Janitor) closeSome(ctx context.Context, open map[string]state.Time) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	s, err := j.begin(ctx, state.TimeOf(j.Clock.Now()))
	if err != nil {
		return err
	}
	// Records first, so that one whose job is back has its table or its definition.
	names := slices.Collect(maps.Keys(open))
	records, err := j.Store.Get(ctx, j.Store.Jobs, names...)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(records, func(entry driver.Entry) bool { return entry.Holder == "" }) {
		return nil
	}
	definitions, err := j.Store.Get(ctx, j.Store.Dynamic, names...)
	if err != nil {
		return err
	}
	if err := s.readTables(ctx); err != nil {
		return err
	}
	for i, name := range names {
		if !s.closeRemoved(name, open[name], records[i], definitions[i]) {
			delete(open, name)
		}
	}
	return s.apply(ctx)
}

// closeRemoved reports whether to look at the job again.
func (s *sweep) closeRemoved(name string, at state.Time, entry, dynamic driver.Entry) bool {
	record, err := state.DecodeRecord(entry.Record)
	definition, bad := state.DecodeDefinition(dynamic.Record)
	switch listers := s.listers[name]; {
	case err != nil || bad != nil || len(entry.Record) == 0 || !definition.Deleted():
		return false
	case len(listers) > 0:
		// A peer that goes on with the job will close it in its turn.
		goesOn := func(m *state.Member) bool { return m.Alive() && !m.Draining }
		return !s.olderThan(peerGrace, at) || !slices.ContainsFunc(listers, goesOn)
	case entry.Holder != "":
		return true
	case at > definition.Updated:
		return s.close(name, entry, record, plan.Removal{At: s.lastDrop(at), Reason: reasonRemoved})
	case record.Changed <= definition.Updated.Add(closeEvery): // or else it is a later job's, from a file
		return s.close(name, entry, record, plan.Removal{At: definition.Updated, Reason: reasonDeleted})
	}
	return false
}

// lastDrop returns when a job that this replica dropped at a time left the last
// table. A peer that reloaded soon after may have had it until then, and a record
// is closed only once.
func (s *sweep) lastDrop(at state.Time) state.Time {
	last := at
	for _, m := range s.board.Members {
		if m.Instance != s.Instance && m.Loaded <= at.Add(peerGrace+2*closeEvery) {
			last = max(last, m.Loaded)
		}
	}
	return last
}

// close reports whether the record needs a write.
func (s *sweep) close(name string, entry driver.Entry, record state.Record, removal plan.Removal) bool {
	// No replica restores the record of a job that was deleted, or that it never had.
	doubt := max(s.board.Doubt, state.TimeOf(s.epoch))
	decision := plan.Close(&plan.Input{Record: record, Token: entry.Version.Token, Now: s.now, Doubt: doubt}, removal)
	op := decision.Swap(s.Store.JobKey(name), entry.Version, s.HistoryRuns)
	if bytes.Equal(op.Record, entry.Record) {
		return false
	}
	op.Epoch = s.epoch
	s.ops, s.notes[op.Key] = append(s.ops, op), decision.Notes
	return true
}

// apply sends the sweep's writes, and logs the outcomes in those that are applied.
func (s *sweep) apply(ctx context.Context) error {
	results, err := s.Store.Try(ctx, s.ops...)
	for i, result := range results {
		if key := s.ops[i].Key; result.Answer == driver.Applied {
			for _, note := range s.notes[key] {
				s.Log.Warn().Str("job", key.Name).Str("run", note.ID(key.Name)).Stringer("status", note.Status).
					Int("count", note.Count).Str("reason", note.Reason).Msg(note.Status.String())
			}
		}
	}
	return err
}
