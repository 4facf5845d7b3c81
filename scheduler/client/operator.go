package client

import (
	"context"
	"time"

	"github.com/solocron/solocron/scheduler/spec"
)

// An Operator has every operation. A Client does them on the store, and an
// admin.Remote over HTTP. Their errors are of type [*Error], except when the
// caller's context is cancelled.
type Operator interface {
	// Jobs lists the jobs.
	Jobs(ctx context.Context, query JobQuery) (JobPage, error)
	// Describe tells all about one job, and why it is not running.
	Describe(ctx context.Context, job string) (Detail, error)
	// Runs lists history: what is in progress, then what ended last.
	Runs(ctx context.Context, query RunQuery) (RunPage, error)
	// Progress tells how far one run has got. [Await] waits for its end.
	Progress(ctx context.Context, job, runID string) (Progress, error)

	// Trigger queues one extra run, also of a paused job.
	Trigger(ctx context.Context, job string) (Ack, error)
	// Pause stops firings and retries. Active runs go on.
	Pause(ctx context.Context, job, reason string) (Ack, error)
	// Resume starts the schedule again from now.
	Resume(ctx context.Context, job string) (Ack, error)
	// Cancel ends the job's active and waiting runs, and its backfill. With
	// force it frees the lock without waiting for the handler.
	Cancel(ctx context.Context, job string, force bool) (Ack, error)
	// Reset starts the schedule from now, wherever it had got to.
	Reset(ctx context.Context, job string) (Ack, error)
	// Backfill starts to run past firings. Describe shows how far it has got.
	Backfill(ctx context.Context, job string, span Span) (BackfillPlan, error)

	// Apply creates or updates dynamic jobs. It writes none unless all are valid.
	Apply(ctx context.Context, jobs ...spec.Job) (Applied, error)
	// Diff is Apply as a dry run.
	Diff(ctx context.Context, jobs ...spec.Job) (Applied, error)
	// Delete removes a dynamic job. Its active runs go on.
	Delete(ctx context.Context, job string) (Ack, error)

	// Replicas lists the replicas that are alive, and those that died lately.
	Replicas(ctx context.Context) ([]Replica, error)
	// Locks lists who holds what.
	Locks(ctx context.Context) ([]Lock, error)
	// Doctor checks the store and the cluster, and lists the worst first.
	Doctor(ctx context.Context) ([]Finding, error)
	// Overview sums up the namespace.
	Overview(ctx context.Context) (Overview, error)
}

type byKey struct{}

// WithBy names who gives the orders that are made with the returned context,
// in place of the Operator's own name.
func WithBy(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, byKey{}, name)
}

// By returns the name from [WithBy], or "".
func By(ctx context.Context) string {
	name, _ := ctx.Value(byKey{}).(string)
	return name
}

// Await waits for a run's last attempt to end, and returns that attempt. A run
// that fails is not an error: see its Status.
func Await(ctx context.Context, operator Operator, job, runID string) (Run, error) {
	for pace := (backoff{limit: 250 * time.Millisecond}); ; {
		progress, err := operator.Progress(ctx, job, runID)
		if err != nil {
			return Run{}, err
		}
		if progress.Done && progress.Run != nil {
			return *progress.Run, nil
		}
		if err := pace.wait(ctx); err != nil {
			return Run{}, err
		}
	}
}

// A backoff paces a poll whose answer usually comes within milliseconds.
type backoff struct{ last, limit time.Duration }

func (b *backoff) wait(ctx context.Context) error {
	b.last = min(b.last+b.last/2+time.Millisecond, b.limit)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(b.last):
		return nil
	}
}
