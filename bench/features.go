package main

import (
	"fmt"
	"testing"
	"time"
)

// A feature is timed at a small size and at ten times that. Its title says what the size counts.
type feature struct {
	label
	small   int
	measure func(f *fleet, size int) []timing
}

type timing struct {
	what, via string
	took      time.Duration
}

var features = []feature{
	{label{"command", "jobs"}, 100, commandHandler},
	{label{"http", "jobs"}, 200, httpHandler},
	{label{"pool", "jobs"}, 100, pool},
	{label{"retries", "jobs"}, 1000, retries},
	{label{"watchdog", "runs"}, 1000, watchdog},
	{label{"dynamic", "jobs"}, 1000, dynamicJobs},
	{label{"one-off", "jobs"}, 1000, oneOffJobs},
	{label{"trigger", "jobs"}, 1000, trigger},
	{label{"backfill", "firings"}, 200, backfill},
	{label{"reads", "jobs"}, 1000, reads},
	{label{"import", "lines"}, 1000, importCrontab},
	{label{"explain", "times"}, 100, explain},
}

func (b *bench) features(chosen []feature) {
	b.table("Each at a size and at ten times that, on three replicas. Growth is of the time: 10× is linear, and 1× does not depend on the size.",
		"Feature", "Through", "Size", "ms", "µs per item", "ms at 10×", "µs per item at 10×", "Growth")
	for _, feature := range chosen {
		small, large := b.timings(feature, feature.small), b.timings(feature, 10*feature.small)
		for i := range min(len(small), len(large)) {
			items, less, more := time.Duration(feature.small), small[i].took, large[i].took
			b.row(small[i].what, small[i].via, count(feature.small)+" "+feature.title,
				millis(less), micros(less/items), millis(more), micros(more/items/10), ratio(more, less))
		}
	}
}

// timings returns the medians of a feature at one size, or nothing if it failed.
func (b *bench) timings(feature feature, size int) []timing {
	results := repeat(b, fmt.Sprint(feature.name, " at ", size), func(tb testing.TB) []timing {
		return feature.measure(b.newFleet(tb, oneRedis), size)
	})
	if len(results) == 0 {
		return nil
	}
	for i := range results[0] {
		results[0][i].took = median(results, func(r []timing) time.Duration { return r[i].took })
	}
	return results[0]
}

func timeOf(action func()) time.Duration {
	began := time.Now()
	action()
	return time.Since(began)
}

// typical returns the median time of an action that can be repeated.
func typical(action func()) time.Duration {
	return median(make([]struct{}, 3), func(struct{}) time.Duration { return timeOf(action) })
}
