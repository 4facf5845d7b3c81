package scheduler_test

import (
	"testing"
	"time"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// losses runs a story twice: with a store that comes back empty, and from a snapshot.
func losses(t *testing.T, story func(w *world, snapshot func() memory.Snapshot)) {
	t.Run("empty", func(t *testing.T) {
		simulate(t, func(w *world) { story(w, func() memory.Snapshot { return memory.Snapshot{} }) })
	})
	t.Run("stale", func(t *testing.T) {
		simulate(t, func(w *world) { story(w, w.memory.Snapshot) })
	})
}

func TestReplicasHealTheStoreAndRepeatNothing(t *testing.T) {
	losses(t, func(w *world, snapshot func() memory.Snapshot) {
		table := append(manyJobs(10), job("rare", "@every 10s"))
		w.startAll(table...)
		w.pass(5 * time.Second)
		old := snapshot()
		w.pass(7 * time.Second)
		w.memory.Revert(old)
		w.pass(10 * time.Second)
		w.wantRuns("rare", 10, 20)
		for _, j := range table[:10] {
			calls := w.callsOf(j.Name)
			if len(calls) < 19 || calls[len(calls)-1].due != 22*time.Second {
				w.Errorf("%s ran %d times, last for %v", j.Name, len(calls), calls[len(calls)-1].due)
			}
		}
	})
}

func TestARunningJobGoesOnThroughALossOfData(t *testing.T) {
	losses(t, func(w *world, snapshot func() memory.Snapshot) {
		w.work = lasting(9500 * time.Millisecond)
		w.startAll(leased("long", everySecond))
		old := snapshot()
		w.pass(2 * time.Second)
		w.memory.Revert(old)
		w.pass(9 * time.Second)
		w.wantRuns("long", 1, 11)
		w.wantHistory("long", "1s succeeded, 2s-10s skipped")
	})
}

func TestPausesAndDynamicJobsSurviveALossOfData(t *testing.T) {
	losses(t, func(w *world, snapshot func() memory.Snapshot) {
		replicas := w.startAll(job("paused", everySecond))
		w.define(job("deleted", "@every 20s"))
		old := snapshot()
		w.order(state.Request{Job: "paused", Action: state.ActionPause})
		w.define(job("added", "@every 20s"))
		w.define(spec.Job{Name: "deleted"})
		w.pass(time.Second)
		w.memory.Revert(old)
		w.pass(5 * time.Second)
		for _, r := range replicas {
			r.stop()
		}
		w.startAll(job("paused", everySecond))
		w.pass(15 * time.Second)
		w.wantRuns("paused")
		w.wantRuns("deleted")
		w.wantRuns("added", 20)
	})
}

func TestFiringsThatAVanishedReplicaMayHaveRunAreLost(t *testing.T) {
	simulate(t, func(w *world) {
		abandon, rerun := job("abandon", "@every 10s"), job("rerun", "@every 10s")
		rerun.OnLost = spec.OnLostRerun
		old := w.startAll(abandon, rerun)
		w.pass(5 * time.Second)
		snapshot := w.memory.Snapshot()
		w.pass(17 * time.Second)
		for _, r := range old {
			r.stop()
		}
		w.memory.Revert(snapshot)
		w.startAll(abandon, rerun)
		w.pass(8 * time.Second)
		w.wantHistory("abandon", "10s-20s lost, 30s succeeded")
		w.wantHistory("rerun", "10s lost, 20s lost, 20s succeeded, 30s succeeded")
	})
}

func TestAReplicaThatDiesWithTheStoresDataIsMissedByItsPeers(t *testing.T) {
	simulate(t, func(w *world) {
		w.startAll(job("j", "@every 10s"))
		w.pass(9750 * time.Millisecond) // it has run, and the second replica has not looked yet
		w.runner("j").kill()
		w.memory.Revert(memory.Snapshot{})
		w.pass(11 * time.Second)
		w.wantRuns("j", 10, 20)
		w.wantHistory("j", "10s lost, 20s succeeded")
	})
}

func TestAReplicaLongDeadPutsNothingInDoubt(t *testing.T) {
	simulate(t, func(w *world) {
		replicas := w.startAll(job("j", "@every 1m"))
		replicas[0].kill()
		w.pass(59 * time.Second)
		for _, r := range replicas {
			r.link.cut.Store(true)
		}
		w.pass(10 * time.Second)
		w.memory.Revert(w.memory.Snapshot())
		replicas[1].link.cut.Store(false)
		replicas[2].link.cut.Store(false)
		w.pass(5 * time.Second)
		w.wantHistory("j", "1m0s succeeded")
	})
}

func TestALapsedHolderCannotWriteAlthoughTheStoreForgotItsSuccessor(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Second)
		j := leased("j", "@at 2000-01-01T00:00:01Z")
		j.OnLost = spec.OnLostRerun
		first := w.start("first", j)
		w.pass(time.Second)
		first.link.cut.Store(true)
		snapshot := w.memory.Snapshot()
		second := w.start("second", j)
		w.pass(10 * time.Second)
		w.wantHistory("j", "1s lost, 1s succeeded")
		second.kill()
		w.memory.Revert(snapshot)
		first.link.cut.Store(false)
		w.pass(10 * time.Second)
		if history := w.history("j"); len(history) == 0 || history[0].Status != state.Lost {
			t.Errorf("the first holder's outcome was accepted: %+v", history)
		}
		w.calls = nil // the rerun repeats, which is the limit of promise 1
	})
}

func TestAReplicaRestoresAJobThatItHasDropped(t *testing.T) {
	simulate(t, func(w *world) {
		j := job("j", "@every 10s")
		a := w.start("a", j)
		w.pass(5 * time.Second)
		snapshot := w.memory.Snapshot()
		w.pass(6 * time.Second)
		w.reload(a)
		w.pass(100 * time.Millisecond)
		w.memory.Revert(snapshot)
		w.pass(2 * time.Second)
		w.start("b", j)
		w.pass(19*time.Second - w.now())
		w.wantRuns("j", 10)
		w.reload(a, j)
		w.pass(2 * time.Second)
		w.wantRuns("j", 10, 20)
	})
}
