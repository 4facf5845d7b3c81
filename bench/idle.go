package main

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/internal/testserver"
)

type idleScenario struct {
	label
	jobs     int
	sections string
}

var idleScenarios = []idleScenario{
	{label{"100k", "100,000 jobs"}, 100_000, ""},
	{label{"100k-admin", "100,000 jobs, admin port and metrics"}, 100_000, adminSection},
}

type idleResult struct {
	validate, start, reload time.Duration
	// cost is per second, and of the replicas' the mean.
	cost cost
	// Of the replicas, one has reloaded and the others have not.
	freshRSS, reloadedRSS int
}

// notDue returns the keys of a job that fires in about half a year, at a time of its own.
func notDue(job int) string {
	month := time.Now().AddDate(0, 6, 0).Month()
	return fmt.Sprintf("handler: probe, schedule: '%d %d %d %d *'", job%60, job/60%24, 1+job/1440%28, month)
}

func (b *bench) idle(scenarios []idleScenario) {
	b.table("Jobs that are not due. Start and reload are one replica's, until it runs a job that came with the file. "+
		"CPU is of one core, with three replicas, over twice the window. "+
		"It takes --window 150s to count the work that comes round only every few minutes.",
		"Scenario", "Validate ms", "Start ms", "Reload ms", "CPU % per replica", "Store CPU %", "RSS MiB", "RSS MiB after reloads")
	for _, s := range scenarios {
		results := repeat(b, s.title, func(tb testing.TB) idleResult { return b.rest(tb, s) })
		if len(results) == 0 {
			continue
		}
		const percent = time.Second / 100
		b.row(s.title,
			millis(median(results, func(r idleResult) time.Duration { return r.validate })),
			millis(median(results, func(r idleResult) time.Duration { return r.start })),
			millis(median(results, func(r idleResult) time.Duration { return r.reload })),
			figure(median(results, func(r idleResult) float64 { return in(percent, r.cost.replicas) })),
			figure(median(results, func(r idleResult) float64 { return in(percent, r.cost.store) })),
			mebibytes(median(results, func(r idleResult) int { return r.freshRSS })),
			mebibytes(median(results, func(r idleResult) int { return r.reloadedRSS })))
	}
}

func (b *bench) rest(tb testing.TB, s idleScenario) (r idleResult) {
	const replicas, canary = 3, "handler: probe, schedule: '@every 50ms'"
	f, jobs := b.newFleet(tb, oneRedis), jobList(s.jobs, notDue)
	reload := func() { must(tb, syscall.Kill(f.replicas[0], syscall.SIGHUP)) }

	f.configure(s.sections, jobs+jobLine(s.jobs, canary))
	r.validate = timeOf(func() { f.call("validate") })
	r.start = f.untilJobRuns(s.jobs, func() { f.startSolocron(1) })
	f.awaitQuiet()
	f.configure(s.sections, jobs+jobLine(s.jobs+1, canary))
	r.reload = f.untilJobRuns(s.jobs+1, reload)

	f.configure(s.sections, jobs)
	reload()
	f.startSolocron(replicas - 1)
	f.awaitQuietFor(4 * time.Second) // within which a replica gives back, once, the memory that loading took
	seconds := 2 * b.window / time.Second
	spent := f.costOf(2 * b.window)
	r.cost = cost{spent.store / seconds, spent.replicas / seconds / replicas}
	r.reloadedRSS, r.freshRSS = f.replicas[:1].rss(tb), f.replicas[1:].rss(tb)
	return r
}

// untilJobRuns returns the time from an action to a job's first start.
func (f *fleet) untilJobRuns(job int, action func()) (elapsed time.Duration) {
	began := time.Now()
	action()
	testserver.Await(f.tb, trace.Name(job)+" to run", func() error {
		for _, start := range slices.Concat(f.starts()...) {
			if start.Job == job {
				elapsed = start.At.Sub(began)
				return nil
			}
		}
		return errors.New("it has not")
	})
	return elapsed
}
