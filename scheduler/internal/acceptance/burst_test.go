//go:build unix

package acceptance

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// BenchmarkAReplicaKilledJustBeforeABurst reports how late the dead replica's
// share of a burst starts, at worst, and the same for the burst before.
func BenchmarkAReplicaKilledJustBeforeABurst(b *testing.B) {
	const size, interval = 1000, 4 * time.Second
	var jobs []string
	for i := range size {
		jobs = append(jobs, job(fmt.Sprint("job-", i), `schedule: "@every 4s"`, "lease: 30s"))
	}
	c := onOneRedis(b, jobs...)
	c.start(2)
	awaitBurst := func(due time.Time) (calls []call) {
		time.Sleep(time.Until(due.Add(time.Second)))
		await(b, "a burst", func() bool {
			calls = c.callsWhere(func(seen call) bool { return seen.ScheduledAt.Equal(due) })
			return len(calls) == size
		})
		return calls
	}
	var undisturbed, disturbed []time.Duration
	for b.Loop() {
		doomed := c.start(1)[0]
		due := time.Now().Add(time.Second).Truncate(interval).Add(interval)
		share := map[string]bool{}
		for _, seen := range awaitBurst(due) {
			share[seen.Job], undisturbed = seen.Replica == doomed.id, append(undisturbed, seen.Start.Sub(due))
		}
		due = due.Add(interval)
		time.Sleep(time.Until(due.Add(-50 * time.Millisecond)))
		doomed.kill()
		for _, seen := range awaitBurst(due) {
			if share[seen.Job] {
				disturbed = append(disturbed, seen.Start.Sub(due))
			}
		}
		time.Sleep(interval) // its place in the ranking runs out
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(slices.Max(undisturbed).Milliseconds()), "worst-ms-with-all-alive")
	b.ReportMetric(float64(slices.Max(disturbed).Milliseconds()), "worst-ms-of-its-share")
}
