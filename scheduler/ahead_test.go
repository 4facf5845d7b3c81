package scheduler_test

import (
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// justBefore waits until a burst at the next whole second has been planned, and is not yet due.
func (w *world) justBefore() { w.pass(time.Second - w.now()%time.Second - time.Millisecond) }

func TestABurstThatIsPlannedAheadIsNotClaimedAhead(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", manyJobs(100)...)
		w.justBefore()
		if holder := w.entry("job-0").Holder; holder != "" || len(w.callsOf("")) > 0 {
			t.Errorf("before it was due, %q held the lock and %d had run", holder, len(w.callsOf("")))
		}
		w.pass(time.Millisecond)
		if ran := len(w.callsOf("")); ran != 100 {
			t.Errorf("%d ran when they were due", ran)
		}
	})
}

func TestAPlannedBurstWaitsForAClockThatIsSetBack(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", manyJobs(100)...)
		w.justBefore()
		a.skew.Store(int64(-5 * time.Second))
		w.pass(4 * time.Second)
		w.wantRuns("job-0")
		w.pass(2500 * time.Millisecond)
		w.wantRuns("job-0", 1, 2)
	})
}

func TestAPauseDuringThePlanningOfABurstTakesHoldAfterIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", manyJobs(100)...)
		w.justBefore()
		w.order(state.Request{Job: "job-0", Action: state.ActionPause})
		if w.record("job-0").Pause.At != 0 {
			t.Error("the pause was confirmed with a claim still to come")
		}
		w.pass(3 * time.Second)
		w.wantHistory("job-0", "1s succeeded")
	})
}

func TestAReplicaThatStopsAfterPlanningABurstLeavesItToAnother(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", manyJobs(100)...)
		w.justBefore()
		a.stop()
		if ran := len(w.callsOf("")); ran > 0 {
			t.Errorf("%d ran on a replica that was told to stop", ran)
		}
		w.start("b", manyJobs(100)...)
		w.pass(500 * time.Millisecond)
		w.wantHistory("job-0", "1s succeeded")
	})
}

// In fake time a loop that spins never lets the burst come due.
func TestAReplicaThatCannotClaimSleepsUntilItsBurst(t *testing.T) {
	simulate(t, func(w *world) {
		table := manyJobs(100)
		for i := range table {
			table[i].Schedule[0] = "@every 10s"
		}
		a := w.start("a", table...)
		a.link.cut.Store(true)
		w.pass(12 * time.Second)
		w.wantRuns("job-0")
		a.link.cut.Store(false)
		w.pass(time.Second)
		w.wantRuns("job-0", 10)
	})
}
