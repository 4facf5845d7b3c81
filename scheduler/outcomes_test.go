package scheduler_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func TestRunsThatEndTogetherShareARoundTrip(t *testing.T) {
	simulate(t, func(w *world) {
		var started atomic.Int64
		w.work = func(ctx context.Context, run *jobs.Run) error {
			return lasting(500*time.Millisecond+time.Duration(started.Add(1))*10*time.Microsecond)(ctx, run)
		}
		a := w.start("a", manyJobs(100)...)
		w.pass(1400*time.Millisecond - w.now())
		a.link.trips.Store(0)
		w.pass(110 * time.Millisecond)
		w.wantHistory("job-0", "1s succeeded")
		if trips := a.link.trips.Load(); trips != 1 {
			t.Errorf("100 outcomes took %d round trips", trips)
		}
	})
}

func TestOutcomesGiveWayToABurstButNotForLong(t *testing.T) {
	for _, c := range []struct {
		jobs int
		wait time.Duration
	}{{1, 0}, {101, 3 * time.Millisecond}, {8000, 200 * time.Millisecond}} {
		t.Run(c.wait.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.start("a", manyJobs(c.jobs)...)
				w.pass(time.Second + c.wait - w.now() - time.Microsecond)
				w.wantHistory("job-0", "")
				w.pass(time.Microsecond + c.wait/50) // they may also wait for each other
				w.wantHistory("job-0", "1s succeeded")
			})
		})
	}
}

func TestWhatWaitsBehindARunDoesNotWaitForALargeBurst(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(ctx context.Context, run *jobs.Run) error {
			if run.Job != "queue" {
				return nil
			}
			return lasting(110*time.Millisecond)(ctx, run)
		}
		w.start("a", append(manyJobs(4000), job("queue", "@manual"))...)
		w.pass(900*time.Millisecond - w.now())
		for range 2 {
			w.order(state.Request{Job: "queue", Action: state.ActionTrigger})
		}
		w.pass(500 * time.Millisecond)
		runs := w.callsOf("queue")
		if gap := runs[1].began - runs[0].ended; gap > 50*time.Millisecond {
			t.Errorf("the queued run waited %v", gap)
		}
	})
}
