package metrics_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/metrics"
	"github.com/solocron/solocron/scheduler/spec"
)

func register(tb testing.TB, registerer prometheus.Registerer) *metrics.Metrics {
	tb.Helper()
	m, err := metrics.New(registerer)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func scrape(tb testing.TB, registry *prometheus.Registry) string {
	tb.Helper()
	response := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	if response.Code != http.StatusOK {
		tb.Fatalf("the scrape failed: %s", response.Body)
	}
	return response.Body.String()
}

func expectLines(t *testing.T, page string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	if t.Failed() {
		t.Logf("%.8000s", page)
	}
}

func observe(t *testing.T, events ...scheduler.Event) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	m := register(t, registry)
	for _, event := range events {
		m.Observe(event)
	}
	return scrape(t, registry)
}

func ended(job, status string) scheduler.Event {
	return scheduler.Event{Kind: scheduler.RunEnded, Job: job, Status: status, Count: 1}
}

func TestRunsAreCountedAndTimed(t *testing.T) {
	expectLines(t, observe(t,
		scheduler.Event{Kind: scheduler.JobFollowed, Job: "idle", LastSuccess: time.Unix(50, 0)},
		scheduler.Event{Kind: scheduler.JobFollowed, Job: "new"},
		scheduler.Event{Kind: scheduler.RunStarted, Job: "bill", Late: 250 * time.Millisecond},
		scheduler.Event{Kind: scheduler.RunEnded, Job: "bill", Status: "succeeded", Duration: time.Second, LastSuccess: time.Unix(100, 0)},
		scheduler.Event{Kind: scheduler.RunEnded, Job: "bill", Status: "failed", Duration: 2 * time.Second, ScheduledAt: time.Unix(200, 0)},
		scheduler.Event{Kind: scheduler.RunEnded, Job: "bill", Status: "lost", Duration: time.Hour, ScheduledAt: time.Unix(10, 0)},
		scheduler.Event{Kind: scheduler.RunEnded, Job: "bill", Status: "missed", Count: 7, ScheduledAt: time.Unix(300, 0)},
		scheduler.Event{Kind: scheduler.RunStuck, Job: "bill"},
		scheduler.Event{Kind: scheduler.LockLost, Job: "bill"},
		scheduler.Event{Kind: scheduler.LockLost, Job: "bill"},
	),
		`solocron_runs_total{job_name="bill",status="succeeded"} 1`,
		`solocron_runs_total{job_name="bill",status="missed"} 7`,
		`solocron_runs_total{job_name="new",status="failed"} 0`,
		`solocron_job_last_success_timestamp_seconds{job_name="bill"} 100`,
		`solocron_job_last_success_timestamp_seconds{job_name="idle"} 50`,
		`solocron_job_last_success_timestamp_seconds{job_name="new"} 0`,
		`solocron_job_last_failure_timestamp_seconds{job_name="bill"} 200`,
		`solocron_job_last_duration_seconds{job_name="bill"} 2`,
		`solocron_run_lateness_seconds_sum 0.25`,
		`solocron_run_duration_seconds_sum 3`,
		`solocron_run_duration_seconds_count 2`,
		`solocron_stuck_runs_total 1`,
		`solocron_lock_losses_total 2`,
	)
}

func TestHealthFollowsTheLatestCheck(t *testing.T) {
	sick := &scheduler.Health{
		StoreError: "refused", Draining: true, DataLosses: 2, Skew: -1500 * time.Millisecond, Replicas: 3,
		Disagreement: true, ReloadError: "bad", Jobs: 40, Damaged: 5, Running: 6, Stuck: 4,
	}
	expectLines(t, observe(t,
		scheduler.Event{Kind: scheduler.HealthChecked, Replica: "a", Health: sick},
		scheduler.Event{Kind: scheduler.HealthChecked, Replica: "b", Health: sick},
		scheduler.Event{Kind: scheduler.HealthChecked, Replica: "b", Health: &scheduler.Health{Claiming: true}},
	),
		`solocron_store_up{replica_id="a"} 0`, `solocron_store_up{replica_id="b"} 1`,
		`solocron_ready{replica_id="a"} 0`, `solocron_ready{replica_id="b"} 1`,
		`solocron_draining{replica_id="a"} 1`, `solocron_draining{replica_id="b"} 0`,
		`solocron_reload_failed{replica_id="a"} 1`, `solocron_reload_failed{replica_id="b"} 0`,
		`solocron_table_disagreement{replica_id="a"} 1`, `solocron_table_disagreement{replica_id="b"} 0`,
		`solocron_store_data_losses_total{replica_id="a"} 2`,
		`solocron_clock_skew_seconds{replica_id="a"} -1.5`,
		`solocron_replicas{replica_id="a"} 3`,
		`solocron_jobs{replica_id="a"} 40`,
		`solocron_damaged_jobs{replica_id="a"} 5`,
		`solocron_active_runs{replica_id="a"} 6`,
		`solocron_stuck_handlers{replica_id="a"} 4`,
	)
}

func TestSeriesStayBoundedAtAHundredThousandJobs(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := register(t, registry)
	for i := range metrics.MaxJobs {
		m.Observe(ended(strconv.Itoa(i), "failed"))
	}
	atCap := strings.Count(scrape(t, registry), "\n")
	for i := metrics.MaxJobs; i < 100_000; i++ {
		m.Observe(ended(strconv.Itoa(i), "failed"))
	}
	page := scrape(t, registry)
	if lines := strings.Count(page, "\n"); lines != atCap {
		t.Errorf("the page grew from %d lines to %d", atCap, lines)
	}
	expectLines(t, page, `solocron_folded_jobs 99000`, `solocron_runs_total{job_name="",status="failed"} 99000`)

	m.Observe(scheduler.Event{Kind: scheduler.JobRemoved, Job: "0"})
	m.Observe(scheduler.Event{Kind: scheduler.JobRemoved, Job: "5000"})
	m.Observe(ended("6000", "failed"))
	page = scrape(t, registry)
	if strings.Contains(page, `job_name="0"`) {
		t.Error("a removed job kept its series")
	}
	expectLines(t, page, `solocron_folded_jobs 98998`, `solocron_runs_total{job_name="6000",status="failed"} 1`,
		`solocron_runs_total{job_name="",status="failed"} 99000`)
}

func TestNamesStayTextInAPageThatPromtoolAccepts(t *testing.T) {
	page := observe(t,
		ended("a\"} 1\n\\ 請求", "failed"), ended("b\xff", "failed"), ended("b\xfe", "failed"),
		scheduler.Event{Kind: scheduler.HealthChecked, Replica: "\xff", Health: &scheduler.Health{}},
	)
	expectLines(t, page, `solocron_runs_total{job_name="a\"} 1\n\\ 請求",status="failed"} 1`,
		"solocron_runs_total{job_name=\"b\uFFFD\",status=\"failed\"} 2")
	lint := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(page)
	if output, err := lint.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}

func TestClustersShareARegistryUnderTheirOwnLabel(t *testing.T) {
	registry := prometheus.NewRegistry()
	for _, name := range []string{"a", "b", "b"} {
		register(t, prometheus.WrapRegistererWith(prometheus.Labels{"cluster": name}, registry)).Observe(scheduler.Event{Kind: scheduler.LockLost})
	}
	expectLines(t, scrape(t, registry), `solocron_lock_losses_total{cluster="a"} 1`, `solocron_lock_losses_total{cluster="b"} 2`)
}

func TestUnusableRegisterersAreErrors(t *testing.T) {
	taken := prometheus.NewRegistry()
	taken.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "solocron_jobs"}))
	for want, registerer := range map[string]prometheus.Registerer{"is nil": nil, "solocron_jobs": taken} {
		if _, err := metrics.New(registerer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}

func TestThreeReplicasOnOneRegistryCountEachRunOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		handlers, store, registry := jobs.NewRegistry(), memory.New(), prometheus.NewPedanticRegistry()
		jobs.RegisterFunc(handlers, "fail", func(context.Context) error { calls.Add(1); return errors.New("no") })
		table := spec.Table{Jobs: []spec.Job{{Name: "bill", Schedule: spec.Schedule{"@every 1s"}, Handler: "fail"}}}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		for _, id := range []string{"a", "b", "c"} {
			replica, err := scheduler.New(scheduler.Options{
				ID: id, Store: store, Handlers: handlers, Table: table, Hooks: []func(scheduler.Event){register(t, registry).Observe},
			})
			if err != nil {
				t.Fatal(err)
			}
			running.Go(func() {
				if err := replica.Run(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(10500 * time.Millisecond)
		synctest.Wait()
		if calls.Load() < 5 {
			t.Errorf("the job ran %d times in 10 s", calls.Load())
		}
		expectLines(t, scrape(t, registry),
			`solocron_runs_total{job_name="bill",status="failed"} `+strconv.FormatInt(calls.Load(), 10),
			`solocron_ready{replica_id="a"} 1`, `solocron_replicas{replica_id="b"} 3`, `solocron_jobs{replica_id="c"} 1`)
		stop()
		running.Wait()
	})
}

func BenchmarkObserve(b *testing.B) {
	m := register(b, prometheus.NewRegistry())
	events := make([]scheduler.Event, 100_000)
	for i := range events {
		events[i] = ended("job-"+strconv.Itoa(i), "succeeded")
		m.Observe(events[i])
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		m.Observe(events[i%len(events)])
	}
}
