package client_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestRunsIncludeWhatIsInProgress(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(job("slow", "* * * * *", with(workArgs{Takes: 150 * time.Second})))
		until(6 * time.Minute)
		runs := w.runs(client.RunQuery{Job: "slow"})
		same(t, statuses(runs), []client.Status{client.Skipped, client.Running, client.Skipped, client.Succeeded})
		same(t, each(runs, func(r client.Run) string { return fmt.Sprint(r.ScheduledAt.Minute(), "x", r.Count) }), []string{"5x2", "4x1", "2x2", "1x1"})
		if runs[1].Token <= runs[3].Token || runs[1].FinishedAt != nil || runs[1].Replica != "a" {
			t.Errorf("the running attempt is %+v", runs[1])
		}
		runs[3].Token = 7
		same(t, string(must(json.Marshal(runs[3]))), `{"id":"slow@2000-01-01T00:01:00Z","job":"slow","scheduled_at":"2000-01-01T00:01:00Z",`+
			`"attempt":1,"status":"succeeded","reason":"","replica":"a","token":7,"started_at":"2000-01-01T00:01:00Z",`+
			`"finished_at":"2000-01-01T00:03:30Z","error":"","output":"attempt 1","count":1}`)
	})
}

func TestARunWhoseLockIsFreeShowsAsLost(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a := w.run(job("slow", "1 * * * *", with(workArgs{Takes: time.Hour})))
		until(time.Minute)
		a.link.cut.Store(true)
		until(70 * time.Second)
		w.explains("slow", client.StateRunning, "seems to be dead")
		until(2 * time.Minute)
		same(t, statuses(w.runs(client.RunQuery{})), []client.Status{client.Lost})
		w.explains("slow", client.StateBlocked, "was lost")
	})
}

func TestAFailureStaysInSightAfterManySuccesses(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.Client = client.New(w.backend, client.Options{HistoryRuns: 3})
		a := w.start(scheduler.Options{HistoryRuns: 3, Table: spec.Table{Jobs: []spec.Job{job("tick", "* * * * *", with(workArgs{Fails: 1}))}}})
		until(time.Minute)
		same(t, a.Reload(spec.Table{Jobs: []spec.Job{job("tick", "* * * * *")}}), nil)
		until(30 * time.Minute)
		for _, name := range []string{"tick", ""} {
			same(t, statuses(w.runs(client.RunQuery{Job: name})), []client.Status{client.Succeeded, client.Succeeded, client.Succeeded, client.Failed})
			same(t, len(w.runs(client.RunQuery{Job: name, Status: client.Failed})), 1)
		}
		same(t, w.explains("tick", client.StateOK).LastFailure.Error, "boom")
	})
}

func TestRunsOfAllJobsAreThoseOfEachJobMerged(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		var table spec.Table
		for i := range 40 {
			args := workArgs{Takes: time.Duration(i%7) * 3 * time.Second, Fails: i % 3}
			table.Jobs = append(table.Jobs, job(fmt.Sprint("job-", i), fmt.Sprintf("@every %ds", 2+i), with(args), func(j *spec.Job) {
				j.Retry = spec.Retry{Attempts: 2, Backoff: time.Second}
			}))
		}
		w.start(scheduler.Options{ID: "a", Table: table})
		w.start(scheduler.Options{ID: "b", Table: table})
		until(5 * time.Minute)

		all := w.runs(client.RunQuery{Limit: 1 << 30})
		for _, j := range table.Jobs {
			own := slices.DeleteFunc(slices.Clone(all), func(r client.Run) bool { return r.Job != j.Name })
			same(t, own, w.runs(client.RunQuery{Job: j.Name, Limit: 1000}))
		}
		ended := slices.DeleteFunc(slices.Clone(all), func(r client.Run) bool { return r.FinishedAt == nil })
		if len(ended) < 500 || !slices.IsSortedFunc(ended, func(a, b client.Run) int { return b.FinishedAt.Compare(*a.FinishedAt) }) {
			t.Fatalf("the %d runs are too few, or not newest first", len(ended))
		}
		for _, status := range append(client.Statuses(), "") {
			for _, query := range []client.RunQuery{{Limit: 1}, {Limit: 60}, {Offset: 45, Limit: 30, Replica: "b"}, {Offset: 300, Limit: 5}} {
				query.Status = status
				want := slices.DeleteFunc(slices.Clone(all), func(r client.Run) bool {
					return status != "" && r.Status != status || query.Replica != "" && r.Replica != query.Replica
				})
				end := min(query.Offset+query.Limit, len(want))
				same(t, must(w.Runs(w.ctx, query)), client.RunPage{Runs: want[min(query.Offset, end):end], More: end < len(want)})
			}
		}
	})
}

func TestRunsOfAllJobsReadFewLogs(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(manyJobs(1000, "* * * * *")...)
		until(8 * time.Minute)
		counted := &link{Backend: w.backend}
		w.Client = client.New(counted, client.Options{})
		runs := w.runs(client.RunQuery{Limit: 20})
		if len(runs) != 20 || !strings.HasSuffix(runs[19].ID, "00:08:00Z") || counted.logs.Load() > 60 || counted.lines.Load() > 300 {
			t.Errorf("%d runs took %d logs and %d lines", len(runs), counted.logs.Load(), counted.lines.Load())
		}
		same(t, must(w.Runs(w.ctx, client.RunQuery{Status: client.Skipped})), client.RunPage{})
		same(t, must(w.Runs(w.ctx, client.RunQuery{Replica: "nobody"})), client.RunPage{Partial: true})
	})
}
