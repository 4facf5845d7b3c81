package admin

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/redislua"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// lateness collects how late the runs of each part of a benchmark start.
type lateness struct {
	mu   sync.Mutex
	seen []time.Duration
}

func (l *lateness) hook(event scheduler.Event) {
	if event.Kind == scheduler.RunStarted {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.seen = append(l.seen, event.At.Sub(event.ScheduledAt))
	}
}

func (l *lateness) take() (seen []time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen, l.seen = l.seen, nil
	return seen
}

// BenchmarkAPI calls the API while three replicas run 10,000 jobs a second on Redis.
func BenchmarkAPI(b *testing.B) {
	server := testserver.StartRedis(b)
	var table spec.Table
	for i := range 10_000 {
		table.Jobs = append(table.Jobs, job(fmt.Sprint("job-", i), "@every 1s", "ok"))
	}
	var late lateness
	for _, id := range []string{"a", "b", "c"} {
		startReplica(b, scheduler.Options{ID: id, Store: redislua.New(server.Client()), Table: table, Hooks: []func(scheduler.Event){late.hook}})
	}
	time.Sleep(5 * time.Second) // for some history
	cold := func() *client.Client { return client.New(redislua.New(server.Client()), client.Options{}) }
	handler := Handler(Options{Client: cold(), Token: token})

	measure := func(name string, call func()) {
		call()
		b.Run(name, func(b *testing.B) {
			late.take()
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				call()
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
			if seen := slices.Sorted(slices.Values(late.take())); len(seen) > 0 {
				b.ReportMetric(float64(seen[len(seen)*99/100].Milliseconds()), "p99-late-ms")
			}
		})
	}
	measure("no calls", func() { time.Sleep(time.Second) })
	measure("cold list", func() { must(InProcess(cold()).Jobs(b.Context(), client.JobQuery{})) })
	measure("cold describe", func() { must(InProcess(cold()).Describe(b.Context(), "job-1")) })
	for _, line := range []string{
		"GET /api/v1/jobs", "GET /api/v1/jobs?limit=50", "GET /api/v1/jobs/job-1", "GET /api/v1/overview",
		"GET /api/v1/runs", "GET /api/v1/runs?job=job-1", "GET /api/v1/runs?replica=nobody",
		"GET /api/v1/replicas", "GET /api/v1/locks", "GET /api/v1/doctor", "POST /api/v1/jobs/job-2/pause",
	} {
		measure(line, func() {
			if answer := send(handler, line, ""); answer.Code != http.StatusOK {
				b.Errorf("%s: %s", line, answer.Body)
			}
		})
	}
}

// BenchmarkApply creates 10,000 one-off jobs in a call, and then one more.
func BenchmarkApply(b *testing.B) {
	remote := InProcess(client.New(redislua.New(testserver.StartRedis(b).Client()), client.Options{}))
	made := 0
	for _, size := range []int{10_000, 1} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			jobs := make([]spec.Job, size)
			for b.Loop() {
				for i := range jobs {
					made++
					jobs[i] = job(fmt.Sprint("job-", made), "@at "+time.Now().Add(time.Duration(made)*time.Minute).Format(time.RFC3339), "ok")
				}
				must(remote.Apply(b.Context(), jobs...))
			}
		})
	}
}
