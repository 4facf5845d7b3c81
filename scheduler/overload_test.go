package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/spec"
)

func TestASwampedReplicaSeesToItsOwnJobsBeforeItsPeers(t *testing.T) {
	simulate(t, func(w *world) {
		var table []spec.Job
		for i := range 2400 {
			table = append(table, once(fmt.Sprint("job-", i), 3))
		}
		a, b := w.start("a", table...), w.start("b", table...)
		w.pass(2900*time.Millisecond - w.now())
		b.kill()
		a.link.ops.Store(0)
		a.link.delay.Store(int64(300 * time.Millisecond))
		w.pass(390 * time.Millisecond)
		if sent := a.link.ops.Load(); sent > 1400 {
			t.Errorf("it sent %d operations while its own half of %d claims was unanswered", sent, len(table))
		}
		w.pass(700 * time.Millisecond)
		if ran := len(w.callsOf("")); ran != len(table) {
			t.Errorf("%d of %d ran", ran, len(table))
		}
	})
}

func TestAQuickRunThatStartsAfterItsNextFiringTakesNoExtraWrite(t *testing.T) {
	simulate(t, func(w *world) {
		w.work = lasting(10 * time.Millisecond)
		a := w.start("a", job("j", everySecond))
		w.pass(900*time.Millisecond - w.now())
		a.link.delay.Store(int64(1100 * time.Millisecond))
		w.pass(2400 * time.Millisecond) // a claim and a release
		w.wantHistory("j", "1s succeeded")
		a.link.delay.Store(0)
	})
}
