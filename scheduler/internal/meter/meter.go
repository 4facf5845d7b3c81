// Package meter turns a replica's events into metrics, and writes them in
// Prometheus's text format. Package metrics hands the same ones to a registry.
//
// It does not use Prometheus's client, which would add 2 MiB to every replica,
// with or without an admin port.
package meter

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/solocron/solocron/scheduler"
)

// Kind is the type of a metric, as the text format names it.
type Kind string

// The kinds of metric.
const (
	Counter   Kind = "counter"
	Gauge     Kind = "gauge"
	Histogram Kind = "histogram"
)

// A Family is the series of one name.
type Family struct {
	Name, Help string
	Kind       Kind
	Labels     []string // sorted
	Series     []Series
}

// A Series is one value of a Family.
type Series struct {
	Labels []string // the values of the Family's
	// Value is a histogram's sum.
	Value float64
	// Count and Buckets are a histogram's. Each bucket counts all up to its bound.
	Count   uint64
	Buckets map[float64]uint64
}

func single(kind Kind, name, help string, value float64) Family {
	return Family{Name: name, Help: help, Kind: kind, Series: []Series{{Value: value}}}
}

// A Meter counts what [Meter.Observe] is told. It is safe for concurrent use.
type Meter struct {
	mu                 sync.Mutex
	lateness, duration histogram
	lockLosses, stuck  float64
	jobs               jobTable
	replicas           map[string]scheduler.Health
}

// New returns a Meter that has counted nothing.
func New() *Meter {
	return &Meter{
		lateness: newHistogram(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600),
		duration: newHistogram(.01, .05, .1, .5, 1, 5, 10, 30, 60, 300, 900, 1800, 3600, 4*3600, 12*3600),
		jobs:     newJobTable(),
		replicas: map[string]scheduler.Health{},
	}
}

// Observe is a hook for [scheduler.Options].Hooks.
func (m *Meter) Observe(event scheduler.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch event.Kind {
	case scheduler.RunStarted:
		m.lateness.observe(event.Late.Seconds())
		m.jobs.find(labelValue(event.Job)).learn(&event)
	case scheduler.RunEnded:
		if ranToItsEnd(&event) {
			m.duration.observe(event.Duration.Seconds())
		}
		m.jobs.find(labelValue(event.Job)).count(&event)
	case scheduler.RunStuck:
		m.stuck++
	case scheduler.LockLost:
		m.lockLosses++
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

// Read returns every family, always the same ones in the same order.
func (m *Meter) Read() []Family {
	// Work from a copy, so that a scrape holds up no events.
	m.mu.Lock()
	totals := []Family{
		m.lateness.family("solocron_run_lateness_seconds", "How long after it could have started each attempt did."),
		m.duration.family("solocron_run_duration_seconds", "How long each attempt that succeeded or failed took."),
		single(Counter, "solocron_lock_losses_total", "Times that a job's lock was lost while it ran here.", m.lockLosses),
		single(Counter, "solocron_stuck_runs_total", "Handlers that did not return when they were told to stop.", m.stuck),
		single(Gauge, "solocron_folded_jobs", "Jobs over the cap on series, whose outcomes are counted under an empty job_name.", float64(len(m.jobs.folded))),
	}
	jobs, replicas := m.jobs.snapshot(), maps.Clone(m.replicas)
	m.mu.Unlock()
	return slices.Concat(totals, jobFamilies(jobs), healthFamilies(replicas))
}

type histogram struct {
	bounds []float64
	counts []uint64 // the last is for what is above every bound
	sum    float64
}

func newHistogram(bounds ...float64) histogram {
	return histogram{bounds: bounds, counts: make([]uint64, len(bounds)+1)}
}

func (h *histogram) observe(value float64) {
	i, _ := slices.BinarySearch(h.bounds, value)
	h.counts[i]++
	h.sum += value
}

func (h *histogram) family(name, help string) Family {
	series := Series{Value: h.sum, Buckets: make(map[float64]uint64, len(h.bounds))}
	for i, n := range h.counts {
		if series.Count += n; i < len(h.bounds) {
			series.Buckets[h.bounds[i]] = series.Count
		}
	}
	return Family{Name: name, Help: help, Kind: Histogram, Series: []Series{series}}
}
