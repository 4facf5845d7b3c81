package admin

import (
	"context"
	"net/http"

	"github.com/solocron/solocron/scheduler/client"
)

// The inputs. A GET's fields are query parameters, and a POST's are its body.
// A field tagged "-" is the job's name, which is in the path.
type (
	noInput  struct{}
	jobInput struct {
		Job string `json:"-"`
	}
	progressInput struct {
		Job string `json:"-"`
		ID  string `json:"id"`
	}
	pauseInput struct {
		Job    string `json:"-"`
		Reason string `json:"reason,omitempty"`
	}
	cancelInput struct {
		Job   string `json:"-"`
		Force bool   `json:"force,omitempty"`
	}
	backfillInput struct {
		Job string `json:"-"`
		client.Span
	}
	applyInput struct {
		Jobs   jobList `json:"jobs"`
		DryRun bool    `json:"dry_run,omitempty"`
	}
)

// The operations. The handler, the Remote and the OpenAPI description all come from these.
var (
	listJobs = &endpoint[client.JobQuery, client.JobPage]{
		route: route{http.MethodGet, "/jobs", "listJobs", "List the jobs"},
		do:    client.Operator.Jobs,
		page: func(p *client.JobPage) (any, fields) {
			return &p.Jobs, fields{"X-Total-Count": &p.Total}
		},
	}
	listRuns = &endpoint[client.RunQuery, client.RunPage]{
		route: route{http.MethodGet, "/runs", "listRuns", "List runs, newest first"},
		do:    client.Operator.Runs,
		page: func(p *client.RunPage) (any, fields) {
			return &p.Runs, fields{"X-More": &p.More, "X-Partial": &p.Partial}
		},
	}
	getProgress = &endpoint[progressInput, client.Progress]{
		route: route{http.MethodGet, "/jobs/{job}/progress", "getProgress", "Tell how far one run has got"},
		do: func(o client.Operator, ctx context.Context, in progressInput) (client.Progress, error) {
			return o.Progress(ctx, in.Job, in.ID)
		},
	}
	pauseJob = &endpoint[pauseInput, client.Ack]{
		route: route{http.MethodPost, "/jobs/{job}/pause", "pauseJob", "Stop a job's firings and retries"},
		do: func(o client.Operator, ctx context.Context, in pauseInput) (client.Ack, error) {
			return o.Pause(ctx, in.Job, in.Reason)
		},
	}
	cancelJob = &endpoint[cancelInput, client.Ack]{
		route: route{http.MethodPost, "/jobs/{job}/cancel", "cancelJob", "End a job's active and waiting runs"},
		do: func(o client.Operator, ctx context.Context, in cancelInput) (client.Ack, error) {
			return o.Cancel(ctx, in.Job, in.Force)
		},
	}
	backfillJob = &endpoint[backfillInput, client.BackfillPlan]{
		route: route{http.MethodPost, "/jobs/{job}/backfill", "backfillJob", "Run past firings"},
		do: func(o client.Operator, ctx context.Context, in backfillInput) (client.BackfillPlan, error) {
			return o.Backfill(ctx, in.Job, in.Span)
		},
	}
	applyJobs = &endpoint[applyInput, client.Applied]{
		route:   route{http.MethodPost, "/jobs", "applyJobs", "Create or update dynamic jobs"},
		maxBody: maxApplyBody,
		do: func(o client.Operator, ctx context.Context, in applyInput) (client.Applied, error) {
			if in.Jobs == nil {
				return client.Applied{}, client.ErrInvalid.Errorf(`the body has no "jobs"; send {"jobs": [...]}`)
			}
			if in.DryRun {
				return o.Diff(ctx, in.Jobs...)
			}
			return o.Apply(ctx, in.Jobs...)
		},
	}

	describeJob = ofJob(route{http.MethodGet, "/jobs/{job}", "describeJob", "Describe a job, and say why it is not running"}, client.Operator.Describe)
	deleteJob   = ofJob(route{http.MethodDelete, "/jobs/{job}", "deleteJob", "Delete a dynamic job"}, client.Operator.Delete)
	triggerJob  = ofJob(route{http.MethodPost, "/jobs/{job}/trigger", "triggerJob", "Queue one extra run"}, client.Operator.Trigger)
	resumeJob   = ofJob(route{http.MethodPost, "/jobs/{job}/resume", "resumeJob", "Resume a paused job"}, client.Operator.Resume)
	resetJob    = ofJob(route{http.MethodPost, "/jobs/{job}/reset", "resetJob", "Start a job's schedule from now"}, client.Operator.Reset)

	listReplicas = ofCluster(route{http.MethodGet, "/replicas", "listReplicas", "List the replicas"}, client.Operator.Replicas)
	listLocks    = ofCluster(route{http.MethodGet, "/locks", "listLocks", "List who holds what"}, client.Operator.Locks)
	runDoctor    = ofCluster(route{http.MethodGet, "/doctor", "runDoctor", "Check the store and the cluster"}, client.Operator.Doctor)
	getOverview  = ofCluster(route{http.MethodGet, "/overview", "getOverview", "Sum up the namespace"}, client.Operator.Overview)

	operations = []operation{
		listJobs, applyJobs, describeJob, deleteJob, getProgress, triggerJob, pauseJob, resumeJob, cancelJob, resetJob,
		backfillJob, listRuns, listReplicas, listLocks, runDoctor, getOverview,
	}
)

func ofJob[Out any](at route, do func(client.Operator, context.Context, string) (Out, error)) *endpoint[jobInput, Out] {
	return &endpoint[jobInput, Out]{route: at, do: func(o client.Operator, ctx context.Context, in jobInput) (Out, error) {
		return do(o, ctx, in.Job)
	}}
}

func ofCluster[Out any](at route, do func(client.Operator, context.Context) (Out, error)) *endpoint[noInput, Out] {
	return &endpoint[noInput, Out]{route: at, do: func(o client.Operator, ctx context.Context, _ noInput) (Out, error) {
		return do(o, ctx)
	}}
}
