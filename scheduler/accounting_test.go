package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestARowOfSkippedFiringsHasNoHoles(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(context.Context, *jobs.Run) error { return errors.New("not yet") }
		j := job("j", everySecond)
		j.Retry = spec.Retry{Attempts: 2, Backoff: 9500 * time.Millisecond}
		a := w.start("a", j)
		w.pass(2 * time.Second)
		a.kill()
		w.pass(2 * time.Second)
		w.memory.Revert(w.memory.Snapshot()) // what came due since a died is in doubt
		w.start("b", j)
		w.pass(14 * time.Second)
		w.wantAccounted("j", 10)
	})
}

func TestFiringsQueuedUnderAnOldScheduleAreMissedInRowsOfThatSchedule(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		j := job("j", everySecond)
		j.Overlap = spec.OverlapQueue
		a := w.start("a", j)
		w.pass(4 * time.Second)
		a.Abort()
		<-a.done
		w.start("b", job("j", "@every 1h"))
		w.pass(time.Second)
		w.wantHistory("j", "1s lost, 2s-4s missed")
	})
}

func TestAResetThatComesLateRepeatsNoFiring(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("j", everySecond))
		w.pass(3 * time.Second)
		a.skew.Store(int64(-2 * time.Second))
		w.apply(w.store.PostRequest(state.Request{ID: "late", Job: "j", Action: state.ActionReset, At: w.at(2)}))
		w.pass(4 * time.Second)
		w.wantRuns("j", 1, 2, 3, 4, 5)
	})
}

func TestASlowReplicaLogsTheFiringsThatAnOrderPassesOver(t *testing.T) {
	for _, action := range []state.Action{state.ActionPause, state.ActionReset} {
		t.Run(string(action), func(t *testing.T) {
			simulate(t, func(w *world) {
				a := w.start("a", job("j", everySecond))
				a.skew.Store(int64(-time.Hour))
				w.pass(3 * time.Second)
				w.order(state.Request{Job: "j", Action: action})
				w.wantHistory("j", "1s-3s missed")
			})
		})
	}
}

func TestFiringsInDoubtAreLostNotMissedWhenTheScheduleChanges(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("j", everySecond))
		snapshot := w.memory.Snapshot()
		w.pass(2 * time.Second)
		a.kill()
		w.memory.Revert(snapshot)
		w.start("b", job("j", "@every 1h"))
		w.pass(5 * time.Second)
		w.wantHistory("j", "1s-2s lost, 3s-5s missed")
	})
}

func TestAPeerWithAShorterLeaseDoesNotCutShortTheLockThatItRestores(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		j := job("j", "@manual")
		j.Lease = time.Minute
		w.start("a", j)
		w.order(state.Request{Job: "j", Action: state.ActionTrigger})
		w.pass(2 * time.Second)
		j.Lease = time.Second
		b := w.start("b", j)
		w.memory.Revert(memory.Snapshot{})
		b.link.cut.Store(true) // so that it restores last
		w.pass(1500 * time.Millisecond)
		b.link.cut.Store(false)
		w.pass(10 * time.Second)
		w.wantHistory("j", "")
	})
}

func TestAReplicaThatStopsWhileItTakesASlotGivesItBack(t *testing.T) {
	simulate(t, func(w *world) {
		j := job("j", everySecond)
		j.Pool = "pool"
		store := &slowToGrant{Backend: w.memory}
		handlers := jobs.NewRegistry()
		jobs.Register(handlers, "work", func(context.Context, *jobs.Run, struct{}) error { return nil })
		replica, err := scheduler.New(scheduler.Options{
			Store: store, Handlers: handlers, Table: spec.Table{Jobs: []spec.Job{j}, Pools: map[string]spec.Pool{"pool": {Limit: 1}}},
		})
		if err != nil {
			w.Fatal(err)
		}
		ctx, stop := context.WithTimeout(w.Context(), 750*time.Millisecond)
		defer stop()
		if err := replica.Run(ctx); err != nil {
			w.Fatal(err)
		}
		if held, err := w.memory.List(w.Context(), w.store.Slots); err != nil || len(held) > 0 || !store.granted {
			w.Errorf("slots still held: %v; granted: %v; error: %v", held, store.granted, err)
		}
	})
}

// slowToGrant takes a tenth of a second to say that it gave out a slot.
type slowToGrant struct {
	driver.Backend
	granted bool
}

func (s *slowToGrant) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	results := s.Backend.Apply(ctx, ops)
	if ops[0].Kind == driver.Acquire && ops[0].Key.Name == "pool/0" {
		s.granted = true
		time.Sleep(100 * time.Millisecond)
	}
	return results
}

func TestAClaimDecidedBeforeALossOfDataWasNoticedIsDecidedAgain(t *testing.T) {
	simulate(t, func(w *world) {
		w.startAll(job("j", "@every 10s"))
		w.pass(9 * time.Second)
		snapshot := w.memory.Snapshot()
		w.pass(750 * time.Millisecond) // it has run, and the second replica is about to look
		w.runner("j").kill()
		w.memory.Revert(snapshot)
		w.pass(11 * time.Second)
		w.wantRuns("j", 10, 20)
		w.wantHistory("j", "10s lost, 20s succeeded")
	})
}

func TestOrdersGivenWhileNoReplicaIsAliveLeaveNoGapInTheHistory(t *testing.T) {
	simulate(t, func(w *world) {
		table := spec.Table{Jobs: []spec.Job{job("j", everySecond)}}
		w.start("a", table.Jobs...).stop()
		operator := client.New(w.memory, client.Options{Table: table})
		for range 2 {
			w.pass(2 * time.Second)
			if _, err := operator.Reset(w.Context(), "j"); err != nil {
				w.Fatal(err)
			}
		}
		w.wantHistory("j", "1s-2s missed, 3s-4s missed")
	})
}

func TestAReplicaThatStopsBeforeItHasHealedTheStoreSaysNoGoodbye(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("j", "@every 10s"))
		w.pass(9 * time.Second)
		snapshot := w.memory.Snapshot()
		w.pass(750 * time.Millisecond)
		a.link.cut.Store(true)
		w.memory.Revert(snapshot)
		w.pass(5 * time.Second)
		a.link.cut.Store(false)
		a.stop()
		w.start("b", job("j", "@every 10s"))
		w.pass(time.Second)
		w.wantRuns("j", 10)
		w.wantHistory("j", "10s lost")
	})
}

func TestAHolderThatLostItsLockDecidesNothingAboutLaterFirings(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(_ context.Context, run *jobs.Run) error {
			if run.Replica == "a" && run.ScheduledAt.Equal(w.at(10).Time()) {
				time.Sleep(12 * time.Second) // deaf to its context
			}
			return nil
		}
		j := job("j", "@every 10s")
		j.Overlap, j.Lease = spec.OverlapQueue, 3*time.Second
		a := w.start("a", j)
		w.pass(10 * time.Second)
		b := w.start("b", j)
		snapshot := w.memory.Snapshot()
		a.link.cut.Store(true)
		w.pass(10 * time.Second)
		b.kill()
		w.memory.Revert(snapshot)
		a.link.cut.Store(false)
		w.pass(11 * time.Second)
		w.wantRuns("j", 10, 20, 30)
		w.wantHistory("j", "10s lost, 20s lost, 30s succeeded")
	})
}

func TestAReplicaThatComesTooLateToRestoreARecordPutsItInDoubt(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Second)
		j := job("j", "@every 10s")
		j.Lease = 15 * time.Second
		a := w.start("a", j)
		w.pass(10 * time.Second)
		snapshot := w.memory.Snapshot() // the lock in it runs until second 25
		w.pass(11 * time.Second)
		a.link.cut.Store(true)
		w.memory.Revert(snapshot)
		w.pass(3100 * time.Millisecond)
		a.link.cut.Store(false)
		w.pass(4 * time.Second)
		w.wantRuns("j", 10, 20)
		w.wantHistory("j", "10s lost, 20s lost")
	})
}

func TestARunKeepsTheTimeoutThatItStartedWith(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		j := job("j", "@every 1m")
		j.Timeout = 20 * time.Second
		a := w.start("a", j)
		w.pass(61 * time.Second)
		j.Timeout = time.Second
		if err := a.Reload(spec.Table{Jobs: []spec.Job{j}}); err != nil {
			w.Fatal(err)
		}
		w.pass(30 * time.Second)
		if alerts, reason := w.alerts(), w.history("j")[0].Reason; len(alerts) != 1 || reason != "timed out after 20s" {
			w.Errorf("alerts %v, reason %q", alerts, reason)
		}
	})
}

func TestAForcedCancelTellsTheHandlerBeforeItFreesTheLock(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		a := w.start("a", job("j", "@every 1m"))
		w.pass(time.Minute)
		a.link.loseReply.Store(int32(driver.Release))
		w.order(state.Request{Job: "j", Action: state.ActionCancel, Force: true})
		if holder, cause := w.entry("j").Holder, w.callsOf("j")[0].cause; holder != "" || !errors.Is(cause, jobs.ErrCancelled) {
			t.Errorf("the holder is %q, and the handler was told %v", holder, cause)
		}
	})
}

func TestARunThatEndsWhileAWriteIsRepeatedIsRecordedAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Minute + 100*time.Millisecond)
		a := w.start("a", job("j", "@every 1m"))
		w.pass(119 * time.Second)
		a.link.cut.Store(true) // for the write that skips the second firing
		w.pass(1200 * time.Millisecond)
		a.link.cut.Store(false)
		w.pass(2 * time.Second)
		w.wantHistory("j", "1m0s succeeded, 2m0s skipped")
	})
}
