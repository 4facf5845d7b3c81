package client

import (
	"context"
	"slices"
	"sync"

	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

// rules are a table's calendars and pools.
type rules struct {
	pools    map[string]spec.Pool
	compiler *spec.Compiler
}

func newRules(calendars map[string]schedule.CalendarSpec, pools map[string]spec.Pool) *rules {
	compiler, _ := spec.NewCompiler(calendars, pools) // it works regardless, and the jobs at fault say so
	return &rules{pools, compiler}
}

// A table is the caller's own table, or as much of a published one as a question needs.
type table struct {
	*rules
	jobs  map[string]*definition
	index roster.Index
}

func localTable(source spec.Table) *table {
	t := &table{rules: newRules(source.Calendars, source.Pools), jobs: make(map[string]*definition, len(source.Jobs))}
	for _, job := range source.Jobs {
		job.Args = nil
		t.jobs[job.Name] = &definition{name: job.Name, source: SourceFile, table: t.rules, given: &job}
	}
	return t
}

// A publication is what has been read of a published table, which never changes.
type publication struct {
	ref   state.TableRef
	head  state.Table
	rules *rules

	mu     sync.Mutex
	chunks map[int][]*definition
	whole  *table
}

func readPublication(ctx context.Context, store *state.Store, ref state.TableRef) (*publication, error) {
	head, err := store.ReadTableHead(ctx, ref)
	if err != nil {
		return nil, err
	}
	chunks := map[int][]*definition{0: {}} // the head, which has no jobs
	return &publication{ref: ref, head: head, rules: newRules(head.Calendars, head.Pools), chunks: chunks}, nil
}

func (p *publication) define(listings []state.Listing) []*definition {
	jobs := make([]*definition, len(listings))
	for i, l := range listings {
		jobs[i] = &definition{name: l.Name, source: SourceFile, table: p.rules, text: l.Job, fingerprint: l.Fingerprint, timing: l.Timing}
	}
	return jobs
}

// table returns a table that has each of the named jobs that this one has. No
// names stand for all.
func (p *publication) table(ctx context.Context, store *state.Store, names []string) (*table, error) {
	p.mu.Lock()
	whole := p.whole
	p.mu.Unlock()
	if whole != nil {
		return whole, nil
	}
	needed := p.head.ChunksWith(p.ref, names)
	jobs, err := p.read(ctx, store, needed)
	if err != nil {
		return nil, err
	}
	t := &table{p.rules, make(map[string]*definition, len(jobs)), make(roster.Index, len(jobs))}
	for _, job := range jobs {
		t.jobs[job.name] = job
		t.index.Add(job.name, job.fingerprint, job.timing)
	}
	if len(needed) == p.ref.Chunks {
		p.mu.Lock()
		p.whole = t
		p.mu.Unlock()
	}
	return t, nil
}

// read returns the jobs in some chunks, and asks the store for those that are new.
func (p *publication) read(ctx context.Context, store *state.Store, chunks []int) (jobs []*definition, err error) {
	p.mu.Lock()
	missing := slices.DeleteFunc(slices.Clone(chunks), func(chunk int) bool { return p.chunks[chunk] != nil })
	p.mu.Unlock()
	read, err := store.ReadChunks(ctx, p.ref, missing)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, chunk := range missing {
		p.chunks[chunk] = p.define(read[i].Jobs)
	}
	for _, chunk := range chunks {
		jobs = append(jobs, p.chunks[chunk]...)
	}
	return jobs, nil
}
