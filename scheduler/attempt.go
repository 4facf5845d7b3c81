package scheduler

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/slots"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// An attempt is one call of a handler. It is the jobs.Host of its Run.
type attempt struct {
	loop   *loop
	job    *job
	def    *definition
	hold   *hold
	run    jobs.Run
	ctx    runContext
	cancel context.CancelCauseFunc

	mu         sync.Mutex
	checkpoint string

	// result is set by the handler's goroutine, as its last act.
	result result

	// The rest belongs to the loop.
	report plan.Attempt
	slot   *slots.Slot
	// occupying is set while the attempt counts against the replica's limits.
	occupying, stuck, dismissed bool
}

type result struct {
	ending          plan.Ending
	at              time.Time
	took            time.Duration
	problem, output string
}

// begin starts a run that an applied write lists, unless it is too late to.
func (l *loop) begin(j *job, w *write, run state.Run, stale bool) {
	h := j.hold
	a := &attempt{
		loop: l, job: j, def: w.def, hold: h, checkpoint: w.checkpoint,
		report: plan.Attempt{Firing: run.Firing, Started: max(l.now, run.Started), Timeout: w.def.Timeout},
	}
	a.ctx.attempt = a
	a.ctx.Context, a.cancel = context.WithCancelCause(l.base)
	h.add(a)
	if stale || l.aborted || h.lost() || !l.occupy(a) {
		a.report.Ending, j.touched = plan.NeverBegan, true
		return
	}
	a.run = jobs.Run{
		Job: a.def.Name, ID: run.ID(a.def.Name), ScheduledAt: run.Due.Time().In(a.def.zone), Attempt: run.Attempt,
		Token: j.entry.Version.Token, Replica: l.ID, Host: a,
	}
	if w.lastSuccess != 0 {
		a.run.LastSuccess = w.lastSuccess.Time().In(a.def.zone)
	}
	l.reportStart(a, run)
	go a.execute()
}

// growStack makes the one copy of a new goroutine's stack that nearly every
// handler needs, while there are hardly any frames on it to adjust.
//
//go:noinline
func growStack(at uint8) byte {
	var frame [2048]byte
	return frame[at]
}

func (a *attempt) execute() {
	growStack(0)
	var ctx context.Context = &a.ctx
	if a.def.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.def.Timeout, jobs.ErrTimeout)
		defer cancel()
	}
	if line := a.loop.log.Info(); line.Enabled() {
		line.Str("job", a.run.Job).Str("run", a.run.ID).Int("attempt", a.run.Attempt).Uint64("token", a.run.Token).Msg("started")
	}
	began, err := time.Now(), errGoexit
	defer func() { a.conclude(began, endingOf(context.Cause(ctx), err), err) }()
	err = a.def.handler(ctx, &a.run)
}

var errGoexit = errors.New("the handler called runtime.Goexit instead of returning")

// conclude tells the loop how the handler ended.
func (a *attempt) conclude(began time.Time, ending plan.Ending, err error) {
	now := time.Now()
	a.result = result{ending: ending, at: now, took: now.Sub(began)}
	if output := a.run.OutputTail(); output != "" {
		a.result.output = a.loop.Redact(output)
	}
	if err != nil {
		a.result.problem = clip(a.loop.Redact(err.Error()))
	}
	a.loop.returned.post(a)
}

// endingOf goes by the context first: a handler that was told to stop has not
// done its work, whatever it returns.
func endingOf(cause, err error) plan.Ending {
	switch {
	case errors.Is(cause, jobs.ErrTimeout):
		return plan.TimedOut
	case errors.Is(cause, jobs.ErrCancelled):
		return plan.Stopped
	case errors.Is(cause, jobs.ErrShutdown):
		return plan.ShutDown
	case cause != nil:
		return plan.LockLost
	case jobs.IsPermanent(err):
		return plan.ReturnedPermanent
	case err != nil:
		return plan.ReturnedError
	}
	return plan.Returned
}

// clip bounds the text of an error that goes to the store.
func clip(text string) string {
	if len(text) > jobs.MaxOutput {
		text = text[:jobs.MaxOutput] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// finished queues an attempt's outcome for recording.
func (l *loop) finished(a *attempt) {
	report, result := &a.report, &a.result
	report.Ending, report.Took, report.Error, report.Output = result.ending, result.took, result.problem, result.output
	report.Finished = max(report.Started, l.now.Add(-max(0, l.wokeAt.Sub(result.at))))
	if l.vacate(a); !a.dismissed {
		l.outcomes.add(a.job, result.at)
	}
}

// dismiss drops an attempt that the record no longer lists. If its handler is
// still running, it is abandoned.
func (l *loop) dismiss(a *attempt) {
	a.dismissed = true
	a.cancel(jobs.ErrCancelled)
	l.vacate(a)
}

// Checkpoint implements jobs.Host.
func (a *attempt) Checkpoint() []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.checkpoint == "" {
		return nil
	}
	return []byte(a.checkpoint)
}

// SaveCheckpoint implements jobs.Host.
func (a *attempt) SaveCheckpoint(ctx context.Context, data []byte) error {
	done := make(chan error, 1)
	a.loop.inbox.post(func() {
		if a.dismissed || a.hold.lost() {
			done <- jobs.ErrLockLost
			return
		}
		a.hold.saves = append(a.hold.saves, save{string(data), done})
		a.loop.touch(a.job)
	})
	select {
	case err := <-done:
		if err != nil {
			return err
		}
	case <-ctx.Done():
		return ctx.Err()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.checkpoint = string(data)
	return nil
}

// Grace implements jobs.Host.
func (a *attempt) Grace() time.Duration {
	if a.slot != nil {
		return min(a.hold.lease.Left(), a.slot.Left())
	}
	return a.hold.lease.Left()
}

// A runContext carries the run's logger, which it builds only if it is asked for a value.
type runContext struct {
	context.Context
	attempt *attempt
	once    sync.Once
	logging context.Context
}

func (c *runContext) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		if _, outer := value.(*zerolog.Logger); !outer {
			return value
		}
	}
	c.once.Do(func() {
		run := &c.attempt.run
		logger := c.attempt.loop.log.With().Str("job", run.Job).Str("run", run.ID).Int("attempt", run.Attempt).Logger()
		c.logging = logger.WithContext(c.Context)
	})
	return c.logging.Value(key)
}
