package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func leased(name, schedule string) spec.Job {
	j := job(name, schedule)
	j.Lease = 2 * time.Second
	return j
}

func TestARunOfManyLeasesKeepsItsLockAndSkipsAreOneRow(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(9500 * time.Millisecond)
		w.startAll(leased("long", everySecond))
		w.pass(21 * time.Second)
		w.wantRuns("long", 1, 11, 21)
		w.wantHistory("long", "1s succeeded, 2s-10s skipped, 11s succeeded, 12s-20s skipped")
	})
}

func TestADrainingReplicaKeepsItsLockToTheEndAndThenFreesIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(7500 * time.Millisecond)
		w.startAll(leased("long", everySecond))
		w.pass(time.Second)
		holder := w.runner("long")
		holder.stop()
		if w.now() != 8500*time.Millisecond || w.entry("long").Holder != "" {
			t.Errorf("Run returned at %v with the lock held by %q", w.now(), w.entry("long").Holder)
		}
		w.pass(time.Second)
		w.wantRuns("long", 1, 9)
		w.wantHistory("long", "1s succeeded, 2s-8s skipped")
	})
}

func TestADrainThatRunsOutLosesTheRunButSavesItsCheckpoint(t *testing.T) {
	simulate(t, func(w *world) {
		var resumedFrom string
		w.work = func(ctx context.Context, run *jobs.Run) error {
			if run.Attempt == 2 {
				resumedFrom = string(run.Checkpoint())
				return nil
			}
			<-ctx.Done()
			return errors.Join(run.SaveCheckpoint(ctx, []byte("row 42")), ctx.Err())
		}
		batch := job("batch", "@every 1m")
		batch.OnLost = spec.OnLostRerun
		a := w.startWith(scheduler.Options{ID: "a", Drain: 5 * time.Second, Table: spec.Table{Jobs: []spec.Job{batch}}})
		w.pass(time.Minute)
		w.start("b", batch)
		a.stop()
		w.pass(2 * time.Second)

		w.wantHistory("batch", "1m0s lost, 1m0s succeeded")
		if calls := w.callsOf("batch"); resumedFrom != "row 42" || !errors.Is(calls[0].cause, jobs.ErrShutdown) || calls[0].id != calls[1].id {
			t.Errorf("resumed from %q after %+v", resumedFrom, calls)
		}
	})
}

func TestADeadHoldersRunIsLostAndAnotherGoesOnWithinALease(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		w.startAll(leased("long", everySecond))
		w.pass(3 * time.Second)
		w.runner("long").kill()
		w.pass(3 * time.Second)

		calls := w.callsOf("long")
		if len(calls) != 2 || calls[1].token <= calls[0].token || calls[1].replica == calls[0].replica {
			t.Fatalf("calls: %+v", calls)
		}
		if lost := w.history("long")[0]; lost.Status != state.Lost || lost.Replica != calls[0].replica || lost.Token != calls[0].token {
			t.Errorf("the first outcome is %+v", lost)
		}
		w.wantAccounted("long", 4)
	})
}

func TestRerunningALostRunIsBounded(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		poison := leased("poison", "@at 2000-01-01T00:00:01Z")
		poison.OnLost = spec.OnLostRerun
		for range 8 {
			r := w.start("a", poison)
			w.pass(5 * time.Second)
			r.kill()
		}
		w.wantRuns("poison", 1, 1, 1, 1, 1, 1)
	})
}

func TestADeadReplicasOtherJobsAreBarelyLate(t *testing.T) {
	simulate(t, func(w *world) {
		table := manyJobs(30)
		replicas := w.startAll(table...)
		w.pass(2690 * time.Millisecond)
		replicas[0].kill()
		w.pass(7500 * time.Millisecond)
		for _, j := range table {
			w.wantRuns(j.Name, upTo(10)...)
		}
		for _, c := range w.callsOf("") {
			if late := c.began - c.due; late > 250*time.Millisecond || c.due > 8*time.Second && late > 0 {
				t.Errorf("%s began %v late", c.id, late)
			}
		}
	})
}

func TestAHolderThatIsCutOffIsToldBeforeAnotherStarts(t *testing.T) {
	simulate(t, func(w *world) {
		var saveErr error
		w.work = func(ctx context.Context, run *jobs.Run) error {
			<-ctx.Done()
			if errors.Is(context.Cause(ctx), jobs.ErrLockLost) {
				saveErr = run.SaveCheckpoint(ctx, []byte("stale"))
			}
			return nil
		}
		w.startAll(leased("long", everySecond))
		w.pass(2 * time.Second)
		holder := w.runner("long")
		holder.link.cut.Store(true)
		w.pass(5 * time.Second)
		second := w.entry("long").Holder
		holder.link.cut.Store(false)
		w.pass(5 * time.Second)

		calls := w.callsOf("long")
		if len(calls) != 2 || !errors.Is(calls[0].cause, jobs.ErrLockLost) || calls[0].ended >= calls[1].began || calls[1].token <= calls[0].token {
			t.Fatalf("calls: %+v", calls)
		}
		if w.entry("long").Holder != second || calls[1].ended != 0 {
			t.Error("the former holder's return disturbed the new one")
		}
		if !errors.Is(saveErr, jobs.ErrLockLost) || w.record("long").Checkpoint != "" {
			t.Errorf("saving without the lock gave %v and left %q", saveErr, w.record("long").Checkpoint)
		}
	})
}

func TestALockThatIsDeletedEndsTheRunAtTheNextRenewal(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		w.start("a", job("long", "@every 1m"))
		w.pass(time.Minute)
		held := w.entry("long")
		w.apply(driver.Op{Kind: driver.Release, Write: driver.Delete, Key: w.store.JobKey("long"), Holder: held.Holder, Version: held.Version})
		w.pass(11 * time.Second)
		w.wantHistory("long", "1m0s lost")
		if cause := w.callsOf("long")[0].cause; !errors.Is(cause, jobs.ErrLockLost) {
			t.Errorf("the run ended with %v", cause)
		}
	})
}

func TestFiringResumesAfterTheStoreStallsForTwoLeases(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(2500 * time.Millisecond)
		a := w.start("a", leased("long", everySecond))
		w.pass(time.Second)
		a.link.cut.Store(true)
		w.pass(4 * time.Second)
		a.link.cut.Store(false)
		w.pass(3 * time.Second)
		w.wantLogged("lock lost")
		w.wantRuns("long", 1, 5)
		w.wantAccounted("long", 5)
	})
}

func TestAnOutcomeOutlastsAnOutageIfNobodyTookTheLock(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(500 * time.Millisecond)
		a := w.start("a", leased("report", "@every 1m"))
		w.pass(time.Minute)
		a.link.cut.Store(true)
		w.pass(20 * time.Second)
		a.link.cut.Store(false)
		w.pass(time.Second)
		w.wantHistory("report", "1m0s succeeded")
	})
}

func TestAHandlerThatIgnoresItsTimeoutIsStuckUntilForced(t *testing.T) {
	simulate(t, func(w *world) {
		free := make(chan struct{})
		defer close(free)
		w.work = func(_ context.Context, run *jobs.Run) error {
			if run.ScheduledAt.Second() == 1 {
				<-free
			}
			return nil
		}
		deaf := leased("deaf", everySecond)
		deaf.Timeout = 2 * time.Second
		w.startAll(deaf)
		w.pass(10 * time.Second)
		w.wantRuns("deaf", 1)
		if !w.record("deaf").Active[0].Stuck {
			t.Error("the run is not marked as stuck")
		}

		w.order(state.Request{Job: "deaf", Action: state.ActionCancel, Force: true})
		w.pass(time.Second)
		w.wantHistory("deaf", "1s cancelled, 2s-10s skipped, 11s succeeded")
		if got := w.alerts(); !slices.Equal(got, []string{"stuck", "recovered"}) {
			t.Errorf("alerts: %v", got)
		}
	})
}

func TestAHandlerThatEndsItsGoroutineFails(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(context.Context, *jobs.Run) error { runtime.Goexit(); return nil }
		w.start("a", manyJobs(1)...)
		w.pass(2 * time.Second)
		w.wantHistory("job-0", "1s failed, 2s failed")
	})
}

func TestSecretsStayOutOfTheHistory(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(_ context.Context, run *jobs.Run) error {
			_, _ = fmt.Fprint(run.Output(), "said hunter2")
			return errors.New("hunter2 was refused")
		}
		w.startWith(scheduler.Options{Table: spec.Table{Jobs: manyJobs(1)}, Redact: strings.NewReplacer("hunter2", "*").Replace})
		w.pass(time.Second)
		if got := w.history("job-0")[0]; got.Error != "* was refused" || got.Output != "said *" || strings.Contains(w.logged(), "hunter2") {
			t.Errorf("the outcome is %+v", got)
		}
	})
}

func TestPanicsInHandlersAndHooksStopNothing(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(context.Context, *jobs.Run) error { panic("handler") }
		hang := make(chan struct{})
		w.startWith(scheduler.Options{Table: spec.Table{Jobs: manyJobs(1)}, Hooks: []func(scheduler.Event){
			func(scheduler.Event) { panic("hook") },
			func(scheduler.Event) { <-hang },
		}})
		defer close(hang)
		w.pass(2 * time.Second)
		w.wantHistory("job-0", "1s failed, 2s failed")
		w.wantLogged("an event hook panicked")
	})
}
