package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// MaxReason is the most bytes in the reason for a pause.
	MaxReason = 1000
	// relookEvery is how soon an order that waits notices that replicas came or went.
	relookEvery = 500 * time.Millisecond
	// tidyTimeout bounds what is still written after the caller has given up.
	tidyTimeout = 3 * time.Second
)

// Trigger implements [Operator]. Pass the Ack's RunID to [Await] for the outcome.
func (c *Client) Trigger(ctx context.Context, job string) (Ack, error) {
	s, err := c.examineIntact(ctx, job)
	if err != nil {
		return Ack{}, err
	}
	queued := 0
	for _, run := range s.record.Pending {
		if run.Origin == state.Triggered {
			queued++
		}
	}
	if queued >= plan.MaxRuns {
		return Ack{}, ErrConflict.Errorf("job %q already has %d triggered runs queued; wait for them, or cancel them", job, queued)
	}
	request := state.Request{Action: state.ActionTrigger}
	if err := c.order(ctx, s, &request); err != nil {
		return Ack{}, err
	}
	return Ack{Job: job, RunID: state.Firing{Trigger: request.ID}.ID(job), Message: fmt.Sprintf("Triggered %q.", job)}, nil
}

// Pause implements [Operator]. Pausing a paused job replaces who and why.
func (c *Client) Pause(ctx context.Context, job, reason string) (Ack, error) {
	if err := checkLength("the reason", reason, MaxReason); err != nil {
		return Ack{}, err
	}
	s, err := c.examineIntact(ctx, job)
	if err != nil {
		return Ack{}, err
	}
	if err := c.order(ctx, s, &state.Request{Action: state.ActionPause, Reason: reason}); err != nil {
		return Ack{}, err
	}
	if n := len(s.running()); n > 0 {
		return ack(job, "Paused %q. It has %s active, which only `cancel` stops.", count(n, "run")), nil
	}
	return ack(job, "Paused %q."), nil
}

// Resume implements [Operator].
func (c *Client) Resume(ctx context.Context, job string) (Ack, error) {
	s, err := c.examineIntact(ctx, job)
	switch {
	case err != nil:
		return Ack{}, err
	case s.def.job.Paused:
		return Ack{}, ErrConflict.Errorf("job %q cannot be resumed. %s", job, s.whyPausedByDefinition())
	case !s.paused():
		return ack(job, "%q is not paused."), nil
	}
	if err := c.order(ctx, s, &state.Request{Action: state.ActionResume}); err != nil {
		return Ack{}, err
	}
	return ack(job, "Resumed %q.%s", s.outlook()), nil
}

// Cancel implements [Operator]. It returns once the handlers have been told,
// which may be before they have stopped.
func (c *Client) Cancel(ctx context.Context, job string, force bool) (Ack, error) {
	s, err := c.examineIntact(ctx, job)
	if err != nil {
		return Ack{}, err
	}
	var ended []string
	if n := len(s.record.Active); n > 0 {
		ended = append(ended, count(n, "active run"))
	}
	if n := len(s.record.Pending); n > 0 {
		ended = append(ended, count(n, "waiting run"))
	}
	if s.record.Backfill.At != 0 {
		ended = append(ended, "its backfill")
	}
	if len(ended) == 0 {
		return ack(job, "%q has nothing to cancel."), nil
	}
	if err := c.order(ctx, s, &state.Request{Action: state.ActionCancel, Force: force}); err != nil {
		return Ack{}, err
	}
	return ack(job, "Cancelled %q: %s.", strings.Join(ended, " and ")), nil
}

// Reset implements [Operator].
func (c *Client) Reset(ctx context.Context, job string) (Ack, error) {
	s, err := c.examineIntact(ctx, job)
	if err != nil {
		return Ack{}, err
	}
	if err := c.order(ctx, s, &state.Request{Action: state.ActionReset}); err != nil {
		return Ack{}, err
	}
	return ack(job, "The schedule of %q starts from now.%s", s.outlook()), nil
}

// ack formats a message whose first argument is the job.
func ack(job, format string, args ...any) Ack {
	return Ack{Job: job, Message: fmt.Sprintf(format, append([]any{job}, args...)...)}
}

// outlook ends a message with what comes next, if anything does.
func (s *subject) outlook() string {
	switch next := s.next(); {
	case len(s.able) == 0:
		return " " + s.whyUnable()
	case next == 0 || s.paused():
		return ""
	default:
		return " Its next firing is at " + stamp(next) + "."
	}
}

func (c *Client) examineIntact(ctx context.Context, job string) (*subject, error) {
	s, err := c.examine(ctx, job)
	if err != nil {
		return nil, err
	}
	return s, s.intact()
}

func (s *subject) intact() error {
	if s.damage != nil || s.def.damage != nil {
		return ErrDamaged.Errorf("job %q is left as it is. %s", s.def.name, s.whyDamaged())
	}
	return nil
}

// order completes a request, posts it, and waits until the job's record says
// that it was acted on. It keeps s up to date.
func (c *Client) order(ctx context.Context, s *subject, request *state.Request) (err error) {
	request.ID, request.Job, request.At = strings.ToLower(rand.Text()[:12]), s.def.name, s.cluster.now()
	if request.By, err = c.by(ctx); err != nil {
		return err
	}
	if err := s.canTake(request); err != nil {
		return err
	}
	// It is posted even with no replica there, for one may be joining.
	post, now := c.store.PostRequest(*request), time.Now()
	v := vigil{
		Client: c, subject: s, request: request, post: post,
		began: now, renewAt: now.Add(state.RequestLife / 2), deadline: now.Add(c.options.Timeout),
	}
	posting, cancel := context.WithDeadline(ctx, v.deadline)
	defer cancel()
	if _, err = c.store.Settle(posting, post); err != nil {
		err = ErrUnavailable.Errorf("the store did not take the order: %w", err)
	} else if err = v.await(ctx); err == nil {
		return nil
	}

	switch withdrawn := c.withdraw(ctx, s, post); {
	case s.record.HasConsumed(request.ID):
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case !withdrawn:
		return ErrUnavailable.Errorf("%w; the order could not be withdrawn, and may yet be carried out within %v", err, state.RequestLife)
	case errors.Is(err, context.DeadlineExceeded):
		return s.timedOut(request)
	}
	return err
}

func (s *subject) canTake(request *state.Request) error {
	if len(s.able) == 0 && (request.Action == state.ActionTrigger || request.Action == state.ActionBackfill) {
		return ErrNoReplica.Errorf("no replica can run job %q: %s", s.def.name, s.cluster.lack(s.def))
	}
	return s.intact()
}

func (c *Client) refresh(ctx context.Context, s *subject) error {
	if time.Since(s.cluster.read) >= relookEvery {
		fresh, err := c.examine(ctx, s.def.name)
		if err == nil {
			*s = *fresh
		}
		return err
	}
	return c.reread(ctx, s)
}

func (c *Client) reread(ctx context.Context, s *subject) error {
	entry, err := c.get(ctx, c.store.Jobs, s.def.name)
	if err == nil {
		*s = s.cluster.subject(s.def, entry, s.cluster.now())
	}
	return err
}

// withdraw takes a request off the board, and reads the job once more.
func (c *Client) withdraw(ctx context.Context, s *subject, post driver.Op) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	posted, err := c.get(ctx, post.Key.Space, post.Key.Name)
	if err == nil && posted.Holder != "" {
		_, err = c.store.Settle(ctx, state.WithdrawRequest(post, posted.Version))
	}
	return err == nil && c.reread(ctx, s) == nil
}

func (s *subject) timedOut(request *state.Request) error {
	hint := "a replica may have just died, or the store may be healing; see `replicas` and `doctor`"
	if s.held() {
		hint = fmt.Sprintf("%s holds the job's lock; if that replica is dead, its lease is in the way for another %v",
			ownerOf(s.entry.Holder), s.entry.TTL.Round(time.Second))
	}
	return ErrTimeout.Errorf("no replica took the order to %s job %q in time, so it was withdrawn; %s", request.Action, request.Job, hint)
}
