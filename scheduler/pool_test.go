package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/spec"
)

// startPooled starts a replica whose jobs all share a pool.
func (w *world) startPooled(id string, limit int, table ...spec.Job) *replica {
	for i := range table {
		table[i].Pool = "db"
	}
	return w.startWith(scheduler.Options{ID: id, Table: spec.Table{Jobs: table, Pools: map[string]spec.Pool{"db": {Limit: limit}}}})
}

func once(name string, second int) spec.Job {
	return job(name, fmt.Sprintf("@at 2000-01-01T00:00:%02dZ", second))
}

func TestAReplicaThatDiesInLineForAPoolHoldsNobodyUp(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(1400 * time.Millisecond)
		w.startPooled("a", 1, once("first", 1), once("next", 3))
		dead := []*replica{w.startPooled("b", 1, once("b", 2)), w.startPooled("c", 1, once("c", 2))}
		w.pass(2 * time.Second)
		for _, r := range dead {
			r.kill()
		}
		w.pass(2 * time.Second)
		if calls := w.callsOf("next"); len(calls) != 1 || calls[0].began > calls[0].due+100*time.Millisecond {
			t.Errorf("the job that came next ran as %+v", calls)
		}
	})
}

func TestADeadReplicaKeepsOnlyTheSlotOfItsRun(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(1400 * time.Millisecond)
		w.startPooled("a", 2, job("tick", "1/2 * * * * *"))
		b := w.startPooled("b", 2, once("running", 1), once("waiting", 2))
		w.pass(2 * time.Second)
		b.kill()
		w.pass(8 * time.Second)
		w.wantRuns("tick", 1, 3, 5, 7, 9)
		if calls := w.callsOf("tick"); slices.ContainsFunc(calls, func(c call) bool { return c.began > c.due+100*time.Millisecond }) {
			t.Errorf("some were late: %+v", calls)
		}
	})
}

func TestABusyReplicaLeavesAPoolToOneThatHasWaited(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(300 * time.Millisecond)
		w.startPooled("busy", 1, manyJobs(20)...)
		w.startPooled("other", 1, once("patient", 2))
		w.pass(3 * time.Second)
		if calls := w.callsOf("patient"); len(calls) != 1 || calls[0].began > calls[0].due+600*time.Millisecond {
			t.Errorf("it should have waited for two runs at most: %+v", calls)
		}
	})
}
