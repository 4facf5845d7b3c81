// Package metrics turns a replica's events into Prometheus metrics.
//
// The number of series does not grow with the number of jobs beyond [MaxJobs].
// Each outcome is counted by one replica, so sums across a cluster are exact.
package metrics

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/solocron/solocron/scheduler"
)

// Metrics is a Prometheus collector that [Metrics.Observe] feeds. It is safe
// for concurrent use.
type Metrics struct {
	lateness, duration prometheus.Histogram
	lockLosses, stuck  prometheus.Counter

	mu       sync.Mutex
	jobs     jobTable
	replicas map[string]scheduler.Health
}

// New registers the metrics. If the registerer has them already it returns
// those, so replicas in one process can share a registry: their runs add up,
// and their health is told apart by the label replica_id.
func New(registerer prometheus.Registerer) (*Metrics, error) {
	if registerer == nil {
		return nil, errors.New("metrics: the registerer is nil; give one such as prometheus.DefaultRegisterer")
	}
	m := newMetrics()
	err := registerer.Register(m)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if shared, ok := taken.ExistingCollector.(*Metrics); ok {
			return shared, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	return m, nil
}

func newMetrics() *Metrics {
	return &Metrics{
		lateness: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "solocron_run_lateness_seconds", Help: "How long after it could have started each attempt did.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600},
		}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "solocron_run_duration_seconds", Help: "How long each attempt that succeeded or failed took.",
			Buckets: []float64{.01, .05, .1, .5, 1, 5, 10, 30, 60, 300, 900, 1800, 3600, 4 * 3600, 12 * 3600},
		}),
		lockLosses: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "solocron_lock_losses_total", Help: "Times that a job's lock was lost while it ran here.",
		}),
		stuck: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "solocron_stuck_runs_total", Help: "Handlers that did not return when they were told to stop.",
		}),
		jobs:     newJobTable(),
		replicas: map[string]scheduler.Health{},
	}
}

// Observe is the hook to put in [scheduler.Options].Hooks.
func (m *Metrics) Observe(event scheduler.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch event.Kind {
	case scheduler.RunStarted:
		m.lateness.Observe(event.Late.Seconds())
		m.jobs.find(labelValue(event.Job)).learn(&event)
	case scheduler.RunEnded:
		if ranToItsEnd(&event) {
			m.duration.Observe(event.Duration.Seconds())
		}
		m.jobs.find(labelValue(event.Job)).count(&event)
	case scheduler.RunStuck:
		m.stuck.Inc()
	case scheduler.LockLost:
		m.lockLosses.Inc()
	case scheduler.JobFollowed:
		m.jobs.find(labelValue(event.Job)).learn(&event)
	case scheduler.JobRemoved:
		m.jobs.remove(labelValue(event.Job))
	case scheduler.HealthChecked:
		m.replicas[labelValue(event.Replica)] = *event.Health
	}
}

// labelValue keeps one name that is not UTF-8 from failing the whole scrape.
func labelValue(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func (m *Metrics) totals() []prometheus.Collector {
	return []prometheus.Collector{m.lateness, m.duration, m.lockLosses, m.stuck}
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, total := range m.totals() {
		total.Describe(out)
	}
	describeJobs(out)
	describeHealth(out)
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	for _, total := range m.totals() {
		total.Collect(out)
	}
	// Work from a copy, so that a slow scrape holds up no events.
	m.mu.Lock()
	jobs, folded, replicas := m.jobs.snapshot(), len(m.jobs.folded), maps.Clone(m.replicas)
	m.mu.Unlock()
	collectJobs(out, jobs, folded)
	collectHealth(out, replicas)
}
