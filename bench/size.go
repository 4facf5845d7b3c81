package main

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

type sizeScenario struct {
	label
	jobs int
	// runs is about how many each job gets. History keeps 100.
	runs int
}

var sizeScenarios = []sizeScenario{
	{label{"new", "never run"}, 10_000, 0},
	{label{"one-run", "one run"}, 10_000, 1},
	{label{"100-runs", "100 runs"}, 500, 100},
	{label{"200-runs", "200 runs, of which 100 are kept"}, 500, 200},
}

const keptRuns = 100

func (b *bench) size(scenarios []sizeScenario) {
	b.table("Redis's used_memory above that of a cluster with no jobs. The runs succeed and have no output. Bytes per kept run include the job's own.",
		"History of each job", "Jobs", "Runs", "Bytes per job", "Bytes per kept run")
	for _, s := range scenarios {
		b.attempt(s.title, func(tb testing.TB) {
			bytes, runs := b.fill(tb, s)
			b.row(s.title, count(s.jobs), count(runs), count(bytes/s.jobs), figure(float64(bytes)/float64(min(runs, s.jobs*keptRuns))))
		})
	}
}

// fill returns how much memory the jobs take once they have run, and how many runs there were.
func (b *bench) fill(tb testing.TB, s sizeScenario) (bytes, runs int) {
	const pace = 40 * time.Millisecond
	f := b.newFleet(tb, oneRedis)
	server, lead := redisClients(tb, f.store)[0], f.lead(s.jobs)
	f.serve("", "")
	f.awaitQuiet()
	before := usedMemory(tb, server)

	first := time.Now().Add(lead).Truncate(pace).UTC()
	last := first.Add(time.Duration(s.runs-1) * pace)
	keys := notDue
	if s.runs > 0 {
		keys = same(fmt.Sprintf("handler: probe, schedule: '@every %s', overlap: queue, misfire: run_all, max_catch_up: %d, start: '%s', end: '%s'",
			pace, s.runs, first.Format(time.RFC3339Nano), last.Add(pace/2).Format(time.RFC3339Nano)))
	}
	f.reconfigure("", jobList(s.jobs, keys))
	time.Sleep(time.Until(last))
	f.awaitQuiet()
	return usedMemory(tb, server) - before, sum(f.traced())
}

// usedMemory leaves out the buffers of the clients.
func usedMemory(tb testing.TB, server redis.UniversalClient) int {
	info := redis.NewInfoCmd(context.Background(), "info", "memory")
	must(tb, server.Process(context.Background(), info))
	field := func(name string) int {
		bytes, err := strconv.Atoi(info.Item("Memory", name))
		must(tb, err)
		return bytes
	}
	return field("used_memory") - field("mem_clients_normal")
}
