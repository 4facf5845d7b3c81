package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

// A definition is a job that is ready to run. It never changes.
type definition struct {
	*spec.Compiled
	handler jobs.Handler
	zone    *time.Location
	// since is set for a dynamic job: its firings count from then.
	since state.Time
}

func (d *definition) dynamic() bool { return d.since != 0 }

func define(job *spec.Compiled, handlers *jobs.Registry) (*definition, error) {
	zone, _ := schedule.LoadZone(job.Timezone) // compiling has checked it
	handler, err := handlers.Bind(job.Handler, job.Args)
	if err != nil {
		err = fmt.Errorf("job %q: %w", job.Name, err)
	}
	job.Args = nil // the handler has what it needs of them
	return &definition{Compiled: job, handler: handler, zone: zone}, err
}

func (d *definition) fits(minLease time.Duration) error {
	if d.Lease < minLease {
		return fmt.Errorf("job %q: lease %v is shorter than this store can time; use %v or more", d.Name, d.Lease, minLease)
	}
	return nil
}

// A table is a compiled spec.Table.
type table struct {
	jobs     map[string]*definition
	pools    map[string]spec.Pool
	compiler *spec.Compiler
	packed   state.PackedTable
	index    roster.Index
}

// compileTable keeps the last table's jobs that are unchanged. The new ones lie
// among the garbage of reading the file, whose pages they would keep in use.
func compileTable(source spec.Table, handlers *jobs.Registry, last map[string]*definition) (*table, error) {
	compiled, err := source.Compile()
	if err != nil {
		return nil, err
	}
	t := &table{jobs: make(map[string]*definition, len(compiled)), pools: source.Pools, index: make(roster.Index, len(compiled))}
	var mistakes []error
	for _, job := range compiled {
		def, err := define(job, handlers)
		if err != nil {
			mistakes = append(mistakes, err)
		}
		if old := last[job.Name]; old != nil && old.Fingerprint == job.Fingerprint {
			def.Compiled = old.Compiled
		}
		t.jobs[def.Name] = def
		t.index.Add(def.Name, def.Fingerprint, def.Timing)
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	if t.compiler, err = spec.NewCompiler(source.Calendars, source.Pools); err != nil {
		return nil, err
	}
	t.packed, err = state.PackTable(source, compiled)
	return t, err
}

func (t *table) fits(minLease time.Duration) error {
	for _, job := range t.jobs {
		if err := job.fits(minLease); err != nil {
			return err
		}
	}
	return nil
}

// useTable switches the replica to a table.
func (l *loop) useTable(t *table) {
	l.table, l.health.ReloadError = t, ""
	l.session.Wish(func(w *roster.Wishes) { w.Table, w.Index, w.LoadError = t.packed, t.index, "" })
	l.pruneDeparted()
	for name := range l.jobs {
		if t.jobs[name] == nil && l.dynamic[name] == nil {
			l.redefine(name)
		}
	}
	for name := range t.jobs {
		l.redefine(name)
	}
	for name := range l.dynamic { // their calendars and pools come from the table
		if j := l.jobs[name]; j == nil || j.removed || !j.def.dynamic() || len(j.def.Exclude) > 0 || j.def.Pool != "" {
			l.redefine(name)
		}
	}
}

// useDynamic takes in stored definitions that changed.
func (l *loop) useDynamic(changed map[string][]byte) {
	for name, stored := range changed {
		definition, err := state.DecodeDefinition(stored)
		if err != nil {
			l.log.Error().Str("job", name).Err(err).Msg("a dynamic job cannot be read, and will not run")
		}
		if l.dynamic[name] = &definition; err != nil || definition.Deleted() {
			delete(l.dynamic, name)
			l.janitor.Deleted(name)
		}
		l.redefine(name)
	}
}

// defineDynamic returns nil for a job that this replica does not run.
func (l *loop) defineDynamic(name string, stored *state.Definition) *definition {
	var job spec.Job
	err := job.UnmarshalJSON(stored.Job)
	if err == nil && (job.Name != name || !slices.Contains(l.DynamicHandlers, job.Handler)) {
		return nil
	}
	var compiled *spec.Compiled
	if err == nil {
		compiled, err = l.table.compiler.Compile(job)
	}
	if err != nil {
		l.log.Error().Str("job", name).Err(err).Msg("a dynamic job is not valid here, and will not run here")
		return nil
	}
	def, err := define(compiled, l.Handlers)
	if err != nil { // only a replica can tell, so the history says it
		def.handler = func(context.Context, *jobs.Run) error { return jobs.Permanent(err) }
	}
	def.since = max(stored.Since, 1)
	return def
}
