package client

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// An applier is one call of Apply or Diff.
type applier struct {
	client  *Client
	cluster *cluster
	by      string
	dryRun  bool
}

// An edit is one job on its way into the store.
type edit struct {
	Change
	text json.RawMessage
	// Jobs are compared alone, since the stored one may name a calendar that is
	// gone. full has its calendars, if there is a table to take them from.
	alone, full *spec.Compiled
	op          driver.Op
}

func (e *edit) idle() bool { return e.Action == Unchanged }

// check finds the mistakes that do not depend on what is stored.
func (a *applier) check(job spec.Job) (*edit, error) {
	k := a.cluster
	e := &edit{Change: Change{Job: job.Name}}
	var err error
	if e.alone, err = k.newest.compileAlone(job); err != nil {
		return nil, ErrInvalid.Errorf("%w", err)
	}
	if e.full = e.alone; job.Pool != "" || len(job.Exclude) > 0 {
		if full, err := k.newest.compiler.Compile(job); err == nil {
			e.full = full
		} else if k.alive > 0 {
			return nil, ErrInvalid.Errorf("%w", err)
		}
	}
	if k.inFile(job.Name) {
		return nil, ErrConflict.Errorf("job %q is from the file; change it there, or give the dynamic job another name", job.Name)
	}
	if e.text, err = job.MarshalJSON(); err != nil {
		return nil, ErrInvalid.Errorf("%w", err)
	}
	if handlers := a.client.options.Handlers; handlers != nil && handlers.Has(job.Handler) {
		if err := handlers.Check(job.Handler, e.alone.Args); err != nil {
			return nil, ErrInvalid.Errorf("job %q: %w", job.Name, err)
		}
	}
	return e, nil
}

func decodeDefinition(job string, entry driver.Entry) (state.Definition, error) {
	definition, err := state.DecodeDefinition(entry.Record)
	if err != nil {
		return definition, ErrDamaged.Errorf("the stored definition of job %q is left as it is: %w", job, err)
	}
	return definition, nil
}

// compare decides what to do about a stored entry.
func (a *applier) compare(e *edit, entry driver.Entry) error {
	stored, err := decodeDefinition(e.Job, entry)
	if err != nil {
		return err
	}
	e.Action, e.Diff = Unchanged, nil
	if bytes.Equal(stored.Job, e.text) {
		return nil
	}
	old, err := a.compileStored(e.Job, stored)
	if err != nil {
		return err
	}
	sameTiming := old != nil && old.Timing == e.alone.Timing && slices.Equal(old.Exclude, e.alone.Exclude)
	if sameTiming && old.Fingerprint == e.alone.Fingerprint && old.Pool == e.alone.Pool {
		return nil
	}
	if e.Action = Updated; old == nil {
		e.Action = Created
	}
	if old != nil || a.dryRun {
		e.Diff = diff(stored.Job, e.text)
	}

	now := a.cluster.now()
	since, err := a.admit(e.full, now)
	if err != nil {
		return err
	}
	if sameTiming {
		since = stored.Since
	}
	record, _ := (&state.Definition{Job: e.text, Since: since, Updated: now, By: a.by}).Encode() // the text is JSON
	e.op = state.Swap(a.client.store.DynamicKey(e.Job), entry.Version, record)
	return nil
}

// compileStored returns nil for a deleted job.
func (a *applier) compileStored(name string, stored state.Definition) (old *spec.Compiled, err error) {
	if stored.Deleted() {
		return nil, nil
	}
	var job spec.Job
	if err = job.UnmarshalJSON(stored.Job); err == nil {
		old, err = a.cluster.newest.compileAlone(job)
	}
	if err != nil {
		return nil, ErrDamaged.Errorf("the stored definition of job %q is left as it is, for a newer solocron may have written it: %w", name, err)
	}
	return old, nil
}

// admit refuses a job that could never run, and returns when a new timing counts from.
func (a *applier) admit(job *spec.Compiled, now state.Time) (since state.Time, err error) {
	if alive := a.cluster.board.Members[:a.cluster.alive]; len(alive) > 0 && !allows(alive, job.Handler) {
		return 0, ErrInvalid.Errorf("job %q: %s", job.Name, handlerLack(alive, job.Handler))
	}
	since = now
	if job.Timetable.OneOff() { // "run it now" is in the past by the time that it gets here
		if first := state.TimeOf(job.Timetable.Next(now.Add(-job.MisfireAfter).Time())); first != 0 {
			since = min(now, first-1)
		}
	}
	switch {
	case job.Timetable.Manual() || !job.Timetable.Next(since.Time()).IsZero():
		return since, nil
	case job.Timetable.OneOff():
		return 0, ErrInvalid.Errorf("job %q would never fire: %q is excluded, or past by more than misfire_after (%v); give a later time",
			job.Name, job.Schedule.String(), job.MisfireAfter)
	}
	return 0, ErrInvalid.Errorf("job %q would never fire: %q has no firing after %s; check its end and its years", job.Name, job.Schedule.String(), stamp(now))
}

// diff compares two jobs key by key. Either may be empty.
func diff(before, after json.RawMessage) (changes []KeyChange) {
	old, next := keysOf(before), keysOf(after)
	all := maps.Clone(old)
	maps.Copy(all, next)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if key != "name" && old[key] != next[key] {
			changes = append(changes, KeyChange{key, old[key], next[key]})
		}
	}
	return changes
}

// keysOf writes each value as people do: in order of key, and without \u003c for <.
func keysOf(job json.RawMessage) map[string]string {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(job))
	decoder.UseNumber()
	_ = decoder.Decode(&values) // it has been read before, or is empty
	texts := map[string]string{}
	for key, value := range values {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // it came from JSON
		texts[key] = string(bytes.TrimSpace(text.Bytes()))
	}
	return texts
}
