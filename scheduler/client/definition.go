package client

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// A definition is a job that is compiled when it is first needed, so that a
// question about one job does not pay for the others.
type definition struct {
	name   string
	source Source
	// table has the calendars and pools.
	table *rules
	text  json.RawMessage
	given *spec.Job // in place of text
	// fingerprint and timing are a published job's. The first covers args that are not here.
	fingerprint uint64
	timing      string
	// since and version are a dynamic job's.
	since   state.Time
	version driver.Version

	once sync.Once
	// job is set even with damage, to a job that never fires.
	job     *spec.Compiled
	english string
	damage  error
	// misfit is why the job does not compile with its table, such as a calendar that is gone.
	misfit error
}

func (d *definition) compile() *definition {
	d.once.Do(func() {
		var job spec.Job
		if d.given != nil {
			job = *d.given
		} else if d.damage == nil {
			d.damage = job.UnmarshalJSON(d.text)
		}
		if d.damage == nil {
			if d.job, d.misfit = d.table.compiler.Compile(job); d.misfit != nil {
				d.job, d.damage = d.table.compileAlone(job)
			}
		}
		if d.damage != nil {
			d.job = &spec.Compiled{Name: d.name, Times: &spec.Times{Timetable: never}, Policy: &spec.Policy{}}
			return
		}
		d.english, d.text = d.job.Timetable.Describe(), nil
		if d.fingerprint != 0 {
			d.job.Fingerprint = d.fingerprint
		}
	})
	return d
}

var never, _ = spec.ParseTiming("@manual")

// compileAlone compiles a job without looking up its calendars and its pool.
func (t *rules) compileAlone(job spec.Job) (*spec.Compiled, error) {
	exclude, pool := job.Exclude, job.Pool
	job.Exclude, job.Pool = nil, ""
	compiled, err := t.compiler.Compile(job)
	if err != nil || len(exclude) == 0 && pool == "" {
		return compiled, err
	}
	compiled.Times, compiled.Policy = new(*compiled.Times), new(*compiled.Policy) // the others' stay as they are
	compiled.Exclude, compiled.Pool = slices.Sorted(slices.Values(exclude)), pool
	return compiled, nil
}

// dynamicDefinition returns nil for a job that was deleted, or never was.
func dynamicDefinition(name string, entry driver.Entry, t *rules) *definition {
	stored, err := state.DecodeDefinition(entry.Record)
	if err == nil && stored.Deleted() {
		return nil
	}
	return &definition{name: name, source: SourceDynamic, table: t, text: stored.Job, since: stored.Since, version: entry.Version, damage: err}
}

// refollowEvery is how soon a list shows a dynamic job whose announcement was lost.
const refollowEvery = time.Minute

// dynamicJobs follows all the dynamic jobs, for lists.
type dynamicJobs struct {
	// turn is a mutex that a caller can stop waiting for.
	turn     chan struct{}
	follower *state.Follower
	began    time.Time
	epoch    time.Time
	table    *rules
	// jobs is replaced, never changed.
	jobs map[string]*definition
}

func (d *dynamicJobs) all(ctx context.Context, store *state.Store, at *cluster) (map[string]*definition, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, storeError(ctx.Err())
	}
	// A Follower remembers what the store has lost, and an operator must see what is there.
	follower := d.follower
	if time.Since(d.began) > refollowEvery || !d.epoch.Equal(at.status.Epoch) || at.status.Healing {
		follower = store.Follow()
	}
	changed, err := follower.Update(ctx, at.board.Feed)
	if err != nil {
		return nil, storeError(err)
	}
	if follower != d.follower {
		d.follower, d.began, d.epoch, d.table = follower, time.Now(), at.status.Epoch, nil
		if at.status.Healing {
			d.began = time.Time{} // what is restored is not announced
		}
	}
	if len(changed) > 0 || d.table != at.newest {
		d.table = at.newest
		d.redefine()
	}
	return d.jobs, nil
}

func (d *dynamicJobs) redefine() {
	jobs := make(map[string]*definition, len(d.jobs))
	for name, entry := range d.follower.Entries {
		if jobs[name] = d.jobs[name]; jobs[name] == nil || jobs[name].version != entry.Version || jobs[name].table != d.table {
			jobs[name] = dynamicDefinition(name, entry, d.table)
		}
	}
	maps.DeleteFunc(jobs, func(_ string, job *definition) bool { return job == nil })
	d.jobs = jobs
}
