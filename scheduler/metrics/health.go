package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/solocron/solocron/scheduler"
)

// A reading is one metric that is read off a replica's health.
type reading struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(scheduler.Health) float64
}

var readings = []reading{
	flag("solocron_store_up", "1 if the store answered the replica's last poll.",
		func(h scheduler.Health) bool { return h.StoreError == "" }),
	flag("solocron_ready", "1 if the replica has joined and may start runs.",
		func(h scheduler.Health) bool { return h.Claiming }),
	flag("solocron_draining", "1 if the replica is shutting down.",
		func(h scheduler.Health) bool { return h.Draining }),
	flag("solocron_reload_failed", "1 if the replica is on an old table because the new one has mistakes.",
		func(h scheduler.Health) bool { return h.ReloadError != "" }),
	flag("solocron_table_disagreement", "1 if the replicas' tables differ.",
		func(h scheduler.Health) bool { return h.Disagreement }),
	count("solocron_replicas", "Replicas that take on work, as this one sees it.",
		func(h scheduler.Health) int { return h.Replicas }),
	count("solocron_jobs", "Jobs that the replica knows.",
		func(h scheduler.Health) int { return h.Jobs }),
	count("solocron_damaged_jobs", "Jobs that do not run because their stored record cannot be read.",
		func(h scheduler.Health) int { return h.Damaged }),
	count("solocron_active_runs", "Runs that are active on the replica.",
		func(h scheduler.Health) int { return h.Running }),
	count("solocron_stuck_handlers", "Handlers on the replica that were told to stop and still have not.",
		func(h scheduler.Health) int { return h.Stuck }),
	{perReplica("solocron_clock_skew_seconds", "How far the replica's clock is ahead of the store's."),
		prometheus.GaugeValue, func(h scheduler.Health) float64 { return h.Skew.Seconds() }},
	{perReplica("solocron_store_data_losses_total", "Times that the replica saw the store lose data."),
		prometheus.CounterValue, func(h scheduler.Health) float64 { return float64(h.DataLosses) }},
}

func perReplica(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"replica_id"}, nil)
}

func count(name, help string, value func(scheduler.Health) int) reading {
	return reading{perReplica(name, help), prometheus.GaugeValue, func(h scheduler.Health) float64 { return float64(value(h)) }}
}

func flag(name, help string, holds func(scheduler.Health) bool) reading {
	return count(name, help, func(h scheduler.Health) int {
		if holds(h) {
			return 1
		}
		return 0
	})
}

func describeHealth(out chan<- *prometheus.Desc) {
	for _, r := range readings {
		out <- r.desc
	}
}

func collectHealth(out chan<- prometheus.Metric, replicas map[string]scheduler.Health) {
	for id, health := range replicas {
		for _, r := range readings {
			out <- prometheus.MustNewConstMetric(r.desc, r.kind, r.value(health), id)
		}
	}
}
