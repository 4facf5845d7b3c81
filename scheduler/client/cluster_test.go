package client_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/redislua"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestReplicasAndLocksSayWhoHasWhat(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		table := spec.Table{Pools: map[string]spec.Pool{"db": {Limit: 1}}, Jobs: []spec.Job{
			job("slow", "1 * * * *", with(workArgs{Takes: time.Hour}), func(j *spec.Job) { j.Pool, j.Requires = "db", map[string]string{"db": "yes"} }),
		}}
		w.start(scheduler.Options{ID: "a#1", Table: table, Labels: map[string]string{"db": "yes"}})
		b := w.start(scheduler.Options{ID: "b", Table: table, Clock: func() time.Time { return time.Now().Add(time.Minute) }})
		c := w.start(scheduler.Options{ID: "c", Table: table})
		lock := must(locking.New(w.backend, locking.Owner("migration")).Lock(w.ctx, "schema"))
		defer func() { same(t, lock.Unlock(), nil) }()
		until(time.Minute)
		b.ReloadFailed(errors.New("line 3: bad"))
		c.link.cut.Store(true)
		until(66 * time.Second)

		same(t, each(must(w.Replicas(w.ctx)), func(r client.Replica) string {
			return fmt.Sprint(r.ID, " ", r.State, " ", r.Running, r.SkewSeconds, " ", r.LoadError)
		}), []string{"a#1 alive 1 0 ", "b alive 0 60 line 3: bad", "c dead 0 0 "})
		locks := must(w.Locks(w.ctx))
		same(t, each(locks, func(l client.Lock) string {
			return fmt.Sprint(l.Kind, " ", l.Name, " ", l.Holder, " ", l.ExpiresAt.After(time.Now()))
		}),
			[]string{"job slow a#1 true", "lock schema migration true", "pool db/0 a#1 true"})
		same(t, locks[1].Token, lock.Token())
		says(t, w.doctor(), "the clock of b is +60 s", "line 3: bad", "c died")
	})
}

func TestOverviewPutsProblemsFirstAndIsBounded(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.run(append(manyJobs(40, "@every 20s"), job("zebra", "*/30 * * * *", with(workArgs{Fails: 1})), job("rare", "@yearly"))...)
		until(30 * time.Minute)
		overview := must(w.Overview(w.ctx))
		same(t, overview.States, map[client.State]int{client.StateOK: 40, client.StateFailing: 1, client.StateNew: 1})
		same(t, []any{overview.Problems[0].Name, overview.Replicas, overview.Findings}, []any{"zebra", 1, []client.Finding{}})

		timeline := overview.Timeline
		same(t, []int{len(timeline.Tracks), timeline.Total}, []int{30, 41})
		same(t, timeline.Tracks[0], client.Track{
			Job: "zebra", State: client.StateFailing,
			Past:     []client.Mark{{At: midnight.Add(30 * time.Minute), Count: 1, Status: client.Failed}},
			Upcoming: []client.Mark{{At: midnight.Add(time.Hour), Count: 1}, {At: midnight.Add(90 * time.Minute), Count: 1}},
		})
		often := timeline.Tracks[1]
		same(t, []int{len(often.Past), often.Past[1].Count, len(often.Upcoming), often.Upcoming[0].Count, often.Upcoming[1].Count}, []int{31, 3, 61, 2, 3})
	})
}

func TestOperatingThreeReplicasOnRedis(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	w := newWorld(t, redislua.New(server.Client()))
	w.Client = client.New(redislua.New(server.Client()), client.Options{Timeout: time.Minute})
	for _, id := range []string{"a", "b", "c"} {
		w.start(scheduler.Options{ID: id, Table: spec.Table{Jobs: []spec.Job{job("tick", "@every 1s")}}})
	}
	succeeds := func(name string) {
		testserver.Await(t, name+" succeeds", func() error {
			if len(w.runs(client.RunQuery{Job: name, Status: client.Succeeded})) == 0 {
				return errors.New("not yet")
			}
			return nil
		})
	}
	succeeds("tick")
	must(w.Pause(w.ctx, "tick", "maintenance"))
	claimed := w.explains("tick", client.StatePaused, "maintenance").Runs

	must(w.Apply(w.ctx, job("now", at(time.Now())), job("later", at(time.Now().Add(2*time.Second)))))
	succeeds("now")
	succeeds("later")
	run := must(client.Await(w.ctx, w, "tick", must(w.Trigger(w.ctx, "tick")).RunID))
	same(t, []any{run.Status, run.Output}, []any{client.Succeeded, "attempt 1"})
	same(t, len(w.runs(client.RunQuery{Job: "tick"})), len(claimed)+1)

	server.Restart()
	testserver.Await(t, "the pause and the dynamic jobs come back", func() error {
		page, err := w.Jobs(w.ctx, client.JobQuery{Sort: client.SortName})
		states := fmt.Sprint(each(page.Jobs, func(j client.Job) client.State { return j.State }))
		if err == nil && states != "[ended ended paused]" {
			err = errors.New(states)
		}
		return err
	})
	server.Do("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
	if text := w.doctor(); !strings.HasPrefix(text, "unsafe eviction") {
		t.Errorf("the doctor says: %s", text)
	}
}
