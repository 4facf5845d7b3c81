package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestAwaitReturnsTheLastAttemptOfATriggeredRun(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		retry := func(j *spec.Job) { j.Retry = spec.Retry{Attempts: 2, Backoff: time.Second} }
		w.run(job("heals", "@manual", with(workArgs{Takes: time.Second, Fails: 1}), retry), job("fails", "@daily", with(workArgs{Fails: 9})))
		id := must(w.Trigger(w.ctx, "heals")).RunID
		same(t, must(w.Progress(w.ctx, "heals", id)).Run.Status, client.Running)
		run := must(client.Await(w.ctx, w, "heals", id))
		same(t, []any{run.ID, run.Status, run.Output}, []any{id, client.Succeeded, "attempt 2"})
		same(t, w.started(), []string{id, id})

		must(w.Pause(w.ctx, "fails", ""))
		same(t, must(client.Await(w.ctx, w, "fails", must(w.Trigger(w.ctx, "fails")).RunID)).Error, "boom")
		refused(t, errorOf(w.Progress(w.ctx, "fails", id)), client.ErrNotFound)
	})
}

func TestAPauseHoldsThroughARestartUntilResume(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		jobs := []spec.Job{job("tick", "* * * * *"), job("off", "* * * * *", func(j *spec.Job) { j.Paused = true })}
		a := w.run(jobs...)
		until(time.Minute)
		must(w.Pause(client.WithBy(w.ctx, "night shift"), "tick", "disk full"))
		a.stop()
		w.run(jobs...)
		until(5 * time.Minute)
		same(t, w.explains("tick", client.StatePaused, "paused by night shift", "disk full").NextAt, nil)

		must(w.Resume(w.ctx, "tick"))
		says(t, must(w.Resume(w.ctx, "tick")).Message, "is not paused")
		until(6 * time.Minute)
		same(t, w.started(), []string{"tick@2000-01-01T00:01:00Z", "tick@2000-01-01T00:06:00Z"})
		refused(t, errorOf(w.Resume(w.ctx, "off")), client.ErrConflict, "paused by the file")
		refused(t, errorOf(w.Pause(w.ctx, "tick", strings.Repeat("x", client.MaxReason+1))), client.ErrInvalid)
		refused(t, errorOf(w.Pause(w.ctx, "", "")), client.ErrInvalid)
	})
}

func TestOrdersWorkWithNoReplica(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		jobs := []spec.Job{job("tick", "* * * * *"), job("again", "1 * * * *", with(workArgs{Fails: 1}), func(j *spec.Job) {
			j.Retry = spec.Retry{Attempts: 2, Backoff: 2 * time.Minute}
		})}
		w.Client = client.New(w.backend, client.Options{Table: spec.Table{Jobs: jobs}, By: "ops"})
		a := w.run(jobs...)
		until(time.Minute)
		a.stop()
		until(4 * time.Minute)

		refused(t, errorOf(w.Trigger(w.ctx, "tick")), client.ErrNoReplica, "none is alive")
		refused(t, errorOf(w.Backfill(w.ctx, "tick", client.Span{From: midnight.Add(-time.Hour), To: midnight})), client.ErrNoReplica)
		must(w.Pause(w.ctx, "tick", ""))
		missed := w.runs(client.RunQuery{Job: "tick"})[0]
		same(t, []any{missed.Status, missed.Count}, []any{client.Missed, 3})
		must(w.Cancel(w.ctx, "again", false))
		same(t, w.runs(client.RunQuery{Job: "again"})[0].Reason, "cancelled by ops")
		must(w.Reset(w.ctx, "again"))

		before := len(w.started())
		a = w.run(jobs...)
		until(7 * time.Minute)
		a.stop()
		says(t, must(w.Resume(w.ctx, "tick")).Message, "No replica can run it")
		w.run(jobs...)
		until(8 * time.Minute)
		same(t, w.started()[before:], []string{"tick@2000-01-01T00:08:00Z"})
	})
}

func TestCancelStopsARunAndForceFreesTheLock(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(job("slow", "@manual", with(workArgs{Takes: time.Hour})), job("hung", "@manual", func(j *spec.Job) { j.Handler = "deaf" }))
		says(t, must(w.Cancel(w.ctx, "slow", false)).Message, "nothing to cancel")
		active, queued := must(w.Trigger(w.ctx, "slow")).RunID, must(w.Trigger(w.ctx, "slow")).RunID
		says(t, must(w.Cancel(w.ctx, "slow", false)).Message, "1 active run and 1 waiting run")
		for _, id := range []string{active, queued} {
			same(t, must(client.Await(w.ctx, w, "slow", id)).Status, client.Cancelled)
		}

		must(w.Trigger(w.ctx, "hung"))
		must(w.Cancel(w.ctx, "hung", false))
		until(time.Minute)
		w.explains("hung", client.StateStuck)
		must(w.Cancel(w.ctx, "hung", true))
		same(t, must(w.Locks(w.ctx)), nil)
	})
}

func TestADrainingReplicaStillTakesACancel(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a := w.run(job("slow", "1 * * * *", with(workArgs{Takes: time.Hour})))
		until(time.Minute)
		a.drain()
		until(2 * time.Minute)
		same(t, must(w.Replicas(w.ctx))[0].State, client.Draining)
		refused(t, errorOf(w.Trigger(w.ctx, "slow")), client.ErrNoReplica, "draining")
		must(w.Cancel(w.ctx, "slow", false))
		until(3 * time.Minute)
		same(t, statuses(w.runs(client.RunQuery{Job: "slow"})), []client.Status{client.Cancelled})
	})
}

func TestAnOrderThatIsGivenUpNeverTakesEffect(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		slow := job("slow", "1 * * * *", with(workArgs{Takes: time.Hour}))
		a := w.run(slow)
		until(time.Minute)
		a.link.cut.Store(true)

		impatient, cancel := context.WithCancel(w.ctx)
		time.AfterFunc(time.Second, cancel)
		if _, err := w.Trigger(impatient, "slow"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
		hurried, cancel := context.WithTimeout(w.ctx, 5*time.Second)
		defer cancel()
		refused(t, errorOf(w.Pause(hurried, "slow", "")), client.ErrTimeout, "withdrawn", "a holds the job's lock", "lease")

		w.run(slow)
		until(3 * time.Minute)
		w.explains("slow", client.StateFailing)
		same(t, len(w.started()), 1)
	})
}

func TestAnOrderOutwaitsADeadHoldersShortLease(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a := w.run(job("slow", "1 * * * *", with(workArgs{Takes: time.Hour}), func(j *spec.Job) { j.Lease = 6 * time.Second }))
		until(time.Minute)
		a.link.cut.Store(true)
		token := w.runs(client.RunQuery{})[0].Token
		must(w.Pause(w.ctx, "slow", ""))
		lost := w.explains("slow", client.StatePaused).Runs[0]
		same(t, []any{lost.Status, lost.Token}, []any{client.Lost, token})
	})
}

func TestAPauseOutwaitsADeadHoldersLeaseAndNothingStartsMeanwhile(t *testing.T) {
	for _, lease := range []time.Duration{30 * time.Second, 5 * time.Minute} {
		t.Run(lease.String(), func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				slow := job("slow", "*/10 * * * * *", with(workArgs{Takes: time.Hour}), func(j *spec.Job) { j.Lease = lease })
				a := w.run(slow)
				until(10 * time.Second)
				a.link.cut.Store(true)
				w.start(scheduler.Options{ID: "b", Table: spec.Table{Jobs: []spec.Job{slow}}})
				must(w.Pause(w.ctx, "slow", ""))
				until(10 * time.Minute)
				w.explains("slow", client.StatePaused)
				same(t, len(w.started()), 1)
			})
		})
	}
}

func TestAnOrderWithNoReplicaComesAfterEarlierOnes(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		tick := job("tick", "* * * * *")
		w.Client = client.New(w.backend, client.Options{Table: spec.Table{Jobs: []spec.Job{tick}}})
		w.run(tick).stop()
		must(w.Pause(w.ctx, "tick", ""))
		until(10 * time.Second)
		abandoned := state.Request{ID: "abandoned", Job: "tick", Action: state.ActionPause, At: state.TimeOf(time.Now())}
		must(w.store.Settle(w.ctx, w.store.PostRequest(abandoned)))
		until(20 * time.Second)
		must(w.Resume(w.ctx, "tick"))
		w.run(tick)
		until(time.Minute)
		same(t, w.started(), []string{"tick@2000-01-01T00:01:00Z"})
	})
}

func TestAPauseWithNoReplicaKeepsFiringsInDoubtApartFromMissedOnes(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		tick := job("tick", "* * * * *", func(j *spec.Job) { j.OnLost = spec.OnLostRerun })
		w.Client = client.New(w.backend, client.Options{Table: spec.Table{Jobs: []spec.Job{tick}}})
		store := w.backend.(*memory.Store)
		a := w.run(tick)
		until(10 * time.Second)
		snapshot := store.Snapshot()
		until(70 * time.Second)
		a.stop()
		store.Revert(snapshot)
		until(130 * time.Second)
		must(w.Pause(w.ctx, "tick", ""))
		must(w.Resume(w.ctx, "tick"))
		w.run(tick)
		until(170 * time.Second)
		same(t, statuses(w.runs(client.RunQuery{Job: "tick"})), []client.Status{client.Succeeded, client.Missed, client.Lost})
	})
}

func TestAnOrderWithNoReplicaLetsNoneThatReturnsRepeatARun(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		tick := job("tick", "* * * * *")
		store := w.backend.(*memory.Store)
		a := w.run(tick)
		until(50 * time.Second)
		snapshot := store.Snapshot()
		until(61 * time.Second)
		a.link.cut.Store(true)
		store.Revert(snapshot)
		until(70 * time.Second)
		// With other times, the caller's file cannot say which firings are in doubt.
		w.Client = client.New(w.backend, client.Options{Table: spec.Table{Jobs: []spec.Job{job("tick", "0 * * * *")}}})
		waiting := state.Request{ID: "waiting", Job: "tick", Action: state.ActionTrigger, At: state.TimeOf(midnight.Add(60 * time.Second))}
		must(w.store.Settle(w.ctx, w.store.PostRequest(waiting)))
		must(w.Pause(w.ctx, "tick", ""))
		a.link.cut.Store(false)
		until(110 * time.Second)
		same(t, w.started(), []string{"tick@2000-01-01T00:01:00Z"})
		same(t, statuses(w.runs(client.RunQuery{Job: "tick"})), []client.Status{client.Lost, client.Lost})
	})
}

func TestAnOrderWithNoReplicaTakesAnothersTriggerOnlyToCancelIt(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		slow := job("slow", "* * * * *", with(workArgs{Takes: time.Hour}))
		w.Client = client.New(w.backend, client.Options{Table: spec.Table{Jobs: []spec.Job{slow}}})
		a := w.run(slow)
		until(time.Minute)
		a.link.cut.Store(true)
		until(2 * time.Minute)
		trigger := state.Request{ID: "other", Job: "slow", Action: state.ActionTrigger, At: state.TimeOf(time.Now())}
		must(w.store.Settle(w.ctx, w.store.PostRequest(trigger)))
		taken := func() bool {
			record := must(state.DecodeRecord(must(w.store.Get(w.ctx, w.store.Jobs, "slow"))[0].Record))
			same(t, len(record.Pending), 0)
			return record.HasConsumed(trigger.ID)
		}
		until(121 * time.Second)
		must(w.Pause(w.ctx, "slow", ""))
		same(t, taken(), false)
		must(w.Cancel(w.ctx, "slow", false))
		same(t, taken(), true)
	})
}

// unsuspecting is a store that was emptied, as a client sees it that never used it before.
type unsuspecting struct {
	driver.Backend
	began time.Time
}

func (u unsuspecting) Status(context.Context) (driver.Status, error) {
	return driver.Status{Now: time.Now(), Epoch: u.began}, nil
}

func TestAnOrderGivesReplicasTimeToSayThatAStoreIsNotNew(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		began := time.Now()
		c := client.New(unsuspecting{w.backend, began}, client.Options{Table: spec.Table{Jobs: []spec.Job{job("tick", "* * * * *")}}})
		must(c.Pause(w.ctx, "tick", ""))
		if took := time.Since(began); took < 1200*time.Millisecond || took > 1500*time.Millisecond {
			t.Errorf("the order was written after %v", took)
		}
	})
}

func TestAStoreThatDoesNotAnswerIsUnavailable(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		cut := &link{Backend: w.backend}
		cut.cut.Store(true)
		w.Client = client.New(cut, client.Options{})
		for _, err := range []error{
			errorOf(w.Jobs(w.ctx, client.JobQuery{})), errorOf(w.Runs(w.ctx, client.RunQuery{})), errorOf(w.Runs(w.ctx, client.RunQuery{Job: "x"})),
			errorOf(w.Pause(w.ctx, "x", "")), errorOf(w.Apply(w.ctx, job("x", "@daily"))), errorOf(w.Locks(w.ctx)),
		} {
			refused(t, err, client.ErrUnavailable, errCut.Error())
		}
		says(t, w.doctor(), "failing store")
	})
}

func TestABackfillBeforeTheJobsStartSaysWhyNothingRuns(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(job("moved", "@hourly", func(j *spec.Job) { j.Start = midnight }))
		span := client.Span{From: midnight.Add(-2 * time.Hour), To: midnight.Add(-time.Hour)}
		says(t, must(w.Backfill(w.ctx, "moved", span)).Message, "no past firing to run", "make start earlier")
	})
}

func TestBackfillRunsWhatHasNotSucceeded(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(job("hourly", "@hourly", with(workArgs{Takes: 10 * time.Second})))
		until(time.Hour + time.Minute)
		span := client.Span{From: midnight.Add(-2 * time.Hour), To: midnight.AddDate(1, 0, 0), DryRun: true}
		want := []time.Time{midnight.Add(-2 * time.Hour), midnight.Add(-time.Hour), midnight}
		plan := must(w.Backfill(w.ctx, "hourly", span))
		same(t, [][]time.Time{plan.Firings, plan.Succeeded}, [][]time.Time{want, {midnight.Add(time.Hour)}})
		same(t, w.explains("hourly", client.StateOK).Backfill, nil)

		span.DryRun = false
		same(t, must(w.Backfill(w.ctx, "hourly", span)).Message, `Backfilling 3 firings of "hourly", leaving out 1 that succeeded.`)
		refused(t, errorOf(w.Backfill(w.ctx, "hourly", span)), client.ErrConflict, "under way")
		for done := range 3 {
			until(time.Hour + time.Minute + time.Duration(5+10*done)*time.Second)
			progress := w.explains("hourly", client.StateRunning).Backfill
			same(t, []int{progress.Done, progress.Total}, []int{done, 3})
		}
		until(time.Hour + 5*time.Minute)
		same(t, w.explains("hourly", client.StateOK).Backfill, nil)
		same(t, w.started()[1:], each(want, func(at time.Time) string { return "hourly@" + at.Format(time.RFC3339) }))
		says(t, must(w.Backfill(w.ctx, "hourly", span)).Message, "no past firing to run", "leaving out 4")

		for text, bad := range map[string]client.Span{
			"more than 10000": {From: midnight.AddDate(-2, 0, 0), To: midnight},
			"swap them":       {From: midnight, To: midnight.Add(-time.Hour)},
			"both":            {To: midnight},
		} {
			refused(t, errorOf(w.Backfill(w.ctx, "hourly", bad)), client.ErrInvalid, text)
		}
	})
}
