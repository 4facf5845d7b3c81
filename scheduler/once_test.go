package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func manyJobs(n int) (table []spec.Job) {
	for i := range n {
		table = append(table, job(fmt.Sprint("job-", i), everySecond))
	}
	return table
}

func TestReplicasJoinAndLeaveAndEachFiringRunsOnce(t *testing.T) {
	simulate(t, func(w *world) {
		table := manyJobs(60)
		a := w.start("a", table...)
		w.pass(3 * time.Second)
		b, _ := w.start("b", table...), w.start("c", table...)
		w.pass(6 * time.Second)
		a.stop()
		w.pass(3 * time.Second)
		w.start("d", table...)
		b.stop()
		w.pass(3 * time.Second)

		share := map[string]int{}
		for _, c := range w.callsOf("") {
			if c.due == 8*time.Second {
				share[c.replica]++
			}
			if late := c.began - c.due; late > time.Millisecond {
				t.Errorf("%s began %v late", c.id, late)
			}
		}
		if len(share) != 3 {
			t.Errorf("the work was shared as %v", share)
		}
		for _, j := range table {
			w.wantRuns(j.Name, upTo(15)...)
			w.wantAccounted(j.Name, 15)
		}
	})
}

func TestTheStoresWorkDoesNotGrowWithTheReplicas(t *testing.T) {
	simulate(t, func(w *world) {
		for i := range 10 {
			w.start(fmt.Sprint("r", i), manyJobs(50)...)
		}
		w.pass(2 * time.Second)
		for _, r := range w.replicas {
			r.link.ops.Store(0)
		}
		w.pass(10 * time.Second)
		var ops int64
		for _, r := range w.replicas {
			ops += r.link.ops.Load()
		}
		if ops != 3*500 {
			t.Errorf("500 firings took %d operations, want a claim, a release and a look each", ops)
		}
	})
}

func TestAQuickJobRunsOnceWhateverTheClocksSay(t *testing.T) {
	for _, skew := range []time.Duration{-700 * time.Millisecond, -2 * time.Second, 2 * time.Second, 10 * time.Minute} {
		t.Run(skew.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				table := manyJobs(9)
				w.startAll(table...)[1].skew.Store(int64(skew))
				w.pass(30 * time.Second)
				for _, j := range table {
					w.wantRuns(j.Name, upTo(30)...)
				}
				for _, c := range w.callsOf("") {
					if c.began < c.due {
						t.Errorf("%s began %v early", c.id, c.due-c.began)
					}
				}
			})
		})
	}
}

func TestAFastClockTakesNoLiveRunAndIsReported(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(50 * time.Second)
		w.start("a", job("long", "@every 1m"))
		w.pass(61 * time.Second)
		w.start("b", job("long", "@every 1m")).skew.Store(int64(10 * time.Minute))
		w.pass(55 * time.Second)
		w.wantHistory("long", "1m0s succeeded")
		w.wantLogged(`"ahead":600000`)
	})
}

func TestAnIntervalDoesNotCountFromEachReplicasStart(t *testing.T) {
	simulate(t, func(w *world) {
		for _, id := range []string{"a", "b", "c"} {
			w.start(id, job("tick", "@every 4s"))
			w.pass(time.Second)
		}
		w.pass(21 * time.Second)
		w.wantRuns("tick", 4, 8, 12, 16, 20, 24)
	})
}

func TestAnIntervalLongerThanAnyReplicaLivesStillFires(t *testing.T) {
	simulate(t, func(w *world) {
		for i := range 13 {
			r := w.start(fmt.Sprint("r", i), job("tick", "@every 20s"))
			w.pass(3 * time.Second)
			r.stop()
			w.pass(4 * time.Second)
		}
		w.wantRuns("tick", 20, 40, 60, 80)
	})
}

func TestAClockSetBackRepeatsNothing(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("tick", everySecond))
		w.pass(15 * time.Second)
		a.skew.Store(int64(-10 * time.Second))
		w.pass(15 * time.Second)
		w.wantRuns("tick", upTo(20)...)
	})
}

func TestClockStepsAreLoggedAndUseUpNothing(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("tick", everySecond))
		w.pass(2 * time.Second)
		a.skew.Store(int64(time.Hour))
		w.pass(2 * time.Second)
		a.skew.Store(0)
		w.pass(2 * time.Second)
		w.wantRuns("tick", upTo(6)...)
		w.wantLogged("clock moved")
	})
}

func TestALostReplyCostsNeitherTheFiringNorItsOutcome(t *testing.T) {
	for _, kind := range []driver.Kind{driver.Acquire, driver.Release} {
		t.Run(fmt.Sprint(kind), func(t *testing.T) {
			simulate(t, func(w *world) {
				a := w.start("a", job("tick", "@every 2s"))
				a.link.loseReply.Store(int32(kind))
				w.pass(5 * time.Second)
				w.wantRuns("tick", 2, 4)
				w.wantHistory("tick", "2s succeeded, 4s succeeded")
			})
		})
	}
}

func TestAClaimConfirmedAfterAnOutageGivesWayToTheNewestFiring(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("tick", "@every 2s"))
		a.link.loseReply.Store(int32(driver.Acquire))
		w.pass(1750 * time.Millisecond)
		a.link.cut.Store(true)
		w.pass(9 * time.Second)
		a.link.cut.Store(false)
		w.pass(1500 * time.Millisecond)
		w.wantRuns("tick", 10, 12)
		w.wantHistory("tick", "2s missed, 4s-8s missed, 10s succeeded, 12s succeeded")
	})
}

func TestAReplicaWaitsForAStoreThatIsDownAtTheStart(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		a.link.cut.Store(true)
		w.pass(5 * time.Second)
		if err := a.Reload(spec.Table{Jobs: manyJobs(1)}); err != nil || a.Ready() {
			t.Errorf("Reload = %v, Ready = %v", err, a.Ready())
		}
		w.pass(5 * time.Second)
		w.wantLogged("the link is cut")
		a.link.cut.Store(false)
		w.pass(3 * time.Second)
		w.wantRuns("job-0", 11, 12, 13)
	})
}

func TestADamagedRecordStopsOnlyItsJobAndIsLeftAlone(t *testing.T) {
	simulate(t, func(w *world) {
		w.startAll(manyJobs(2)...)
		w.pass(2 * time.Second)
		w.apply(state.Put(w.store.JobKey("job-0"), []byte("not a record")))
		w.pass(20 * time.Second)
		w.wantRuns("job-0", 1, 2)
		w.wantRuns("job-1", upTo(22)...)
		w.wantLogged("record cannot be read")
		if got := string(w.entry("job-0").Record); got != "not a record" {
			t.Errorf("the record was overwritten with %q", got)
		}

		w.apply(state.Put(w.store.JobKey("job-0"), nil))
		w.pass(12 * time.Second)
		if calls := w.callsOf("job-0"); calls[len(calls)-1].due != 34*time.Second {
			t.Errorf("once the record is removed the job last ran for %v", calls[len(calls)-1].due)
		}
	})
}
