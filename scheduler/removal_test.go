package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/spec"
)

func queued(name string) spec.Job {
	j := leased(name, everySecond)
	j.Overlap = spec.OverlapQueue
	return j
}

func (w *world) wantLastReason(job, want string) {
	w.Helper()
	if history := w.history(job); len(history) == 0 || history[len(history)-1].Reason != want {
		w.Errorf("the history of %s is %+v, and should end with the reason %q", job, history, want)
	}
}

func TestFiringsOverdueWhenTheirJobIsRemovedAreMissed(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Minute)
		hog := job("hog", "@at 2000-01-01T00:00:01Z")
		a := w.startWith(scheduler.Options{ID: "a", MaxRunning: 1, Table: spec.Table{Jobs: []spec.Job{hog, job("j", "@every 2s")}}})
		w.pass(6 * time.Second)
		w.reload(a, hog)
		w.pass(10 * time.Second)
		w.wantHistory("j", "2s-6s missed")
		w.wantLastReason("j", "the job was removed before it could start")
		w.wantLogged("the job was removed")
	})
}

func TestAQueueIsMissedOnceItsRemovedJobsRunHasEnded(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(10 * time.Second)
		replicas := w.startAll(queued("j"))
		w.pass(4 * time.Second)
		for _, r := range replicas {
			w.reload(r)
		}
		w.pass(10 * time.Second)
		w.wantHistory("j", "1s succeeded, 2s-4s missed")
	})
}

func TestAJobIsNotClosedWhileAnotherReplicaHasIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = func(context.Context, *jobs.Run) error { return errors.New("no") }
		j := job("j", "@at 2000-01-01T00:00:01Z")
		j.Retry = spec.Retry{Attempts: 3, Backoff: 10 * time.Second}
		a, b := w.start("a", j), w.start("b", j)
		w.pass(2 * time.Second)
		w.reload(a)
		w.pass(10 * time.Second)
		w.wantHistory("j", "1s failed, 1s failed")
		w.reload(b)
		w.pass(2 * time.Second)
		w.wantHistory("j", "1s failed, 1s failed, 1s missed")
	})
}

func TestAJobEndsWhenTheLastReplicaDropsItWhicheverClosesIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Minute)
		hog, j := job("hog", "@at 2000-01-01T00:00:01Z"), job("j", "@every 2s")
		j.Requires = map[string]string{"zone": "b"}
		table := spec.Table{Jobs: []spec.Job{hog, j}}
		b := w.startWith(scheduler.Options{ID: "b", MaxRunning: 1, Labels: j.Requires, Table: table})
		w.pass(time.Second)
		a := w.start("a", hog, j)
		w.pass(5700*time.Millisecond - w.now())
		w.reload(a, hog)
		w.pass(600 * time.Millisecond)
		w.reload(b, hog)
		w.pass(10 * time.Second)
		w.wantHistory("j", "2s-6s missed")
	})
}

func TestTheRunOfADeadReplicaIsLostAlthoughItsJobWasRemoved(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(time.Minute)
		replicas := w.startAll(queued("j"))
		w.pass(2 * time.Second)
		dead := w.runner("j")
		dead.kill()
		for _, r := range replicas {
			if r != dead {
				w.reload(r)
			}
		}
		w.pass(20 * time.Second)
		w.wantHistory("j", "1s lost, 2s missed")
	})
}

func TestFiringsOverdueWhenADynamicJobIsDeletedAreMissed(t *testing.T) {
	for name, again := range map[string]bool{"for good": false, "and made again": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.define(job("j", "@every 10s"))
				w.start("a").stop()
				w.pass(35 * time.Second)
				w.define(spec.Job{Name: "j"})
				if again {
					w.define(job("j", "@every 10s"))
				} else {
					w.pass(time.Minute)
				}
				w.start("a")
				w.pass(2 * time.Second)
				w.wantHistory("j", "10s-30s missed")
			})
		})
	}
}

func TestAJobThatLeftWithItsReplicasHasADayToComeBack(t *testing.T) {
	simulate(t, func(w *world) {
		back, gone := job("back", "@every 25s"), job("gone", "@every 25s")
		w.start("old", back, gone).stop()
		w.start("new")
		w.pass(65 * time.Second) // the first sweep finds that nobody has them
		w.sweepIn(day - time.Hour)
		w.start("late", back)
		w.wantHistory("back", "25s missed, 50s succeeded")
		w.wantHistory("gone", "")
		w.sweepIn(day + time.Hour)
		w.sweepIn(day + 2*time.Hour)
		w.wantHistory("gone", "25s-50s missed")
	})
}
