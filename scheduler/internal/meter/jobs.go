package meter

import (
	"maps"
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler"
)

// MaxJobs is how many jobs get series of their own.
const MaxJobs = 1000

var statuses = [...]string{"succeeded", "failed", "lost", "cancelled", "skipped", "missed"}

type jobStats struct {
	name                     string
	runs                     [len(statuses)]uint64
	lastSuccess, lastFailure int64 // Unix milliseconds
	lastDuration             time.Duration
}

func (j *jobStats) learn(event *scheduler.Event) {
	j.lastSuccess = max(j.lastSuccess, event.LastSuccess.UnixMilli())
}

func (j *jobStats) count(event *scheduler.Event) {
	j.learn(event)
	if i := slices.Index(statuses[:], event.Status); i >= 0 {
		j.runs[i] += uint64(max(1, event.Count))
	}
	if event.Status == "failed" || event.Status == "lost" {
		j.lastFailure = max(j.lastFailure, event.ScheduledAt.UnixMilli())
	}
	if ranToItsEnd(event) {
		j.lastDuration = event.Duration
	}
}

// ranToItsEnd reports whether an outcome's duration is that of a whole attempt.
func ranToItsEnd(event *scheduler.Event) bool {
	return event.Status == "succeeded" || event.Status == "failed"
}

type jobTable struct {
	named  map[string]*jobStats
	folded map[string]struct{}
	rest   jobStats
}

func newJobTable() jobTable {
	return jobTable{named: map[string]*jobStats{}, folded: map[string]struct{}{}}
}

// find returns where a job is counted. A folded job takes a place that has come free.
func (t *jobTable) find(name string) *jobStats {
	if stats := t.named[name]; stats != nil {
		return stats
	}
	if len(t.named) == MaxJobs {
		t.folded[name] = struct{}{}
		return &t.rest
	}
	delete(t.folded, name)
	t.named[name] = &jobStats{name: name}
	return t.named[name]
}

func (t *jobTable) remove(name string) {
	delete(t.named, name)
	delete(t.folded, name)
}

func (t *jobTable) snapshot() []jobStats {
	all := append(make([]jobStats, 0, len(t.named)+1), t.rest)
	for _, name := range slices.Sorted(maps.Keys(t.named)) {
		all = append(all, *t.named[name])
	}
	return all
}

func jobFamilies(jobs []jobStats) []Family {
	const label = "job_name" // not "job", which Prometheus gives to the scrape's target
	runs := Family{
		Name: "solocron_runs_total", Help: "Attempts by outcome, and firings that were skipped or missed.",
		Kind: Counter, Labels: []string{label, "status"}, Series: make([]Series, 0, len(jobs)*len(statuses)),
	}
	for _, job := range jobs {
		// Zeros too: increase() cannot see a first failure in a series that begins at 1.
		for i, status := range statuses {
			runs.Series = append(runs.Series, Series{Labels: []string{job.name, status}, Value: float64(job.runs[i])})
		}
	}
	gauge := func(name, help string, value func(jobStats) float64) Family {
		family := Family{Name: name, Help: help, Kind: Gauge, Labels: []string{label}}
		for _, job := range jobs {
			if job.name != "" {
				family.Series = append(family.Series, Series{Labels: []string{job.name}, Value: value(job)})
			}
		}
		return family
	}
	return []Family{
		runs,
		gauge("solocron_job_last_success_timestamp_seconds", "The latest scheduled time that this replica knows to have succeeded, or 0.",
			func(j jobStats) float64 { return float64(j.lastSuccess) / 1000 }),
		gauge("solocron_job_last_failure_timestamp_seconds", "The latest scheduled time for which this replica recorded a failed or lost attempt, or 0.",
			func(j jobStats) float64 { return float64(j.lastFailure) / 1000 }),
		gauge("solocron_job_last_duration_seconds", "How long the job's last attempt on this replica took, or 0.",
			func(j jobStats) float64 { return j.lastDuration.Seconds() }),
	}
}
