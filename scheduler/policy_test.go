package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

var errBroken = errors.New("broken")

// failingUntil returns a handler that fails before a time, and succeeds from then on.
func (w *world) failingUntil(mended time.Duration) func(context.Context, *jobs.Run) error {
	return func(context.Context, *jobs.Run) error {
		if w.now() < mended {
			return errBroken
		}
		return nil
	}
}

// mostAtOnce returns the greatest number of calls that were running together.
func mostAtOnce(calls []call) (most int) {
	for _, c := range calls {
		running := 0
		for _, other := range calls {
			if other.began <= c.began && (other.ended > c.began || other.ended == 0) {
				running++
			}
		}
		most = max(most, running)
	}
	return most
}

func TestOverlap(t *testing.T) {
	for policy, want := range map[spec.Overlap]struct {
		history string
		atOnce  int
	}{
		spec.OverlapSkip:    {"1s succeeded, 2s-3s skipped, 4s succeeded, 5s-6s skipped", 1},
		spec.OverlapQueue:   {"1s succeeded, 2s succeeded", 1},
		spec.OverlapReplace: {"1s cancelled, 2s cancelled, 3s cancelled, 4s cancelled, 5s cancelled, 6s cancelled", 1},
		spec.OverlapAllow:   {"1s succeeded, 2s succeeded, 3s succeeded, 4s succeeded", 3},
	} {
		t.Run(string(policy), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.work = lasting(2600 * time.Millisecond)
				j := job("j", everySecond)
				j.Overlap = policy
				w.startAll(j)
				w.pass(7 * time.Second)
				w.wantHistory("j", want.history)
				if got := mostAtOnce(w.callsOf("j")); got != want.atOnce {
					t.Errorf("%d ran at once, want %d", got, want.atOnce)
				}
			})
		})
	}
}

func TestQueuesAndParallelRunsAreBounded(t *testing.T) {
	for policy, want := range map[spec.Overlap][3]int{spec.OverlapQueue: {1, 100, 19}, spec.OverlapAllow: {100, 0, 20}} {
		t.Run(string(policy), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.work = lasting(time.Hour)
				j := job("j", everySecond)
				j.Overlap = policy
				w.start("a", j)
				w.pass(2 * time.Minute)
				if r := w.record("j"); [3]int{len(r.Active), len(r.Pending), r.Skipped.Count} != want {
					t.Errorf("%d active, %d pending, %d skipped; want %v", len(r.Active), len(r.Pending), r.Skipped.Count, want)
				}
			})
		})
	}
}

func TestMisfireAfterEveryReplicaWasStopped(t *testing.T) {
	for policy, want := range map[spec.Misfire]string{
		spec.MisfireRunOnce: "10s-50s missed, 1m0s succeeded, 1m10s succeeded",
		spec.MisfireSkip:    "10s-1m0s missed, 1m10s succeeded",
		spec.MisfireRunAll:  "10s-30s missed, 40s succeeded, 50s succeeded, 1m0s succeeded, 1m10s succeeded",
	} {
		t.Run(string(policy), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.work = lasting(500 * time.Millisecond)
				j := job("j", "@every 10s")
				if j.Misfire = policy; policy == spec.MisfireSkip {
					j.MisfireAfter = 2 * time.Second
				} else if policy == spec.MisfireRunAll {
					j.MaxCatchUp = 3
				}
				w.start("first", j).stop()
				w.pass(63 * time.Second)
				w.startAll(j)
				w.pass(8 * time.Second)
				w.wantHistory("j", want)
				calls := w.callsOf("j")
				for i := 1; i < len(calls); i++ {
					if before, c := calls[i-1], calls[i]; c.due <= before.due || c.began < before.ended || c.token <= before.token {
						t.Errorf("%+v came after %+v", c, before)
					}
				}
			})
		})
	}
}

func TestAMonthsOutageIsOneRowAndOneRun(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", job("j", everySecond)).stop()
		w.pass(30 * 24 * time.Hour)
		w.start("a", job("j", everySecond))
		w.wantHistory("j", "1s-719h59m59s missed, 720h0m0s succeeded")
		if count := w.history("j")[0].Count; count != 30*24*3600-1 {
			t.Errorf("the row counts %d firings", count)
		}
	})
}

func TestRetriesBackOffSurviveARestartAndAlertOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = w.failingUntil(3 * time.Minute)
		j := job("j", "@every 1m")
		j.Retry = spec.Retry{Attempts: 4, Backoff: 4 * time.Second, MaxBackoff: 10 * time.Second}
		a := w.start("a", j)
		w.pass(62 * time.Second)
		if holder := w.entry("j").Holder; holder != "" {
			t.Errorf("a pending retry holds the lock as %s", holder)
		}
		a.stop()
		w.startAll(j)
		w.pass(30 * time.Second)

		var began []float64
		for i, c := range w.callsOf("j") {
			if began = append(began, c.began.Seconds()); c.attempt != i+1 || c.id != "j@2000-01-01T00:01:00Z" {
				t.Errorf("call %d is %+v", i, c)
			}
		}
		if !slices.Equal(began, []float64{60, 64, 72, 82}) {
			t.Errorf("attempts began at %v", began)
		}
		w.pass(2 * time.Minute)
		if got := w.alerts(); !slices.Equal(got, []string{"failed", "recovered"}) {
			t.Errorf("alerts: %v", got)
		}
	})
}

func TestAPermanentErrorIsNotRetriedAndATimeoutIs(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(ctx context.Context, run *jobs.Run) error {
			if run.Job == "permanent" {
				return jobs.Permanent(errBroken)
			}
			<-ctx.Done()
			return nil
		}
		permanent, slow := job("permanent", "@every 1m"), job("slow", "@every 1m")
		permanent.Retry.Attempts, slow.Retry.Attempts, slow.Timeout = 2, 2, time.Second
		w.start("a", permanent, slow)
		w.pass(100 * time.Second)
		w.wantHistory("permanent", "1m0s failed")
		w.wantHistory("slow", "1m0s failed, 1m0s failed")
		if cause := w.callsOf("slow")[0].cause; !errors.Is(cause, jobs.ErrTimeout) {
			t.Errorf("the cause is %v", cause)
		}
	})
}

func TestAFiringOverlapsWithAPendingRetry(t *testing.T) {
	for policy, want := range map[spec.Overlap]string{
		spec.OverlapSkip:    "2s failed, 2s succeeded, 4s-6s skipped, 8s succeeded",
		spec.OverlapQueue:   "2s failed, 2s succeeded, 4s succeeded, 6s succeeded, 8s succeeded",
		spec.OverlapReplace: "2s failed, 2s cancelled, 4s succeeded, 6s succeeded, 8s succeeded",
	} {
		t.Run(string(policy), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.work = w.failingUntil(3 * time.Second)
				j := job("j", "@every 2s")
				j.Overlap, j.Retry = policy, spec.Retry{Attempts: 2, Backoff: 5 * time.Second}
				w.startAll(j)
				w.pass(8 * time.Second)
				w.wantHistory("j", want)
			})
		})
	}
}

func TestTheNextFiringSeesTheCheckpointAndTheLastSuccess(t *testing.T) {
	simulate(t, func(w *world) {
		var saw []string
		w.work = func(ctx context.Context, run *jobs.Run) error {
			saw = append(saw, fmt.Sprintf("%q %d", run.Checkpoint(), run.LastSuccess.Second()))
			if err := run.SaveCheckpoint(ctx, append(run.Checkpoint(), 'x')); err != nil || len(saw) == 2 {
				return errBroken
			}
			return nil
		}
		w.startAll(job("j", everySecond))
		w.pass(4 * time.Second)
		if want := []string{`"" 0`, `"x" 1`, `"xx" 1`, `"xxx" 3`}; !slices.Equal(saw, want) {
			t.Errorf("the runs saw %q, want %q", saw, want)
		}
	})
}

func TestJitterDelaysEachFiringWithinItsBound(t *testing.T) {
	simulate(t, func(w *world) {
		j := job("j", "@every 10s")
		j.Jitter = 5 * time.Second
		w.startAll(j)
		w.pass(105 * time.Second)
		w.wantRuns("j", 10, 20, 30, 40, 50, 60, 70, 80, 90, 100)
		delays := map[time.Duration]bool{}
		for _, c := range w.callsOf("j") {
			if delays[c.began-c.due] = true; c.began < c.due || c.began >= c.due+j.Jitter {
				t.Errorf("%s began at %v", c.id, c.began)
			}
		}
		if len(delays) < 8 {
			t.Errorf("the delays hardly vary: %v", delays)
		}
	})
}

func TestAPoolLimitsTheClusterAndStarvesNoJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(700 * time.Millisecond)
		table := spec.Table{Jobs: manyJobs(10), Pools: map[string]spec.Pool{"db": {Limit: 2}}}
		for i := range table.Jobs {
			table.Jobs[i].Pool, table.Jobs[i].Priority = "db", i
		}
		for _, id := range []string{"a", "b", "c"} {
			w.startWith(scheduler.Options{ID: id, Table: table})
		}
		w.pass(time.Minute)
		if most, calls := mostAtOnce(w.callsOf("")), len(w.callsOf("")); most != 2 || calls < 160 {
			t.Errorf("%d ran at once and %d in all, want 2 and a busy pool", most, calls)
		}
		for _, j := range table.Jobs {
			if runs := len(w.callsOf(j.Name)); runs < 6 {
				t.Errorf("%s ran only %d times", j.Name, runs)
			}
			w.wantAccounted(j.Name, 45)
		}
	})
}

func TestPriorityDecidesWhoGoesFirstOnAFullReplica(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Second)
		var table spec.Table
		for _, priority := range []int{1, 3, -1, 2} {
			j := job(fmt.Sprint(priority), "@every 10s")
			j.Priority = priority
			table.Jobs = append(table.Jobs, j)
		}
		w.startWith(scheduler.Options{Table: table, MaxRunning: 1})
		w.pass(15 * time.Second)
		var order []string
		for _, c := range w.callsOf("") {
			order = append(order, c.job)
		}
		if !slices.Equal(order, []string{"3", "2", "1", "-1"}) || mostAtOnce(w.callsOf("")) != 1 {
			t.Errorf("they ran in the order %v, %d at once", order, mostAtOnce(w.callsOf("")))
		}
	})
}

func TestFullReplicasLeaveJobsToThoseWithRoom(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Hour)
		for id, limit := range map[string]int{"a": 1, "b": 1, "c": 20} {
			w.startWith(scheduler.Options{ID: id, MaxRunning: limit, Table: spec.Table{Jobs: manyJobs(20)}})
		}
		w.pass(time.Second)
		share := map[string]int{}
		for _, c := range w.callsOf("") {
			share[c.replica]++
		}
		if len(w.callsOf("")) != 20 || share["a"] > 1 || share["b"] > 1 {
			t.Errorf("the runs were shared as %v", share)
		}
	})
}

func TestAJobRunsOnlyWhereItsLabelsAre(t *testing.T) {
	simulate(t, func(w *world) {
		table := spec.Table{Jobs: manyJobs(6)}
		for i := range table.Jobs {
			table.Jobs[i].Requires = map[string]string{"zone": "b"}
		}
		for _, zone := range []string{"a", "b", "c"} {
			w.startWith(scheduler.Options{ID: zone, Labels: map[string]string{"zone": zone}, Table: table})
		}
		w.pass(3 * time.Second)
		calls := w.callsOf("")
		if len(calls) != 18 || slices.ContainsFunc(calls, func(c call) bool { return c.replica != "b" || c.began != c.due }) {
			t.Errorf("calls: %+v", calls)
		}
	})
}

func TestSuccessesDoNotPushTheLastFailureOut(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = w.failingUntil(2 * time.Second)
		w.startWith(scheduler.Options{HistoryRuns: 2, Table: spec.Table{Jobs: manyJobs(1)}})
		w.pass(10 * time.Second)
		w.wantHistory("job-0", "1s failed, 9s succeeded, 10s succeeded")
		if failure := w.history("job-0")[0]; failure.Error != "broken" || failure.Status.Lane() != state.Trouble {
			t.Errorf("the failure is %+v", failure)
		}
	})
}
