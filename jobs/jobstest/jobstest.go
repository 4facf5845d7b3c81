// Package jobstest runs a handler as the scheduler would, with no store.
//
// Args go through the same decoding and validation, the registry's middleware
// applies, and a panic is an error. Nothing here waits on a real clock, so it
// works inside testing/synctest.
package jobstest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/jobs"
)

// Job describes the run to make. Only Handler is required.
type Job struct {
	// Handler is a name in the registry.
	Handler string
	// Args is the handler's args type, a map, or [YAML].
	Args any
	// Name is the job's name; by default, the handler's.
	Name string
	// ScheduledAt is by default now, to the second.
	ScheduledAt time.Time
	// Attempt is by default 1.
	Attempt int
	// Token is by default 1.
	Token uint64
	// LastSuccess is by default zero, as for a job that has never succeeded.
	LastSuccess time.Time
	// Checkpoint is what an earlier run saved.
	Checkpoint []byte
	// Timeout, if set, ends the run's context with jobs.ErrTimeout.
	Timeout time.Duration
}

// YAML is args as they would be written in the file. Nothing in it is expanded.
type YAML string

// Result is how a run ended.
type Result struct {
	// Err is what the handler returned, or why its args were refused.
	Err error
	// Output is the tail that the history would keep.
	Output string
	// Checkpoint is what the next run would read.
	Checkpoint []byte
	// Log is what the handler wrote to its context's logger, as lines of JSON.
	Log string
}

// Run runs one attempt and returns when the handler does.
func Run(ctx context.Context, handlers *jobs.Registry, job Job) Result {
	return Start(ctx, handlers, job).Wait()
}

// Running is an attempt that [Start] began.
type Running struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
	host   host
	result Result
}

// Start begins one attempt, for a test that interrupts it.
func Start(ctx context.Context, handlers *jobs.Registry, job Job) *Running {
	r := &Running{done: make(chan struct{})}
	r.host.checkpoint = bytes.Clone(job.Checkpoint)
	ctx, r.cancel = context.WithCancelCause(zerolog.New(&r.host).WithContext(ctx))
	go func() {
		defer close(r.done)
		defer r.cancel(nil)
		run := job.newRun(&r.host)
		err := job.call(ctx, handlers, run)
		r.host.mu.Lock()
		defer r.host.mu.Unlock()
		r.result = Result{err, run.OutputTail(), r.host.checkpoint, r.host.log.String()}
	}()
	return r
}

// Cancel ends the run's context with a cause, such as jobs.ErrShutdown. After
// jobs.ErrLockLost, saving a checkpoint fails, as it does for a former holder.
func (r *Running) Cancel(cause error) {
	r.host.mu.Lock()
	r.host.lost = r.host.lost || errors.Is(cause, jobs.ErrLockLost)
	r.host.mu.Unlock()
	r.cancel(cause)
}

// Wait returns when the handler has.
func (r *Running) Wait() Result {
	<-r.done
	return r.result
}

func (j Job) newRun(host jobs.Host) *jobs.Run {
	name, at := cmp.Or(j.Name, j.Handler), j.ScheduledAt
	if at.IsZero() {
		at = time.Now().UTC().Truncate(time.Second)
	}
	return &jobs.Run{
		Job: name, ID: fmt.Sprintf("%s@%s", url.PathEscape(name), at.UTC().Format(time.RFC3339Nano)), ScheduledAt: at,
		Attempt: cmp.Or(j.Attempt, 1), Token: cmp.Or(j.Token, 1), Replica: "test", LastSuccess: j.LastSuccess, Host: host,
	}
}

func (j Job) call(ctx context.Context, handlers *jobs.Registry, run *jobs.Run) error {
	if text, ok := j.Args.(YAML); ok {
		tree, problems := document.Parse([]byte(text), "")
		if len(problems) > 0 {
			return problems
		}
		j.Args = tree
	}
	handler, err := handlers.Bind(j.Handler, j.Args)
	if err != nil {
		return err
	}
	if j.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.Timeout, jobs.ErrTimeout)
		defer cancel()
	}
	return handler(ctx, run)
}

// host keeps a run's checkpoint and log in memory.
type host struct {
	mu         sync.Mutex
	checkpoint []byte
	lost       bool
	log        bytes.Buffer
}

func (h *host) Checkpoint() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.checkpoint
}

func (h *host) SaveCheckpoint(_ context.Context, data []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lost {
		return fmt.Errorf("saving the checkpoint: %w", jobs.ErrLockLost)
	}
	h.checkpoint = data
	return nil
}

func (h *host) Grace() time.Duration { return time.Second }

func (h *host) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.Write(line)
}
