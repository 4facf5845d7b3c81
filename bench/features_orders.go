package main

import (
	"context"
	"strings"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// applying returns the request that applies so many jobs, numbered from first.
func (f *fleet) applying(first, size int, schedule string) request {
	var file strings.Builder
	jobs := make([]spec.Job, size)
	for i := range jobs {
		jobs[i] = spec.Job{Name: trace.Name(first + i), Schedule: spec.Schedule{schedule}, Handler: "probe"}
		file.WriteString(jobLine(first+i, "handler: probe, schedule: '"+schedule+"'"))
	}
	return request{
		[]string{"apply", f.write("dynamic.yaml", file.String())},
		func(ctx context.Context, o client.Operator) error { return errorOf(o.Apply(ctx, jobs...)) },
	}
}

func dynamicJobs(f *fleet, size int) (timings []timing) {
	f.serve("", "")
	for i, way := range f.ways() {
		apply := f.applying(i*size, size, "@yearly")
		for _, what := range []string{"apply new jobs", "apply them again"} {
			f.awaitQuiet()
			timings = append(timings, timing{what, way.name, timeOf(func() { f.send(way, apply) })})
		}
	}
	return timings
}

func oneOffJobs(f *fleet, size int) []timing {
	lead := f.lead(size)
	f.serve("", "")
	due, schedule := after(lead)
	f.send(f.ways()[0], f.applying(0, size, schedule))
	return []timing{{"one-off jobs, due to last start", viaGo, f.awaitStarts(size)[size-1].At.Sub(due)}}
}

func trigger(f *fleet, size int) (timings []timing) {
	const tries = 5
	f.serve("", jobList(size, notDue))
	f.awaitQuiet()
	for i, way := range f.ways() {
		var waits []time.Duration
		for try := range tries {
			job := i*tries + try
			waits = append(waits, f.untilJobRuns(job, func() {
				f.send(way, request{
					[]string{"trigger", trace.Name(job)},
					func(ctx context.Context, o client.Operator) error { return errorOf(o.Trigger(ctx, trace.Name(job))) },
				})
			}))
		}
		timings = append(timings, timing{"trigger, request to start", way.name, median(waits, itself)})
	}
	return timings
}

func backfill(f *fleet, size int) (timings []timing) {
	const day = 24 * time.Hour
	f.serve("", jobList(3, same("handler: probe, schedule: '@daily'")))
	f.awaitQuiet()
	span := client.Span{To: time.Now().Add(-day).Truncate(day).UTC()}
	span.From = span.To.AddDate(0, 0, 1-size)
	for i, way := range f.ways() {
		job, began := trace.Name(i), time.Now()
		f.send(way, request{
			[]string{"backfill", job, "--from", span.From.Format(time.RFC3339), "--to", span.To.Format(time.RFC3339), "--no-wait"},
			func(ctx context.Context, o client.Operator) error { return errorOf(o.Backfill(ctx, job, span)) },
		})
		starts := f.awaitStarts((i + 1) * size)
		timings = append(timings, timing{"backfill, request to last start", way.name, starts[len(starts)-1].At.Sub(began)})
	}
	return timings
}
