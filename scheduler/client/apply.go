package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// applyBatch keeps one call to the store short, so that claims do not wait behind it.
	applyBatch = 500
	// maxListed is how many mistakes, or warnings, are spelt out.
	maxListed = 20
)

// Apply implements [Operator]. Applying the same jobs again changes nothing, so
// after an ErrUnavailable, when some may have been written, apply them all again.
func (c *Client) Apply(ctx context.Context, jobs ...spec.Job) (Applied, error) {
	return c.apply(ctx, jobs, false)
}

// Diff implements [Operator].
func (c *Client) Diff(ctx context.Context, jobs ...spec.Job) (Applied, error) {
	return c.apply(ctx, jobs, true)
}

func (c *Client) apply(ctx context.Context, jobs []spec.Job, dryRun bool) (Applied, error) {
	if len(jobs) > MaxApply {
		return Applied{}, ErrInvalid.Errorf("%d jobs are too many; apply at most %d at once", len(jobs), MaxApply)
	}
	by, err := c.by(ctx)
	if err != nil {
		return Applied{}, err
	}
	names := make([]string, len(jobs))
	for i := range jobs {
		names[i] = jobs[i].Name
	}
	k, err := c.look(ctx, names...)
	if err != nil {
		return Applied{}, err
	}
	a := applier{client: c, cluster: k, by: by, dryRun: dryRun}
	edits, err := a.prepare(ctx, jobs)
	if err != nil {
		return Applied{}, err
	}
	if !dryRun {
		for batch := range slices.Chunk(edits, applyBatch) {
			if err := a.write(ctx, batch); err != nil {
				return Applied{}, err
			}
		}
	}
	applied := Applied{DryRun: dryRun, Changes: make([]Change, len(edits)), Warnings: a.warnings(edits)}
	for i, e := range edits {
		applied.Changes[i] = e.Change
	}
	return applied, nil
}

// prepare checks every job, and compares it with what is stored.
func (a *applier) prepare(ctx context.Context, jobs []spec.Job) ([]*edit, error) {
	var mistakes []error
	var edits []*edit
	named := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		e, err := a.check(job)
		switch {
		case err != nil:
			mistakes = append(mistakes, err)
		case named[job.Name]:
			mistakes = append(mistakes, ErrInvalid.Errorf("job %q is given twice; give each job its own name", job.Name))
		default:
			edits, named[job.Name] = append(edits, e), true
		}
		if len(mistakes) > maxListed {
			return nil, refusal(mistakes)
		}
	}
	for batch := range slices.Chunk(edits, applyBatch) {
		entries, err := a.read(ctx, batch)
		if err != nil {
			return nil, err
		}
		for i, e := range batch {
			if err := a.compare(e, entries[i]); err != nil {
				mistakes = append(mistakes, err)
			}
		}
	}
	return edits, refusal(mistakes)
}

// refusal puts mistakes one to a line, under the first one's code.
func refusal(mistakes []error) error {
	if len(mistakes) == 0 {
		return nil
	}
	if len(mistakes) > maxListed {
		mistakes = append(mistakes[:maxListed], errors.New("and more"))
	}
	first, _ := errors.AsType[*Error](mistakes[0])
	return first.Code.Errorf("%w", errors.Join(mistakes...))
}

func (a *applier) read(ctx context.Context, edits []*edit) ([]driver.Entry, error) {
	names := make([]string, len(edits))
	for i, e := range edits {
		names[i] = e.Job
	}
	entries, err := a.client.store.Get(ctx, a.client.store.Dynamic, names...)
	return entries, storeError(err)
}

// write stores the edits that change anything. One that another writer got
// ahead of is compared with what that wrote, and tried again.
func (a *applier) write(ctx context.Context, edits []*edit) error {
	edits = slices.DeleteFunc(slices.Clone(edits), (*edit).idle)
	for len(edits) > 0 {
		ops := make([]driver.Op, len(edits))
		for i, e := range edits {
			ops[i] = e.op
		}
		results, err := a.client.writeDefinitions(ctx, ops...)
		if err != nil {
			return err
		}
		var again []*edit
		for i, e := range edits {
			if results[i].Answer == driver.Applied {
				continue
			}
			if err := a.compare(e, results[i].Entry); err != nil {
				return err
			}
			if !e.idle() {
				again = append(again, e)
			}
		}
		edits = again
	}
	return nil
}

// writeDefinitions announces even those whose fate is not known.
func (c *Client) writeDefinitions(ctx context.Context, ops ...driver.Op) ([]driver.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, storeError(err)
	}
	writing, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	results, err := c.store.Settle(writing, ops...)

	names := make([]string, len(ops))
	for i, op := range ops {
		names[i] = op.Key.Name
	}
	announcing, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if failed := c.store.AnnounceDynamic(announcing, names); failed != nil && err == nil {
		return nil, ErrUnavailable.Errorf("the store stopped answering after a write, which the replicas may take some minutes to notice: %w", failed)
	}
	return results, storeError(err)
}

func (a *applier) warnings(edits []*edit) []string {
	warnings := []string{}
	if k := a.cluster; k.alive == 0 {
		return append(warnings, fmt.Sprintf("no replica is alive in namespace %q, so nothing runs yet, and handlers could not be checked", k.namespace))
	}
	for _, e := range edits {
		if len(warnings) == maxListed {
			return append(warnings, "and perhaps more")
		}
		if len(a.cluster.view.Able(e.full, true)) == 0 {
			warnings = append(warnings, fmt.Sprintf("no replica can run job %q: %s", e.Job, a.cluster.lack(&definition{source: SourceDynamic, job: e.full})))
		}
	}
	return warnings
}

// Delete implements [Operator].
func (c *Client) Delete(ctx context.Context, job string) (Ack, error) {
	by, err := c.by(ctx)
	if err != nil {
		return Ack{}, err
	}
	s, err := c.examine(ctx, job)
	if err != nil {
		return Ack{}, err
	}
	entry, err := c.get(ctx, c.store.Dynamic, job)
	if err != nil {
		return Ack{}, err
	}
	if s.def.source == SourceFile && dynamicDefinition(job, entry, nil) == nil {
		return Ack{}, ErrConflict.Errorf("job %q is from the file; remove it there, or pause it", job)
	}
	if err := c.bury(ctx, job, entry, state.Definition{Updated: s.cluster.now(), By: by}); err != nil {
		return Ack{}, err
	}
	if s.def.source == SourceFile {
		return ack(job, "Deleted the dynamic job %q. The file's job of that name stays."), nil
	}
	return ack(job, "Deleted %q."), nil
}

// bury replaces a definition with the mark that it was deleted.
func (c *Client) bury(ctx context.Context, job string, entry driver.Entry, mark state.Definition) error {
	stored, _ := mark.Encode() // a time and a string
	for {
		if old, err := decodeDefinition(job, entry); err != nil || old.Deleted() {
			return err
		}
		results, err := c.writeDefinitions(ctx, state.Swap(c.store.DynamicKey(job), entry.Version, stored))
		if err != nil || results[0].Answer == driver.Applied {
			return err
		}
		entry = results[0].Entry
	}
}
