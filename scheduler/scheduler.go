package scheduler

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/spec"
)

// A Scheduler is one replica. Its methods are safe for concurrent use.
type Scheduler struct {
	loop      *loop
	ran       atomic.Bool
	reloading sync.Mutex
	loaded    map[string]*definition // by the last good Reload
}

// New checks the options and the table, and binds each job to its handler. It
// does not touch the store.
func New(options Options) (*Scheduler, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	table := options.Table
	options.Table = spec.Table{} // the compiled form is all that is kept
	s := &Scheduler{loop: newLoop(options)}
	if err := s.Reload(table); err != nil {
		return nil, err
	}
	return s, nil
}

// ID returns the replica's ID.
func (s *Scheduler) ID() string { return s.loop.ID }

// Run takes part in the cluster until ctx ends. It then drains: it starts
// nothing new, waits for its runs (for Options.Drain at most, then cancels
// them), records their outcomes, and returns nil. Handlers' contexts carry
// ctx's values but do not end with it.
//
// While the store cannot be reached Run logs why, starts nothing and keeps
// trying. It returns an error only for a store that is not safe to run on.
// A Scheduler runs once.
func (s *Scheduler) Run(ctx context.Context) error {
	if s.ran.Swap(true) {
		return errors.New("scheduler: Run was called twice; make another Scheduler")
	}
	l := s.loop
	l.base = context.WithoutCancel(ctx)
	defer l.hooks.start(l.log)()

	background, stop := context.WithCancel(l.base)
	defer l.closeGate()
	defer l.children.Wait()
	defer stop()
	l.background = background
	l.readInbox() // the table is there, and must be announced from the first poll
	updates := make(chan roster.Update)
	l.children.Go(func() { l.session.Run(background, updates) })
	l.children.Go(l.sendBatches)
	l.children.Go(func() { l.janitor.Run(background) })
	l.children.Go(func() { l.janitor.CloseRemoved(background) })
	return l.run(ctx.Done(), updates)
}

// Abort ends a drain, or starts and ends one: it cancels the runs with
// jobs.ErrShutdown, and Run returns once they have stopped.
func (s *Scheduler) Abort() { s.loop.inbox.post(s.loop.abort) }

// Ready reports whether the replica has joined its cluster and is not draining.
func (s *Scheduler) Ready() bool { return s.loop.serving.Load() }

// Reload replaces the table. Running jobs are untouched. If the table has
// mistakes the old one stays, as after ReloadFailed.
func (s *Scheduler) Reload(jobs spec.Table) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	l := s.loop
	table, err := compileTable(jobs, l.Handlers, s.loaded)
	if err == nil {
		err = table.fits(time.Duration(l.minLease.Load()))
	}
	if err != nil {
		s.ReloadFailed(err)
		return err
	}
	s.loaded = table.jobs
	l.inbox.post(func() { l.useTable(table) })
	return nil
}

// ReloadFailed tells operators, through the cluster and the hooks, that this
// replica is on an old table because the new one could not be read. The next
// good Reload clears it.
func (s *Scheduler) ReloadFailed(err error) {
	l, text := s.loop, clip(s.loop.Redact(err.Error()))
	l.inbox.post(func() {
		l.health.ReloadError = text
		l.session.Wish(func(w *roster.Wishes) { w.LoadError = text })
	})
}
