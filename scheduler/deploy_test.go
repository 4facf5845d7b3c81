package scheduler_test

import (
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

func (w *world) reload(r *replica, table ...spec.Job) {
	w.Helper()
	if err := r.Reload(spec.Table{Jobs: table}); err != nil {
		w.Fatal(err)
	}
	w.pass(0)
}

func TestAJobThatOnlySomeReplicasHaveRunsOnThose(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", job("common", everySecond), job("own", everySecond))
		w.start("b", job("common", everySecond))
		w.start("c")
		w.pass(3 * time.Minute) // past the first sweep of old records
		w.wantRuns("common", upTo(180)...)
		w.wantRuns("own", upTo(180)...)
		if slices.ContainsFunc(w.callsOf("own"), func(c call) bool { return c.replica != "a" || c.began != c.due }) {
			t.Error("the job ran elsewhere, or late")
		}
	})
}

func TestAChangedScheduleNeverFiresForThePast(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("mail", "10 * * * * *"))
		w.pass(40 * time.Second)
		w.reload(a, job("mail", "30 * * * * *"))
		w.pass(55 * time.Second)
		w.wantHistory("mail", "10s succeeded, 1m30s succeeded")
	})
}

func TestFiringsOverdueAtAChangeAreMissed(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", job("mail", "@every 10s")).stop()
		w.pass(35 * time.Second)
		w.start("a", job("mail", "@every 7s"))
		w.pass(3 * time.Second)
		if missed := w.history("mail")[0]; missed.Count != 3 || missed.Reason != "the schedule changed" {
			t.Errorf("the first outcome is %+v", missed)
		}
		if calls := w.callsOf("mail"); len(calls) > 0 && calls[0].due < 35*time.Second {
			t.Errorf("it fired for the past: %+v", calls)
		}
	})
}

func TestTheDefinitionLoadedLastWinsAlsoInARollback(t *testing.T) {
	simulate(t, func(w *world) {
		before, after := job("j", "10 * * * * *"), job("j", "40 * * * * *")
		replicas := w.startAll(before)
		w.pass(20 * time.Second)
		w.reload(replicas[0], after)
		w.pass(90 * time.Second)
		w.wantLogged("replicas have different tables")
		w.reload(replicas[0], before)
		w.pass(90 * time.Second)
		w.wantRuns("j", 10, 40, 100, 130, 190)
	})
}

func TestARollingDeployOfNewArgsDropsNoFiring(t *testing.T) {
	simulate(t, func(w *world) {
		before, after := manyJobs(10), manyJobs(10)
		for i := range after {
			after[i].Args = map[string]int{"version": 2}
		}
		for i, old := range w.startAll(before...) {
			w.pass(2 * time.Second)
			w.start("new-"+old.ID(), after...)
			old.stop()
			if i == 0 {
				defer func(since time.Duration) {
					if slices.ContainsFunc(w.callsOf(""), func(c call) bool { return c.due > since && len(c.replica) == 1 }) {
						t.Error("an old replica ran its old definition")
					}
				}(w.now())
			}
		}
		w.pass(2 * time.Second)
		for _, j := range before {
			w.wantRuns(j.Name, upTo(8)...)
		}
	})
}

func TestAReloadLeavesRunningJobsAlone(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(4500 * time.Millisecond)
		a := w.start("a", leased("removed", everySecond), leased("changed", everySecond))
		w.pass(time.Second)
		w.reload(a, leased("changed", "@every 3s"))
		w.pass(5 * time.Second)
		w.wantHistory("removed", "1s succeeded")
		w.wantHistory("changed", "1s succeeded, 3s skipped")
		w.wantRuns("changed", 1, 6)
	})
}

func TestABadTableLeavesTheOldOneRunning(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a", job("j", everySecond))
		bad := job("j", everySecond)
		bad.Handler = "unknown"
		err := a.Reload(spec.Table{Jobs: []spec.Job{bad}})
		w.pass(2 * time.Second)
		w.wantRuns("j", 1, 2)
		board, _ := w.store.ReadBoard(t.Context())
		if err == nil || board.Members[0].LoadError != err.Error() {
			t.Errorf("Reload = %v, and the cluster is told %q", err, board.Members[0].LoadError)
		}
	})
}

func TestAJobPausedInTheFileStartsFromItsUnpausing(t *testing.T) {
	simulate(t, func(w *world) {
		paused := job("j", everySecond)
		paused.Paused = true
		a := w.start("a", job("j", everySecond))
		w.pass(time.Second)
		w.reload(a, paused)
		w.pass(10 * time.Second)
		w.reload(a, job("j", everySecond))
		w.pass(time.Second)
		w.wantHistory("j", "1s succeeded, 12s succeeded")
	})
}

func TestAReloadChangesTheCalendarsOfFileJobsAndDynamicJobs(t *testing.T) {
	simulate(t, func(w *world) {
		listed, dynamic := job("listed", everySecond), job("dynamic", everySecond)
		listed.Exclude, dynamic.Exclude = []string{"off"}, []string{"off"}
		offOn := func(date string) spec.Table {
			return spec.Table{Jobs: []spec.Job{listed}, Calendars: map[string]schedule.CalendarSpec{"off": {Dates: []string{date}}}}
		}
		a := w.startWith(scheduler.Options{ID: "a", Table: offOn("2000-01-02"), DynamicHandlers: []string{"work"}})
		w.define(dynamic)
		w.pass(2 * time.Second)
		if err := a.Reload(offOn("2000-01-01")); err != nil {
			w.Fatal(err)
		}
		w.pass(3 * time.Second)
		w.wantRuns("listed", 1, 2)
		w.wantRuns("dynamic", 1, 2)
	})
}

func TestIdleJobsAreReadAgainAFewAtATime(t *testing.T) {
	simulate(t, func(w *world) {
		table := manyJobs(300)
		for i := range table {
			table[i].Schedule[0] = "@yearly"
		}
		a := w.start("a", table...)
		w.pass(time.Second)
		var total, most int64
		a.link.ops.Store(0)
		for range 30 {
			w.pass(10 * time.Second)
			read := a.link.ops.Swap(0)
			total, most = total+read, max(most, read)
		}
		if total != 300 || most > 30 {
			t.Errorf("%d reads in five minutes, up to %d together", total, most)
		}
	})
}
