package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/client"
)

// after returns a time that is to come, and the schedule that fires then.
func after(lead time.Duration) (due time.Time, schedule string) {
	due = time.Now().Add(lead).Truncate(time.Millisecond).UTC()
	return due, "@at " + due.Format(time.RFC3339Nano)
}

// fireOnce starts replicas with jobs that all fire at one time, and returns at that time.
func (f *fleet) fireOnce(sections string, jobs int, keys string) (due time.Time) {
	lead := f.lead(jobs)
	f.serve(sections, "")
	due, schedule := after(lead)
	f.reconfigure(sections, jobList(jobs, same(keys+", schedule: '"+schedule+"'")))
	time.Sleep(time.Until(due))
	return due
}

func (f *fleet) jobs() []client.Job {
	page, err := f.goClient().Jobs(context.Background(), client.JobQuery{})
	must(f.tb, err)
	return page.Jobs
}

// burst returns the time from when some jobs are due until the last has succeeded.
func (f *fleet) burst(sections string, size int, keys string) time.Duration {
	due := f.fireOnce(sections, size, keys)
	var done []client.Job
	testserver.Await(f.tb, "every job to succeed", func() error {
		f.awaitQuiet() // so that asking does not slow them
		done = slices.DeleteFunc(f.jobs(), func(job client.Job) bool { return job.Last == nil || job.Last.Status != client.Succeeded })
		if len(done) < size {
			return fmt.Errorf("%d of %d have", len(done), size)
		}
		return nil
	})
	return worst(done, func(job client.Job) time.Duration { return job.Last.FinishedAt.Sub(due) })
}

func commandHandler(f *fleet, size int) []timing {
	return []timing{{"`command` handler, due to last end", viaFile, f.burst("", size, "handler: command, args: {run: 'true'}")}}
}

func httpHandler(f *fleet, size int) []timing {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	f.tb.Cleanup(server.Close)
	return []timing{{"`http` handler, due to last end", viaFile, f.burst("", size, "handler: http, args: {url: '"+server.URL+"'}")}}
}

func pool(f *fleet, size int) []timing {
	return []timing{{"pool of 10, due to last end", viaFile, f.burst("pools: {db: {limit: 10}}\n", size, "handler: probe, pool: db")}}
}

func retries(f *fleet, size int) []timing {
	const keys = "handler: probe, args: {failures: 2}, retry: {attempts: 3, backoff: 10ms}"
	return []timing{{"two retries from 10 ms, due to last end", viaFile, f.burst("", size, keys)}}
}

func watchdog(f *fleet, size int) []timing {
	const lease, renewals = 3 * time.Second, 3
	f.fireOnce("", size, "handler: probe, args: {lasts: 1h}, lease: "+lease.String())
	f.awaitStarts(size)
	spent := f.costOf(lease)
	if kept := slices.DeleteFunc(f.jobs(), func(job client.Job) bool { return job.State != client.StateRunning }); len(kept) != size {
		f.tb.Fatalf("only %d of %d runs kept their locks", len(kept), size)
	}
	return []timing{
		{"long runs, replicas' CPU per renewal of all", viaFile, spent.replicas / renewals},
		{"long runs, store's CPU per renewal of all", viaFile, spent.store / renewals},
	}
}
