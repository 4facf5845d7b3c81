package scheduler_test

import (
	"errors"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestAPauseOutlivesEveryReplicaAndResumingCatchesNothingUp(t *testing.T) {
	simulate(t, func(w *world) {
		replicas := w.startAll(job("j", everySecond))
		w.pass(time.Second)
		w.order(state.Request{Job: "j", Action: state.ActionPause})
		for _, r := range replicas {
			r.stop()
		}
		w.pass(30 * 24 * time.Hour)
		w.startAll(job("j", everySecond))
		w.pass(10 * time.Second)
		w.order(state.Request{Job: "j", Action: state.ActionResume})
		w.pass(time.Second)
		w.wantHistory("j", "1s succeeded, 720h0m12s succeeded")
	})
}

func TestATriggerRunsOnceAlsoWhenPausedOrBusy(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Second)
		w.startAll(job("j", "@manual"))
		w.order(state.Request{Job: "j", Action: state.ActionPause})
		w.order(state.Request{Job: "j", Action: state.ActionTrigger})
		w.order(state.Request{Job: "j", Action: state.ActionTrigger})
		w.pass(5 * time.Minute)
		calls := w.callsOf("j")
		if len(calls) != 2 || calls[0].id == calls[1].id || calls[0].began != 300*time.Millisecond || calls[1].began != calls[0].ended {
			t.Errorf("calls: %+v", calls)
		}
	})
}

func TestCancelEndsTheRunAndItsRetries(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		j := job("j", "@every 1m")
		j.Retry, j.Timeout = spec.Retry{Attempts: 3}, 5*time.Second
		w.startAll(j)
		w.pass(61 * time.Second)
		w.order(state.Request{Job: "j", Action: state.ActionCancel})
		w.pass(66 * time.Second) // the next run has timed out
		w.order(state.Request{Job: "j", Action: state.ActionCancel})
		w.pass(40 * time.Second)
		w.wantHistory("j", "1m0s cancelled, 2m0s failed, 2m0s cancelled")
		if cause := w.callsOf("j")[0].cause; !errors.Is(cause, jobs.ErrCancelled) {
			t.Errorf("the cause is %v", cause)
		}
	})
}

func TestResetIsTheWayOutOfAWatermarkInTheFuture(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", job("j", everySecond)).stop()
		record := w.record("j")
		record.Watermark = w.at(3600)
		w.apply(state.Put(w.store.JobKey("j"), record.Encode()))
		w.start("a", job("j", everySecond))
		w.pass(5 * time.Second)
		w.wantLogged("ahead of the clock")
		w.order(state.Request{Job: "j", Action: state.ActionReset})
		w.pass(2 * time.Second)
		w.wantRuns("j", 6, 7)
	})
}

func TestABackfillRunsInOrderAndCostsTheJobNoFiring(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(4 * time.Second)
		w.pass(55 * time.Second)
		w.startAll(job("j", "@every 10s"))
		w.order(state.Request{Job: "j", Action: state.ActionBackfill, After: w.at(0), Until: w.at(100), Skip: []state.Time{w.at(20), w.at(40)}})
		w.pass(16 * time.Second)
		w.wantRuns("j", 10, 30, 60, 50, 70)
	})
}

func (w *world) define(j spec.Job) {
	w.Helper()
	definition := state.Definition{Since: state.TimeOf(time.Now()), Updated: state.TimeOf(time.Now())}
	if j.Handler != "" {
		definition.Job, _ = j.MarshalJSON()
	}
	stored, err := definition.Encode()
	if err == nil {
		w.apply(state.Put(w.store.DynamicKey(j.Name), stored))
		err = w.store.AnnounceDynamic(w.Context(), []string{j.Name})
	}
	if w.pass(0); err != nil {
		w.Fatal(err)
	}
}

func TestDynamicJobsOutliveEveryReplicaAndEndWhenDeleted(t *testing.T) {
	simulate(t, func(w *world) {
		w.define(job("once", "@at 2000-01-01T00:00:02Z"))
		w.pass(5 * time.Second)
		w.startAll()
		w.define(job("tick", everySecond))
		w.pass(2 * time.Second)
		w.define(spec.Job{Name: "tick"})
		w.pass(10 * time.Second)
		w.define(job("tick", everySecond))
		w.pass(time.Second)
		w.wantHistory("once", "2s succeeded")
		w.wantHistory("tick", "6s succeeded, 7s succeeded, 18s succeeded")
	})
}

func TestAReplicaRunsOnlyTheDynamicJobsThatItAllows(t *testing.T) {
	simulate(t, func(w *world) {
		w.startWith(scheduler.Options{ID: "strict", DynamicHandlers: []string{"other"}})
		w.define(job("tick", everySecond))
		w.pass(3 * time.Second)
		w.wantRuns("tick")
		w.start("open")
		w.wantRuns("tick", 3)
	})
}

func TestAFileJobWinsOverADynamicOneOfItsName(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", job("j", "@every 5s"))
		w.start("b")
		w.define(job("j", everySecond))
		w.pass(10 * time.Second)
		w.wantRuns("j", 5, 10)
	})
}

func TestADynamicJobWithWrongArgsFailsInItsHistory(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a")
		j := job("j", "@every 5s")
		j.Args, j.Retry.Attempts = map[string]int{"edition": 1}, 3
		w.define(j)
		w.pass(9 * time.Second)
		w.wantHistory("j", "5s failed")
		w.wantLogged("edition")
	})
}
