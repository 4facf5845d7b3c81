package main

import (
	"maps"
	"slices"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/bench/internal/workload"
)

// A score is how one contestant dealt with the firings of a window.
type score struct {
	firings, extra, missed int
	// p50 and p99 are from the due time to the first start.
	p50, p99 time.Duration
	// busiest is the largest fraction of the runs that one replica had.
	busiest float64
	// cost is per firing that ran.
	cost cost
	rss  int
}

// judge scores the starts that were due from one time up to another.
func judge(load workload.Workload, byReplica [][]trace.Start, from, to time.Time) score {
	type firing struct {
		job int
		due int64
	}
	lateness, runs, most := map[firing]time.Duration{}, 0, 0
	for _, starts := range byReplica {
		before := runs
		for _, start := range starts {
			if start.Due.Before(from) || !start.Due.Before(to) {
				continue
			}
			runs++
			if start.Job >= load.Jobs || !load.Latest(start.Job, start.Due).Equal(start.Due) {
				continue // no such firing, so it is an extra run and hides no missed one
			}
			key, late := firing{start.Job, start.Due.UnixMilli()}, start.At.Sub(start.Due)
			if other, doubled := lateness[key]; doubled {
				late = min(late, other)
			}
			lateness[key] = late
		}
		most = max(most, runs-before)
	}
	firings, lates := load.Firings(from, to), slices.Collect(maps.Values(lateness))
	return score{
		firings: firings, extra: runs - len(lates), missed: firings - len(lates),
		p50: median(lates, itself), p99: quantile(0.99, lates, itself),
		busiest: float64(most) / float64(max(runs, 1)),
	}
}

// overall sums up repeats. A median would hide a fault, so faults are the worst seen.
func overall(repeats []score) score {
	return score{
		firings: median(repeats, func(s score) int { return s.firings }),
		extra:   worst(repeats, func(s score) int { return s.extra }),
		missed:  worst(repeats, func(s score) int { return s.missed }),
		p50:     median(repeats, func(s score) time.Duration { return s.p50 }),
		p99:     median(repeats, func(s score) time.Duration { return s.p99 }),
		busiest: median(repeats, func(s score) float64 { return s.busiest }),
		rss:     median(repeats, func(s score) int { return s.rss }),
		cost: cost{
			store:    median(repeats, func(s score) time.Duration { return s.cost.store }),
			replicas: median(repeats, func(s score) time.Duration { return s.cost.replicas }),
		},
	}
}
