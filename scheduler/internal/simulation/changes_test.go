package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/internal/promises"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const dynamicJob = "dynamic"

// An era is the time in which the cluster must follow one definition.
type era struct {
	promises.Job
	ended bool
}

// define tells the trace of a definition that may run from now on.
func (w *world) define(job definition) *era {
	e := &era{Job: promises.Job{Spec: job.Job, Version: job.Version}}
	w.locked(func() { w.eras = append(w.eras, e) })
	return e
}

// retire ends the eras of a job.
func (w *world) retire(name string, at time.Time) {
	w.locked(func() {
		for _, e := range w.eras {
			if e.Spec.Name == name && !e.ended {
				e.ended, e.Until = true, cmp.Or(at, w.began)
			}
		}
	})
}

// remove ends the dynamic job's eras for good.
func (w *world) remove(at time.Time) {
	w.retire(dynamicJob, at)
	w.locked(func() {
		for _, e := range w.eras {
			e.Deleted = e.Deleted || e.Spec.Name == dynamicJob
		}
	})
}

func (w *world) expect(job definition) { w.await(w.define(job)) }

// await begins an era once the job's record has its timing, or should long have had it.
func (w *world) await(e *era) {
	compiled, err := spec.Table{Jobs: []spec.Job{e.Spec}, Pools: w.pools}.Compile()
	if err != nil {
		panic(err) // the scenario is wrong
	}
	store, since := state.NewStore(w.store, ""), time.Now()
	w.rest.Go(func() {
		for w.over.Err() == nil {
			time.Sleep(250 * ms)
			entries, _ := store.Get(context.Background(), store.Jobs, e.Spec.Name) // only its context can fail it
			record, _ := state.DecodeRecord(entries[0].Record)
			if record.Timing == compiled[0].Timing && w.calmFor(0, since) || w.calmFor(5*second, since) && w.staffed(e.Spec) {
				w.locked(func() {
					if !e.ended {
						e.From = time.Now()
					}
				})
				return
			}
		}
	})
}

func (w *world) staffed(job spec.Job) bool {
	return slices.ContainsFunc(w.live(), func(p *process) bool {
		return time.Since(p.Started) > 2*second && (job.Requires == nil || p.Labels != nil)
	})
}

// deploy rolls a new table out, and sometimes back.
func (w *world) deploy(d dice) {
	old := w.table
	var table []definition
	for _, job := range old {
		switch d.IntN(6) {
		case 0:
		case 1, 2, 3:
			table = append(table, revise(d, job, 1))
		default:
			table = append(table, job)
		}
	}
	if d.oneIn(2) {
		table = append(table, drawJob(d, "added"))
	}
	if w.rollOut(d, table); d.oneIn(3) {
		time.Sleep(d.between(0, 4*second))
		w.rollOut(d, old)
	}
}

func (w *world) rollOut(d dice, table []definition) {
	in := func(table []definition, job definition) bool {
		return slices.ContainsFunc(table, func(other definition) bool { return other.Name == job.Name && other.Version == job.Version })
	}
	for _, job := range w.table {
		if !in(table, job) {
			w.retire(job.Name, time.Now())
		}
	}
	var eras []*era
	for _, job := range table {
		if !in(w.table, job) {
			eras = append(eras, w.define(job))
		}
	}
	w.locked(func() { w.table = table })
	w.note("a deploy begins")
	for _, p := range w.live() {
		w.replace(d, p)
		time.Sleep(d.between(0, 2*second))
	}
	w.note("the deploy is over")
	for _, e := range eras {
		w.await(e)
	}
}

// replace gets the latest table onto a host: by a reload, by a restart, or by
// starting the new replica while the old one drains.
func (w *world) replace(d dice, p *process) {
	switch d.IntN(3) {
	case 0:
		p.awake()
		w.note("%s reloads", p.Name)
		if err := p.scheduler.Reload(w.latest()); err != nil {
			w.Error(err)
		}
		return
	case 1:
		p.stop()
	default:
		w.plot.Go(p.stop)
		time.Sleep(d.between(ms, 100*ms))
	}
	w.start(p.host)
}

// An operator's link never fails. It notes the requests that it carries.
type operatorLink struct {
	driver.Backend
	world  *world
	posted []*promises.Request
}

func (l *operatorLink) Status(context.Context) (driver.Status, error) { return l.world.status(), nil }

func (l *operatorLink) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	time.Sleep(300 * time.Microsecond)
	results := l.Backend.Apply(ctx, ops)
	if *replay != 0 {
		l.world.noteOps("operator", ops, results)
	}
	if ops[0].Lease != state.RequestLife || results[0].Answer != driver.Applied {
		return results
	}
	board, _ := state.NewStore(l.Backend, "").ReadBoard(context.Background()) // only its context can fail it
	for _, request := range board.Requests {
		if ops[0].Key.Name == "request/"+request.ID {
			l.posted = append(l.posted, &promises.Request{Request: request})
			l.world.locked(func() { l.world.requests = append(l.world.requests, l.posted[len(l.posted)-1]) })
		}
	}
	return results
}

// order does one thing as an operator, and reports whether it worked.
func (w *world) order(what string, do func(context.Context, *client.Client) error) bool {
	link := &operatorLink{Backend: w.store, world: w}
	w.note("an operator asks to %s", what)
	err := do(w.over, client.New(link, client.Options{HistoryRuns: 10_000, Timeout: 8 * second}))
	if err != nil {
		w.note("the order to %s failed: %v", what, err)
		return false
	}
	w.locked(func() {
		for _, request := range link.posted {
			request.Done = time.Now()
		}
	})
	return true
}

func failure[T any](_ T, err error) error { return err }

// operate gives a few orders about one job.
func (w *world) operate(d dice) {
	job := pick(d, "job0", "job1")
	past := client.Span{From: w.began.Add(-20 * second), To: w.began.Add(-12 * second)}
	orders := map[string]func(context.Context, *client.Client) error{
		"trigger":        func(ctx context.Context, c *client.Client) error { return failure(c.Trigger(ctx, job)) },
		"pause":          func(ctx context.Context, c *client.Client) error { return failure(c.Pause(ctx, job, "")) },
		"resume":         func(ctx context.Context, c *client.Client) error { return failure(c.Resume(ctx, job)) },
		"cancel":         func(ctx context.Context, c *client.Client) error { return failure(c.Cancel(ctx, job, false)) },
		"cancel --force": func(ctx context.Context, c *client.Client) error { return failure(c.Cancel(ctx, job, true)) },
		"reset":          func(ctx context.Context, c *client.Client) error { return failure(c.Reset(ctx, job)) },
		"backfill":       func(ctx context.Context, c *client.Client) error { return failure(c.Backfill(ctx, job, past)) },
	}
	give := func(action string) {
		w.order(action+" "+job, orders[action])
		time.Sleep(pick(d, d.between(0, 3*second), time.Until(time.Now().Truncate(second).Add(second-d.between(0, 3*ms)))))
	}
	for range 1 + d.IntN(3) {
		action := pick(d, "trigger", "trigger", "pause", "cancel", "cancel --force", "reset", "backfill")
		if give(action); action == "pause" {
			give("resume")
		}
	}
}

// manageDynamic applies a dynamic job, and may go on to change it or delete it.
func (w *world) manageDynamic(d dice) {
	job := drawJob(d, dynamicJob)
	var latest *era
	for version := range 1 + d.IntN(3) {
		if version > 0 && d.oneIn(3) {
			w.remove(time.Now())
			if w.order("delete the dynamic job", func(ctx context.Context, c *client.Client) error { return failure(c.Delete(ctx, dynamicJob)) }) {
				w.locked(func() { latest.Removed = true })
			}
		} else {
			w.retire(dynamicJob, time.Now())
			job = revise(d, job, version)
			latest = w.define(job)
			apply := func(ctx context.Context, c *client.Client) error { return failure(c.Apply(ctx, job.spec())) }
			if w.order(fmt.Sprint("apply version ", version, " of the dynamic job"), apply) {
				w.await(latest)
			}
		}
		time.Sleep(d.between(0, 5*second))
	}
}

// doubtDynamic gives up on a dynamic job that the store has just lost, if no
// replica need have heard of it, or if in a storm they may all lose it too.
func (w *world) doubtDynamic() {
	var sure bool
	w.locked(func() {
		sure = w.seed%8 <= 3 && len(w.hosts) > 1 && !slices.ContainsFunc(w.eras, func(e *era) bool {
			return e.Spec.Name == dynamicJob && !e.ended && (e.From.IsZero() || time.Since(e.From) < 4*second)
		})
	})
	if !sure {
		w.remove(time.Now())
	}
}
