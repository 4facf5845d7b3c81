package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/solocron/solocron/scheduler"
)

// MaxJobs is how many jobs get series of their own: the first that the replica
// meets. The others' outcomes are counted together under an empty job_name,
// and solocron_folded_jobs says how many jobs that is.
const MaxJobs = 1000

var statuses = [...]string{"succeeded", "failed", "lost", "cancelled", "skipped", "missed"}

// The label is not "job", which Prometheus gives to the scrape's target.
var (
	runsDesc = prometheus.NewDesc("solocron_runs_total",
		"Attempts by outcome, and firings that were skipped or missed.", []string{"job_name", "status"}, nil)
	lastSuccessDesc = prometheus.NewDesc("solocron_job_last_success_timestamp_seconds",
		"The latest scheduled time that this replica knows to have succeeded, or 0.", []string{"job_name"}, nil)
	lastFailureDesc = prometheus.NewDesc("solocron_job_last_failure_timestamp_seconds",
		"The latest scheduled time for which this replica recorded a failed or lost attempt, or 0.", []string{"job_name"}, nil)
	lastDurationDesc = prometheus.NewDesc("solocron_job_last_duration_seconds",
		"How long the job's last attempt on this replica took, or 0.", []string{"job_name"}, nil)
	foldedDesc = prometheus.NewDesc("solocron_folded_jobs",
		"Jobs over the cap on series, whose outcomes are counted under an empty job_name.", nil, nil)
)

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
	for _, stats := range t.named {
		all = append(all, *stats)
	}
	return all
}

func describeJobs(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{runsDesc, lastSuccessDesc, lastFailureDesc, lastDurationDesc, foldedDesc} {
		out <- desc
	}
}

func collectJobs(out chan<- prometheus.Metric, jobs []jobStats, folded int) {
	out <- prometheus.MustNewConstMetric(foldedDesc, prometheus.GaugeValue, float64(folded))
	for _, job := range jobs {
		// Zeros too: increase() cannot see a first failure in a series that begins at 1.
		for i, status := range statuses {
			out <- prometheus.MustNewConstMetric(runsDesc, prometheus.CounterValue, float64(job.runs[i]), job.name, status)
		}
		if job.name != "" {
			out <- prometheus.MustNewConstMetric(lastSuccessDesc, prometheus.GaugeValue, float64(job.lastSuccess)/1000, job.name)
			out <- prometheus.MustNewConstMetric(lastFailureDesc, prometheus.GaugeValue, float64(job.lastFailure)/1000, job.name)
			out <- prometheus.MustNewConstMetric(lastDurationDesc, prometheus.GaugeValue, job.lastDuration.Seconds(), job.name)
		}
	}
}
