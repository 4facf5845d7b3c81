package client_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

func actions(applied client.Applied, err error) []client.Action {
	return each(must(applied, err).Changes, func(c client.Change) client.Action { return c.Action })
}

func at(t time.Time) string { return "@at " + t.Format(time.RFC3339) }

func TestADynamicJobIsCreatedChangedAndDeleted(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run()
		tick := job("tick", "* * * * *")
		same(t, actions(w.Diff(w.ctx, tick)), []client.Action{client.Created})
		same(t, w.names(client.JobQuery{}), nil)
		same(t, actions(w.Apply(w.ctx, tick)), []client.Action{client.Created})
		version := w.entry(w.store.Dynamic, "tick").Version
		spelt := job("tick", "* * * * *", func(j *spec.Job) { j.Timezone, j.Overlap = "UTC", spec.OverlapSkip })
		same(t, append(actions(w.Apply(w.ctx, tick)), actions(w.Apply(w.ctx, spelt))...), []client.Action{client.Unchanged, client.Unchanged})
		same(t, w.entry(w.store.Dynamic, "tick").Version, version)
		until(time.Minute)

		changed := job("tick", "*/3 * * * *", with(workArgs{Note: "a<b"}))
		want := []client.Change{{Job: "tick", Action: client.Updated, Diff: []client.KeyChange{
			{Key: "args", New: `{"note":"a<b"}`}, {Key: "schedule", Old: `"* * * * *"`, New: `"*/3 * * * *"`},
		}}}
		same(t, must(w.Diff(w.ctx, changed)).Changes, want)
		same(t, must(w.Apply(w.ctx, changed)).Changes, want)
		same(t, must(w.Jobs(w.ctx, client.JobQuery{})).Jobs[0].Schedule, "*/3 * * * *")
		same(t, actions(w.Apply(w.ctx, *must(w.Describe(w.ctx, "tick")).Definition)), []client.Action{client.Unchanged})
		until(3 * time.Minute)

		must(w.Delete(w.ctx, "tick"))
		same(t, w.names(client.JobQuery{}), nil)
		refused(t, errorOf(w.Delete(w.ctx, "tick")), client.ErrNotFound)
		until(10 * time.Minute)
		same(t, len(w.runs(client.RunQuery{Job: "tick"})), 2)
		must(w.Apply(w.ctx, changed))
		until(12 * time.Minute)
		same(t, w.started(), []string{"tick@2000-01-01T00:01:00Z", "tick@2000-01-01T00:03:00Z", "tick@2000-01-01T00:12:00Z"})
	})
}

func TestAChangeOfArgsKeepsFiringsThatAreOverdue(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		says(t, must(w.Apply(w.ctx, job("report", "1 * * * *"))).Warnings[0], "no replica is alive")
		until(5 * time.Minute)
		must(w.Apply(w.ctx, job("report", "1 * * * *", with(workArgs{Note: "new"}))))
		w.run()
		until(6 * time.Minute)
		same(t, w.started(), []string{"report@2000-01-01T00:01:00Z"})
	})
}

func TestAOneOffJobRunsOnceIfItIsNotTooLate(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run()
		until(10 * time.Minute)
		recent := job("recent", at(midnight.Add(570*time.Second)))
		must(w.Apply(w.ctx, recent))
		refused(t, errorOf(w.Apply(w.ctx, job("old", at(midnight)))), client.ErrInvalid, "never fire", "misfire_after")
		refused(t, errorOf(w.Apply(w.ctx, job("over", "@daily", func(j *spec.Job) { j.End = midnight }))), client.ErrInvalid, "never fire")
		until(time.Hour)
		same(t, actions(w.Apply(w.ctx, recent)), []client.Action{client.Unchanged})
		w.explains("recent", client.StateEnded)
		same(t, w.started(), []string{"recent@2000-01-01T00:09:30Z"})
	})
}

func TestApplyWritesNothingUnlessEveryJobIsValid(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.Client = client.New(w.backend, client.Options{Handlers: w.handlers})
		w.start(scheduler.Options{DynamicHandlers: []string{"work"}, Table: spec.Table{
			Jobs: []spec.Job{job("filed", "@daily")}, Pools: map[string]spec.Pool{"db": {Limit: 1}},
			Calendars: map[string]schedule.CalendarSpec{"holidays": {Dates: schedule.List{"2000-01-02"}}},
		}})
		good := job("good", "@daily", func(j *spec.Job) { j.Pool, j.Exclude = "db", []string{"holidays"} })
		for text, bad := range map[string]spec.Job{
			"hour 25":              job("bad", "0 25 * * *"),
			"given twice":          good,
			"dynamic.handlers":     job("bad", "@daily", func(j *spec.Job) { j.Handler = "idle" }),
			`did you mean "db"`:    job("bad", "@daily", func(j *spec.Job) { j.Pool = "dbs" }),
			"is not in calendars":  job("bad", "@daily", func(j *spec.Job) { j.Exclude = []string{"feasts"} }),
			`did you mean "note"?`: job("bad", "@daily", func(j *spec.Job) { j.Args = map[string]string{"noet": "x"} }),
		} {
			refused(t, errorOf(w.Apply(w.ctx, good, bad)), client.ErrInvalid, text)
		}
		refused(t, errorOf(w.Apply(w.ctx, good, job("filed", "@daily"))), client.ErrConflict, "from the file")
		refused(t, errorOf(w.Delete(w.ctx, "filed")), client.ErrConflict, "from the file")
		refused(t, errorOf(w.Apply(w.ctx, manyJobs(50, "never")...)), client.ErrInvalid, "job-00019", "and more")
		same(t, w.names(client.JobQuery{}), []string{"filed"})

		picky := job("picky", "@daily", func(j *spec.Job) { j.Requires = map[string]string{"gpu": "yes"} })
		same(t, must(w.Apply(w.ctx, good, picky)).Warnings, []string{`no replica can run job "picky": it requires gpu=yes, which none has in replica.labels`})
		same(t, *w.explains("good", client.StateNew).NextAt, midnight.AddDate(0, 0, 2))
	})
}

func TestADynamicJobThatNoReplicaAcceptsSaysWhy(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		must(w.Apply(w.ctx,
			job("shell", "@daily", func(j *spec.Job) { j.Handler = "command" }),
			job("pooled", "@daily", func(j *spec.Job) { j.Pool = "db" }),
			job("shadowed", "@daily"),
		))
		w.run(job("shadowed", "@hourly"))
		w.explains("shell", client.StateBlocked, `handler "command"`, "dynamic.handlers")
		w.explains("pooled", client.StateBlocked, `"db" is not in pools`)
		same(t, w.explains("shadowed", client.StateNew).Source, client.SourceFile)
		says(t, must(w.Delete(w.ctx, "shadowed")).Message, "file's job of that name stays")
	})
}

func TestAppliesThatRaceAllSucceed(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run()
		var writers sync.WaitGroup
		for i := range 4 {
			jobs := manyJobs(600, "1 * * * *")
			for j := range jobs {
				jobs[j].Description = fmt.Sprint("writer ", i/2)
			}
			writers.Go(func() { same(t, errorOf(w.Apply(w.ctx, jobs...)), nil) })
		}
		writers.Wait()
		until(time.Minute)
		same(t, must(w.Overview(w.ctx)).States, map[client.State]int{client.StateOK: 600})
	})
}
