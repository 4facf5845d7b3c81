// Package metrics turns a replica's events into Prometheus metrics.
//
// The number of series does not grow with the number of jobs beyond [MaxJobs].
// Each outcome is counted by one replica, so sums across a cluster are exact.
package metrics

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/internal/meter"
)

// MaxJobs is how many jobs get series of their own: the first that the replica
// meets. The others' outcomes are counted together under an empty job_name,
// and solocron_folded_jobs says how many jobs that is.
const MaxJobs = meter.MaxJobs

// Metrics is a Prometheus collector that [Metrics.Observe] feeds. It is safe
// for concurrent use.
type Metrics struct{ meter *meter.Meter }

// New registers the metrics. If the registerer has them already it returns
// those, so replicas in one process can share a registry: their runs add up,
// and their health is told apart by the label replica_id.
func New(registerer prometheus.Registerer) (*Metrics, error) {
	if registerer == nil {
		return nil, errors.New("metrics: the registerer is nil; give one such as prometheus.DefaultRegisterer")
	}
	m := &Metrics{meter.New()}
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

// Observe is the hook to put in [scheduler.Options].Hooks.
func (m *Metrics) Observe(event scheduler.Event) { m.meter.Observe(event) }

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, family := range m.meter.Read() {
		out <- describe(family)
	}
}

func describe(family meter.Family) *prometheus.Desc {
	return prometheus.NewDesc(family.Name, family.Help, family.Labels, nil)
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	for _, family := range m.meter.Read() {
		desc := describe(family)
		for _, s := range family.Series {
			switch family.Kind {
			case meter.Counter:
				out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, s.Value, s.Labels...)
			case meter.Gauge:
				out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, s.Value, s.Labels...)
			case meter.Histogram:
				out <- prometheus.MustNewConstHistogram(desc, s.Count, s.Value, s.Buckets, s.Labels...)
			}
		}
	}
}
