package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/internal/promises"
	"github.com/solocron/solocron/scheduler/spec"
)

// A process is one life of a replica.
type process struct {
	promises.Replica
	world     *world
	host      host
	scheduler *scheduler.Scheduler
	drain     context.CancelFunc
	exited    chan struct{}

	dead       atomic.Bool
	thawAt     atomic.Int64
	skew       atomic.Int64
	clockReads meter
	calls      meter

	// The rest is guarded by world.mu.
	leaving bool
	cuts    []*cut
}

// start runs the latest table on a host, unless a replica is there.
func (w *world) start(h host) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.current[h.name]; p != nil && !p.leaving {
		return
	}
	p := &process{world: w, host: h, exited: make(chan struct{}), Replica: promises.Replica{
		Name: fmt.Sprint(h.name, len(w.processes)), Labels: h.labels, MaxRunning: h.maxRunning, Started: time.Now(),
	}}
	options := scheduler.Options{
		Store: watchedLink{link{p}}, Handlers: jobs.NewRegistry(), Table: w.latest(), ID: p.Name, Labels: h.labels, MaxRunning: h.maxRunning,
		Drain: h.drain, HistoryRuns: 10_000, Clock: p.now, Logger: zerolog.New(p).Level(zerolog.WarnLevel),
	}
	if w.noHints {
		options.Store = link{p}
	}
	if w.seed%2 == 0 {
		options.ID = h.name // as in a StatefulSet, where a restart keeps the name
	}
	jobs.Register(options.Handlers, "work", p.handle)
	var err error
	if p.scheduler, err = scheduler.New(options); err != nil {
		panic(err) // the scenario is wrong
	}
	var ctx context.Context
	ctx, p.drain = context.WithCancel(context.Background())
	w.processes, w.current[h.name] = append(w.processes, p), p
	w.rest.Go(func() { p.run(ctx) })
	w.rest.Go(p.awaitReady)
}

func (w *world) latest() spec.Table {
	table := spec.Table{Pools: w.pools}
	for _, job := range w.table {
		table.Jobs = append(table.Jobs, job.spec())
	}
	return table
}

func (p *process) run(ctx context.Context) {
	defer close(p.exited)
	defer p.dead.Store(true)
	if err := p.scheduler.Run(ctx); err != nil {
		p.world.Errorf("seed %d: %s: %v", p.world.seed, p.Name, err)
	}
}

// awaitReady gives a replica that does not say it is ready two calm seconds, so
// that one which is stuck cannot excuse itself.
func (p *process) awaitReady() {
	for !p.scheduler.Ready() && !p.world.calmFor(2*second, p.Started) {
		if time.Sleep(20 * ms); p.dead.Load() {
			return
		}
	}
	p.world.locked(func() { p.Ready = time.Now() })
}

// calmFor reports whether that long has passed since a time, and since any fault was felt.
func (w *world) calmFor(length time.Duration, since time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(since) >= length && !slices.ContainsFunc(w.faults, func(f *promises.Fault) bool {
		if f.Kind == promises.DataLoss { // a replica that is silent is waited for
			return time.Since(f.Until) < length+driver.HealingWindow+10*second
		}
		return time.Since(f.Until) < length
	})
}

// kill stops the process with no word to the store.
func (p *process) kill() {
	p.dead.Store(true)
	p.scheduler.Abort()
}

// awake holds up its caller while the process is frozen.
func (p *process) awake() {
	for !p.dead.Load() {
		left := time.Duration(p.thawAt.Load() - time.Now().UnixNano())
		if left <= 0 {
			return
		}
		time.Sleep(left)
	}
}

func (p *process) now() time.Time {
	p.awake()
	p.count(&p.clockReads, 20_000, "read its clock")
	return time.Now().Add(time.Duration(p.skew.Load()))
}

// A meter counts within one second.
type meter struct{ second, count atomic.Int64 }

// count reports a replica that is in a busy loop, and lets time go on.
func (p *process) count(m *meter, limit int64, what string) {
	if now := time.Now().Unix(); m.second.Swap(now) != now {
		m.count.Store(0)
	}
	if n := m.count.Add(1); n > limit {
		if n == limit+1 && !p.dead.Load() {
			p.world.Errorf("seed %d: %s: %s is in a busy loop: it %s %d times in a second", p.world.seed, stamp(time.Now()), p.Name, what, limit)
		}
		time.Sleep(10 * ms)
	}
}

// Write takes the replica's log.
func (p *process) Write(text []byte) (int, error) {
	if !p.dead.Load() {
		p.world.note("%s logs %s", p.Name, strings.TrimSpace(string(text)))
	}
	return len(text), nil
}

// record changes the trace, unless the process is dead and so did nothing.
func (p *process) record(change func(now time.Time)) {
	if p.awake(); !p.dead.Load() {
		p.world.locked(func() { change(time.Now()) })
	}
}

// handle is every job's handler.
func (p *process) handle(ctx context.Context, run *jobs.Run, work work) error {
	call := &promises.Call{
		Job: run.Job, RunID: run.ID, Version: work.Version, ScheduledAt: run.ScheduledAt, Attempt: run.Attempt, Token: run.Token, Replica: p.Name,
	}
	p.record(func(now time.Time) { call.Start, p.world.calls = now, append(p.world.calls, call) })
	p.calls.count.Store(0) // a backlog makes many calls, but gets somewhere
	select {
	case p.world.begun <- p:
	default:
	}
	d := diceFor(p.world.seed, run.ID, int64(run.Attempt))
	select {
	case <-time.After(d.between(0, work.Longest)):
	case <-ctx.Done():
	}
	listen := func(now time.Time) {
		if why := promises.CauseOf(ctx); why != "" && call.Why == "" {
			call.Told, call.Why = now, why
		}
	}
	if p.record(listen); ctx.Err() != nil {
		time.Sleep(d.between(0, work.Linger))
	}
	if work.Saves {
		p.save(ctx, run, call, listen)
	}
	failed := d.IntN(10) < work.Failures
	p.record(func(now time.Time) {
		listen(now)
		call.End, call.Failed = now, failed
	})
	if failed {
		return errors.New("the work failed")
	}
	return nil
}

// save writes a checkpoint, and goes on listening for the end of the context meanwhile.
func (p *process) save(ctx context.Context, run *jobs.Run, call *promises.Call, listen func(time.Time)) {
	defer context.AfterFunc(ctx, func() { p.record(listen) })()
	p.awake()
	if asked := time.Now(); run.SaveCheckpoint(ctx, []byte(run.ID)) == nil {
		p.record(func(time.Time) { call.Saved = asked })
	}
}
