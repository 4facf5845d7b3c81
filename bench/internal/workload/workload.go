// Package workload describes the jobs of a comparison, for solocron, its rivals
// and the scoring alike.
package workload

import (
	"fmt"
	"time"
)

// A Workload is a table of numbered jobs.
type Workload struct {
	Jobs int
	// Period is a second or a minute.
	Period time.Duration
	// Slots is into how many even steps of the period the jobs are dealt. Zero
	// makes them all fire together.
	Slots int
	// Lasts is the length of a run.
	Lasts time.Duration
}

// Offset is how far into each period a job fires.
func (w Workload) Offset(job int) time.Duration {
	slots := max(w.Slots, 1)
	return w.Period / time.Duration(slots) * time.Duration(job%slots)
}

// Cron returns a job's schedule, or "" if it does not fall on whole seconds.
func (w Workload) Cron(job int) string {
	switch offset := w.Offset(job); {
	case offset%time.Second != 0:
		return ""
	case w.Period == time.Second:
		return "* * * * * *"
	default:
		return fmt.Sprintf("%d * * * * *", offset/time.Second)
	}
}

// Latest returns a job's last firing that is not after now.
func (w Workload) Latest(job int, now time.Time) time.Time {
	offset := w.Offset(job)
	return now.Add(-offset).Truncate(w.Period).Add(offset)
}

// Firings counts those due from one time up to another, which is left out.
func (w Workload) Firings(from, to time.Time) (count int) {
	for job := range w.Jobs {
		count += int(w.Latest(job, to.Add(-1)).Sub(w.Latest(job, from.Add(-1))) / w.Period)
	}
	return count
}
