package client_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestJobsAreFilteredSortedAndPaged(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(
			job("daily", "@daily", func(j *spec.Job) { j.Description = "Sends Invoices" }),
			job("broken", "*/2 * * * *", with(workArgs{Fails: 1})),
			job("often", "* * * * *"),
			job("by-hand", "@manual"),
		)
		must(w.Apply(w.ctx, job("added", "@hourly")))
		until(4 * time.Minute)

		same(t, w.names(client.JobQuery{}), []string{"often", "broken", "added", "daily", "by-hand"})
		same(t, w.names(client.JobQuery{Sort: client.SortName, Reverse: true, Offset: 1, Limit: 2}), []string{"daily", "by-hand"})
		same(t, w.names(client.JobQuery{Sort: client.SortState, Limit: 1}), []string{"broken"})
		same(t, w.names(client.JobQuery{Sort: client.SortLast, Limit: 2}), []string{"broken", "often"})
		same(t, w.names(client.JobQuery{Search: "INVOICE"}), []string{"daily"})
		same(t, w.names(client.JobQuery{Source: client.SourceDynamic}), []string{"added"})
		same(t, w.names(client.JobQuery{State: client.StateOK}), []string{"often"})
		same(t, must(w.Jobs(w.ctx, client.JobQuery{Offset: 99})), client.JobPage{Total: 5})

		broken := must(w.Jobs(w.ctx, client.JobQuery{Problems: true})).Jobs
		same(t, string(must(json.Marshal(broken))), `[{"name":"broken","schedule":"*/2 * * * *","timezone":"UTC","state":"failing",`+
			`"next_at":"2000-01-01T00:06:00Z","schedule_text":"Every 2 minutes (UTC)","handler":"work","source":"file",`+
			`"problem":"Its last 2 attempts did not succeed: boom.","running":0,`+
			`"last":{"status":"failed","finished_at":"2000-01-01T00:04:00Z","seconds":0,"error":"boom"},`+
			`"last_success":null,"failures":2,"recent":["failed","failed"]}]`)

		refused(t, errorOf(w.Jobs(w.ctx, client.JobQuery{State: "pauzed"})), client.ErrInvalid, `did you mean "paused"?`)
		refused(t, errorOf(w.Jobs(w.ctx, client.JobQuery{Limit: -1})), client.ErrInvalid, "negative")
		refused(t, errorOf(w.Describe(w.ctx, "dialy")), client.ErrNotFound, `did you mean "daily"?`)
		refused(t, errorOf(w.Describe(w.ctx, "bro")), client.ErrNotFound, `did you mean "broken"?`)
		refused(t, errorOf(w.Runs(w.ctx, client.RunQuery{Job: "aded"})), client.ErrNotFound, `did you mean "added"?`)
	})
}

func TestJobsComeFromTheBestSourceThereIs(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		secret := with(workArgs{Note: "s3cret"})
		w.Client = client.New(w.backend, client.Options{Table: spec.Table{Jobs: []spec.Job{job("both", "@weekly"), job("mine", "@daily", secret)}}})
		a := w.run(job("both", "@hourly", secret), job("theirs", "@daily"))
		same(t, w.explains("both", client.StateNew).Schedule, "@hourly")
		w.explains("mine", client.StateBlocked, "has it in its table")
		for _, name := range []string{"both", "mine"} {
			if text := string(must(json.Marshal(must(w.Describe(w.ctx, name))))); strings.Contains(text, "s3cret") {
				t.Errorf("a file's args are shown: %s", text)
			}
		}

		a.link.cut.Store(true)
		until(time.Minute)
		same(t, w.names(client.JobQuery{Sort: client.SortName}), []string{"both", "mine", "theirs"})
		same(t, w.explains("both", client.StateBlocked, "none is alive").Schedule, "@weekly")
	})
}

func TestDescribeSaysWhyAJobIsNotRunning(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		pooled, long := func(j *spec.Job) { j.Pool = "db" }, with(workArgs{Takes: time.Hour})
		w.start(scheduler.Options{ID: "a", Labels: map[string]string{"zone": "x"}, Table: spec.Table{
			Pools:     map[string]spec.Pool{"db": {Limit: 1}},
			Calendars: map[string]schedule.CalendarSpec{"holidays": {Dates: schedule.List{"2000-01-01"}}},
			Jobs: []spec.Job{
				job("fine", "* * * * *"),
				job("off", "* * * * *", func(j *spec.Job) { j.Paused = true }),
				job("picky", "* * * * *", func(j *spec.Job) { j.Requires = map[string]string{"zone": "x", "gpu": "yes"} }),
				job("hog", "* * * * *", pooled, long),
				job("starved", "2 * * * *", pooled),
				job("resting", "* * * * *", func(j *spec.Job) { j.Exclude = []string{"holidays"} }),
				job("again", "1 * * * *", with(workArgs{Fails: 1}), func(j *spec.Job) { j.Retry = spec.Retry{Attempts: 2, Backoff: 9 * time.Minute} }),
				job("hung", "1 * * * *", func(j *spec.Job) { j.Handler, j.Timeout = "deaf", time.Second }),
				job("once", "@at 2000-01-01T00:01:00Z"),
				job("later", "@daily", func(j *spec.Job) { j.Start = midnight.AddDate(1, 0, 0) }),
				job("by-hand", "@manual"),
			},
		}})
		until(3 * time.Minute)

		fine := w.explains("fine", client.StateOK)
		same(t, []any{fine.Why, fine.Replicas, len(fine.Runs), len(fine.Next), fine.Next[4], fine.Definition.Overlap},
			[]any{[]string{}, []string{"a"}, 3, 5, midnight.Add(8 * time.Minute), spec.OverlapSkip})
		w.explains("off", client.StatePaused, "paused by the file")
		w.explains("picky", client.StateBlocked, "it requires gpu=yes, which none has")
		w.explains("hog", client.StateRunning, "still running on a", "overlap: skip", "2 firings from 2000-01-01T00:02:00Z were skipped")
		w.explains("starved", client.StateWaiting, `pool "db" is full`, "due since 2000-01-01T00:02:00Z")
		w.explains("resting", client.StateNew, `calendar "holidays" excludes`)
		w.explains("again", client.StateRetrying, "attempt 2 is due at 2000-01-01T00:10:00Z", "boom")
		w.explains("hung", client.StateStuck, "cancel --force")
		w.explains("once", client.StateEnded, "no more firings")
		w.explains("later", client.StateNew, "does not start until 2001")
		w.explains("by-hand", client.StateNew, "only by `trigger`")
		says(t, w.doctor(), `failing no able replica "picky"`, `warning stuck jobs "hung"`)
	})
}

func TestAJobOnAFullReplicaIsLate(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		table := spec.Table{Jobs: []spec.Job{job("hog", "1 * * * *", with(workArgs{Takes: time.Hour})), job("next", "2 * * * *")}}
		w.start(scheduler.Options{ID: "a", MaxRunning: 1, Table: table})
		until(3 * time.Minute)
		says(t, w.explains("next", client.StateLate, "max_running").Problem, "due since 2000-01-01T00:02:00Z")
	})
}

func TestDisagreementAndAChangedScheduleAreExplained(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(job("report", "* * * * *"))
		until(time.Minute)
		b := w.start(scheduler.Options{ID: "b", Table: spec.Table{Jobs: []spec.Job{job("report", "@daily")}}})
		until(2 * time.Minute)
		detail := w.explains("report", client.StateOK, "it follows b", "does not run on a", "its schedule changed, at 2000-01-01T00:01:0")
		same(t, detail.Schedule, "@daily")
		says(t, w.doctor(), "warning tables the replicas disagree: b loaded")

		b.stop()
		until(3 * time.Minute)
		same(t, w.doctor(), "")
	})
}

func TestResetIsTheWayOutOfAWatermarkAheadOfTheClock(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		record := state.Record{Timing: "* * * * *", Watermark: state.TimeOf(midnight.AddDate(1, 0, 0))}
		w.put(w.store.JobKey("tick"), record.Encode())
		w.run(job("tick", "* * * * *"))
		until(2 * time.Minute)
		w.explains("tick", client.StateBlocked, "ahead of the clock", "`reset`")
		says(t, w.doctor(), `failing watermark "tick"`)

		says(t, must(w.Reset(w.ctx, "tick")).Message, "next firing is at 2000-01-01T00:03:00Z")
		until(3 * time.Minute)
		same(t, w.started(), []string{"tick@2000-01-01T00:03:00Z"})
	})
}

func TestDamagedDataIsReportedAndLeftAlone(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.put(w.store.JobKey("record"), []byte("rubbish"))
		w.put(w.store.DynamicKey("definition"), []byte("rubbish"))
		newer := state.Definition{Job: json.RawMessage(`{"name":"newer","schedule":"@daily","handler":"work","novelty":1}`)}
		w.put(w.store.DynamicKey("newer"), must(newer.Encode()))
		w.run(job("record", "* * * * *"), job("fine", "* * * * *"))
		until(time.Minute)

		same(t, w.names(client.JobQuery{State: client.StateDamaged, Sort: client.SortName}), []string{"definition", "newer", "record"})
		w.explains("record", client.StateDamaged, "Its record in the store is damaged")
		w.explains("newer", client.StateDamaged, "novelty")
		says(t, w.doctor(), "failing damaged jobs")
		same(t, statuses(w.runs(client.RunQuery{})), []client.Status{client.Succeeded})
		same(t, must(w.Overview(w.ctx)).ProblemCount, 3)

		refused(t, errorOf(w.Pause(w.ctx, "record", "")), client.ErrDamaged)
		refused(t, errorOf(w.Delete(w.ctx, "definition")), client.ErrDamaged)
		refused(t, errorOf(w.Apply(w.ctx, job("definition", "@daily"))), client.ErrDamaged)
		refused(t, errorOf(w.Apply(w.ctx, job("newer", "@daily"))), client.ErrDamaged)
		same(t, string(w.entry(w.store.Jobs, "record").Record)+string(w.entry(w.store.Dynamic, "definition").Record), "rubbishrubbish")
	})
}

func TestQuestionsAboutOneJobReadNoOthers(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		all := manyJobs(200, "* * * * *")
		w.run(all[:100]...)
		must(w.Apply(w.ctx, all[100:]...))
		until(time.Minute)

		counted := &link{Backend: w.backend}
		cold := client.New(counted, client.Options{})
		for _, name := range []string{"job-00001", "job-00101"} {
			must(cold.Describe(w.ctx, name))
			must(cold.Runs(w.ctx, client.RunQuery{Job: name}))
			must(client.Await(w.ctx, cold, name, must(cold.Trigger(w.ctx, name)).RunID))
		}
		must(cold.Apply(w.ctx, job("one-more", "@daily")))
		must(cold.Delete(w.ctx, "one-more"))
		if n := counted.listed.Load(); n >= 100 {
			t.Errorf("%d entries were listed", n)
		}
	})
}

func TestAQuestionOnOneJobDoesNotLoadTheCallersTable(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		loads := 0
		w.Client = client.New(w.backend, client.Options{LoadTable: func() spec.Table {
			loads++
			return spec.Table{Jobs: []spec.Job{job("mine", "@daily")}}
		}})
		var table []spec.Job
		for i := range 200 { // enough for several chunks
			table = append(table, job(fmt.Sprint("job-", i), "@daily", func(j *spec.Job) { j.Description = strings.Repeat("x", 2000) }))
		}
		w.run(table...)
		for _, name := range []string{"job-0", "job-150", "job-99"} {
			same(t, w.explains(name, client.StateNew).Replicas, []string{"a"})
		}
		same(t, loads, 0)
		refused(t, errorOf(w.Apply(w.ctx, job("job-50", "@daily"))), client.ErrConflict, "is from the file")
		refused(t, errorOf(w.Describe(w.ctx, "xjob-177")), client.ErrNotFound, `did you mean "job-177"?`)
		same(t, len(w.names(client.JobQuery{})), 201)
		same(t, loads, 1)
	})
}
