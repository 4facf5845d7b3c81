package meter

import (
	"maps"
	"slices"

	"github.com/solocron/solocron/scheduler"
)

// A reading is one metric that is read off a replica's health.
type reading struct {
	name, help string
	kind       Kind
	value      func(scheduler.Health) float64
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
	{"solocron_clock_skew_seconds", "How far the replica's clock is ahead of the store's.",
		Gauge, func(h scheduler.Health) float64 { return h.Skew.Seconds() }},
	{"solocron_store_data_losses_total", "Times that the replica saw the store lose data.",
		Counter, func(h scheduler.Health) float64 { return float64(h.DataLosses) }},
}

func count(name, help string, value func(scheduler.Health) int) reading {
	return reading{name, help, Gauge, func(h scheduler.Health) float64 { return float64(value(h)) }}
}

func flag(name, help string, holds func(scheduler.Health) bool) reading {
	return count(name, help, func(h scheduler.Health) int {
		if holds(h) {
			return 1
		}
		return 0
	})
}

func healthFamilies(replicas map[string]scheduler.Health) (families []Family) {
	ids := slices.Sorted(maps.Keys(replicas))
	for _, r := range readings {
		family := Family{Name: r.name, Help: r.help, Kind: r.kind, Labels: []string{"replica_id"}}
		for _, id := range ids {
			family.Series = append(family.Series, Series{Labels: []string{id}, Value: r.value(replicas[id])})
		}
		families = append(families, family)
	}
	return families
}
