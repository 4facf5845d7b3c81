package admin

import (
	"context"

	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

var _ client.Operator = (*Remote)(nil)

// Jobs implements [client.Operator].
func (r *Remote) Jobs(ctx context.Context, query client.JobQuery) (client.JobPage, error) {
	return listJobs.call(ctx, r, query)
}

// Describe implements [client.Operator].
func (r *Remote) Describe(ctx context.Context, job string) (client.Detail, error) {
	return describeJob.call(ctx, r, jobInput{job})
}

// Runs implements [client.Operator].
func (r *Remote) Runs(ctx context.Context, query client.RunQuery) (client.RunPage, error) {
	return listRuns.call(ctx, r, query)
}

// Progress implements [client.Operator].
func (r *Remote) Progress(ctx context.Context, job, runID string) (client.Progress, error) {
	return getProgress.call(ctx, r, progressInput{job, runID})
}

// Trigger implements [client.Operator].
func (r *Remote) Trigger(ctx context.Context, job string) (client.Ack, error) {
	return triggerJob.call(ctx, r, jobInput{job})
}

// Pause implements [client.Operator].
func (r *Remote) Pause(ctx context.Context, job, reason string) (client.Ack, error) {
	return pauseJob.call(ctx, r, pauseInput{job, reason})
}

// Resume implements [client.Operator].
func (r *Remote) Resume(ctx context.Context, job string) (client.Ack, error) {
	return resumeJob.call(ctx, r, jobInput{job})
}

// Cancel implements [client.Operator].
func (r *Remote) Cancel(ctx context.Context, job string, force bool) (client.Ack, error) {
	return cancelJob.call(ctx, r, cancelInput{job, force})
}

// Reset implements [client.Operator].
func (r *Remote) Reset(ctx context.Context, job string) (client.Ack, error) {
	return resetJob.call(ctx, r, jobInput{job})
}

// Backfill implements [client.Operator].
func (r *Remote) Backfill(ctx context.Context, job string, span client.Span) (client.BackfillPlan, error) {
	return backfillJob.call(ctx, r, backfillInput{job, span})
}

// Apply implements [client.Operator].
func (r *Remote) Apply(ctx context.Context, jobs ...spec.Job) (client.Applied, error) {
	return applyJobs.call(ctx, r, applyInput{Jobs: jobs})
}

// Diff implements [client.Operator].
func (r *Remote) Diff(ctx context.Context, jobs ...spec.Job) (client.Applied, error) {
	return applyJobs.call(ctx, r, applyInput{Jobs: jobs, DryRun: true})
}

// Delete implements [client.Operator].
func (r *Remote) Delete(ctx context.Context, job string) (client.Ack, error) {
	return deleteJob.call(ctx, r, jobInput{job})
}

// Replicas implements [client.Operator].
func (r *Remote) Replicas(ctx context.Context) ([]client.Replica, error) {
	return listReplicas.call(ctx, r, noInput{})
}

// Locks implements [client.Operator].
func (r *Remote) Locks(ctx context.Context) ([]client.Lock, error) {
	return listLocks.call(ctx, r, noInput{})
}

// Doctor implements [client.Operator].
func (r *Remote) Doctor(ctx context.Context) ([]client.Finding, error) {
	return runDoctor.call(ctx, r, noInput{})
}

// Overview implements [client.Operator].
func (r *Remote) Overview(ctx context.Context) (client.Overview, error) {
	return getOverview.call(ctx, r, noInput{})
}
