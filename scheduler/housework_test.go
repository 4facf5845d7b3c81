package scheduler_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/internal/janitor"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func (w *world) wantNames(space string, want ...string) {
	w.Helper()
	entries, _ := w.store.List(w.Context(), space)
	if got := slices.Sorted(maps.Keys(entries)); !slices.Equal(got, want) {
		w.Errorf("%s holds %q, want %q", space, got, want)
	}
}

// sweepIn does the leader's housework as it would be done some time from now.
func (w *world) sweepIn(d time.Duration) {
	w.Helper()
	if err := janitor.New(janitor.Options{Store: w.store, HistoryRuns: 1000}).Sweep(w.Context(), state.TimeOf(time.Now().Add(d))); err != nil {
		w.Fatal(err)
	}
	w.pass(0)
}

const day = 24 * time.Hour

func TestRecordsGoAWeekAfterTheLastReplicaHadTheirJobs(t *testing.T) {
	simulate(t, func(w *world) {
		kept, gone, back := job("kept", "@yearly"), job("gone", "@yearly"), job("back", "@yearly")
		a := w.start("a", kept, gone, back)
		w.apply(state.Put(w.store.JobKey("damaged"), []byte("?")))
		w.reload(a, kept)
		w.pass(2 * time.Minute) // the replica's own sweep marks them
		w.reload(a, kept, back)
		w.reload(a, kept)
		w.sweepIn(6 * day)
		w.wantNames(w.store.Jobs, "back", "damaged", "gone", "kept")
		w.sweepIn(8 * day)
		w.wantNames(w.store.Jobs, "back", "damaged", "kept")
		board, _ := w.store.ReadBoard(t.Context())
		inUse := board.Members[0].Table.Layout
		w.wantNames(w.store.Tables, inUse+"/0", inUse+"/1")
	})
}

func TestFinishedOneOffJobsLeaveNothingForGood(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a")
		w.define(job("done", "@at 2000-01-01T00:00:01Z"))
		w.define(job("future", "@at 2001-01-01T00:00:00Z"))
		w.pass(time.Second)
		w.sweepIn(day - time.Hour)
		w.sweepIn(day + time.Hour)
		w.wantHistory("done", "1s succeeded")
		w.sweepIn(day + 3*time.Hour)
		w.wantNames(w.store.Jobs, "future")
		w.sweepIn(9 * day)
		w.wantNames(w.store.Dynamic, "future")
	})
}

func TestTheBoardIsClearedOfDeadReplicasAndOldRequests(t *testing.T) {
	simulate(t, func(w *world) {
		replicas := w.startAll(job("j", "@manual"))
		w.order(state.Request{Job: "j", Action: state.ActionTrigger})
		replicas[0].kill()
		replicas[1].stop()
		w.pass(62 * time.Second)
		entries, _ := w.store.List(t.Context(), w.store.Board)
		if names := slices.Collect(maps.Keys(entries)); len(names) != 1 || !strings.HasPrefix(names[0], "replica/c#") {
			t.Errorf("the board holds %q", names)
		}
	})
}
