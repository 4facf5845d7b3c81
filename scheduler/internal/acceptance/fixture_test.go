//go:build unix

package acceptance

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

var writeFixture = flag.String("fixture.write", "", "write a dump of the stored format into this new `folder` of testdata; a released one must never change")

const (
	dumpFile = "redis.txt"
	runsFile = "runs.json"
)

// storedJobs, with storedLines, are the file that a fixture was written under.
var (
	storedJobs = []string{
		job("saves", "args: {saves: true}", "exclude: holidays", "timezone: Europe/Berlin"),
		job("retries", "retry: {attempts: 9, backoff: 1h, max_backoff: 1h}", "args: {fails: 1}"),
		job("paused"),
		gated("held", "pool: pair", "on_lost: rerun"),
		gated("backfilled", `schedule: "@yearly"`),
		gated("cancelled", `schedule: "@manual"`),
		command("prints", "echo Grüße; exit 3", `schedule: "@manual"`),
	}
	storedLines = []string{"calendars: {holidays: {dates: [2020-12-25]}}", "replica: {labels: {zone: a}}"}
)

// makeFixture brings about every kind of stored value, and dumps the store.
func makeFixture(t *testing.T, dir string) {
	server := testserver.StartRedis(t)
	c := newCluster(t, onRedis(server), storedJobs...)
	c.shutGate()
	first := c.launch(c.store, storedLines...)
	awaitSkipping := func(job string) {
		await(t, job+" to skip firings", func() bool { return c.mustRead()[job].Record.Skipped.Count > 1 })
	}
	awaitSkipping("held")
	first.kill()
	time.Sleep(2 * time.Second)
	c.snapshot(server)() // a replica that vanishes with a loss of data leaves a doubt
	second := c.launch(c.store, storedLines...)
	c.awaitOutcomes("saves", state.Lost, state.Missed, state.Succeeded)
	c.awaitOutcomes("held", state.Skipped)
	awaitSkipping("retries")

	operator := client.New(c.store.backend, client.Options{By: "operator"})
	giveOrders(c, operator)
	lock, err := locking.New(c.store.backend, locking.Owner("locker")).Lock(t.Context(), "order:42")
	must(t, err)
	defer func() { must(t, lock.Unlock()) }()
	second.freeze()

	must(t, os.Mkdir(dir, 0o750))
	must(t, os.WriteFile(dir+"/"+dumpFile, []byte(dump(t, server)), 0o600))
	runs, err := json.MarshalIndent(endedRuns(t, operator), "", " ")
	must(t, err)
	must(t, os.WriteFile(dir+"/"+runsFile, append(runs, '\n'), 0o600))
}

func giveOrders(c *cluster, operator *client.Client) {
	ctx := c.t.Context()
	done := func(_ any, err error) { must(c.t, err) }
	dynamic := spec.Job{Name: "dynamic", Schedule: spec.Schedule{"@every 1s"}, Handler: "work", Args: map[string]bool{"saves": true}}
	deleted := spec.Job{Name: "deleted", Schedule: spec.Schedule{"@every 1s"}, Handler: "work"}
	done(operator.Apply(ctx, dynamic, deleted))
	c.awaitOutcomes("dynamic", state.Succeeded)
	c.awaitOutcomes("deleted", state.Succeeded)
	done(operator.Delete(ctx, "deleted"))
	done(operator.Pause(ctx, "paused", "for the audit"))
	done(operator.Trigger(ctx, "prints"))
	done(operator.Trigger(ctx, "cancelled"))
	c.awaitCall("a run to cancel", func(seen call) bool { return seen.Job == "cancelled" })
	done(operator.Cancel(ctx, "cancelled", false))
	done(operator.Backfill(ctx, "backfilled", client.Span{From: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), To: time.Date(2022, 1, 1, 0, 0, 0, 0, time.UTC)}))
	c.awaitCall("the backfill", func(seen call) bool { return seen.Job == "backfilled" })
	c.awaitOutcomes("prints", state.Failed)
	c.awaitOutcomes("cancelled", state.Cancelled)
}

// endedRuns returns the history of the jobs with no run in progress, job by job.
func endedRuns(t *testing.T, operator *client.Client) (runs []client.Run) {
	t.Helper()
	for _, name := range []string{"saves", "retries", "paused", "held", "cancelled", "prints", "dynamic"} {
		page, err := operator.Runs(t.Context(), client.RunQuery{Job: name})
		must(t, err)
		runs = append(runs, slices.DeleteFunc(page.Runs, func(run client.Run) bool { return run.FinishedAt == nil })...)
	}
	return runs
}

// dump returns a command for each value. Every argument is quoted as in Go.
func dump(t *testing.T, server *testserver.Redis) string {
	ctx, redis := t.Context(), server.Admin
	var text strings.Builder
	for _, key := range slices.Sorted(slices.Values(redis.Keys(ctx, "*").Val())) {
		switch kind := redis.Type(ctx, key).Val(); kind {
		case "string":
			fmt.Fprintf(&text, "SET %q %+q\n", key, redis.Get(ctx, key).Val())
		case "hash":
			fields := redis.HGetAll(ctx, key).Val()
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				fmt.Fprintf(&text, "HSET %q %q %+q\n", key, field, fields[field])
			}
		case "list":
			for _, line := range redis.LRange(ctx, key, 0, -1).Val() {
				fmt.Fprintf(&text, "RPUSH %q %+q\n", key, line)
			}
		default:
			t.Fatalf("%s is a %s, which cannot be dumped yet", key, kind)
		}
	}
	return text.String()
}

// load starts a Redis with a dump's values.
func load(t *testing.T, dir string) *testserver.Redis {
	t.Helper()
	server := testserver.StartRedis(t)
	text, err := os.ReadFile(dir + "/" + dumpFile)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		var verb, key, first, second string
		n, _ := fmt.Sscanf(line, "%s %q %q %q", &verb, &key, &first, &second) // only HSET has all four
		server.Do([]any{verb, key, first, second}[:n]...)
	}
	return server
}
