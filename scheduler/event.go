package scheduler

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// EventKind is the kind of an Event.
type EventKind string

// The kinds of event.
const (
	// RunStarted says that this replica is calling a handler.
	RunStarted EventKind = "started"
	// RunEnded says that this replica wrote an outcome to a job's history. That includes
	// skipped and missed firings, and runs that another replica lost. No other
	// replica reports the same one.
	RunEnded EventKind = "ended"
	// RunStuck says that a handler here has not returned since it was told to stop.
	RunStuck EventKind = "stuck"
	// LockLost says that this replica lost a job's lock, and cancelled its runs.
	LockLost EventKind = "lock_lost"
	// JobFollowed says that this replica began to follow a job, and has read its LastSuccess.
	JobFollowed EventKind = "job_followed"
	// JobRemoved says that a job is no longer in this replica's table, or was deleted.
	JobRemoved EventKind = "job_removed"
	// HealthChecked comes about once a second, with Health.
	HealthChecked EventKind = "health"
)

// An Event is something that happened on a replica. Fields that do not apply are zero.
type Event struct {
	Kind EventKind
	// At is when it happened.
	At  time.Time
	Job string
	// Replica made the attempt. It is another replica for one that was lost there.
	Replica string

	RunID       string
	ScheduledAt time.Time
	Attempt     int
	Token       uint64
	// Late is how long after it could have started the attempt did.
	Late time.Duration

	// Status is succeeded, failed, lost, cancelled, skipped or missed.
	Status string
	// Count is the number of firings, from ScheduledAt to Until in a row of them.
	Count                 int
	Until                 time.Time
	Duration              time.Duration
	Reason, Error, Output string
	// Alert is set when the job's health changes: failed (with no retry left),
	// lost, missed or stuck, each once until the job next succeeds, and then
	// recovered. Across the cluster one event has it.
	Alert string
	// LastSuccess is the latest scheduled time of the job that has succeeded.
	LastSuccess time.Time

	Health *Health
}

// Health is how a replica is doing.
type Health struct {
	// StoreError is why the store did not answer; empty if it did.
	StoreError string
	// Claiming says that the replica has joined and may start runs.
	Claiming bool
	Draining bool
	// DataLosses counts the times that the store lost data since the replica started.
	DataLosses int
	// Skew is how far the replica's clock is ahead of the store's.
	Skew time.Duration

	// Replicas is how many take on work, and Disagreement whether their tables differ.
	Replicas     int
	Disagreement bool
	// ReloadError is why the replica is still on an old table.
	ReloadError string

	// Jobs counts those that the replica knows, and Damaged those that it cannot
	// run because their stored record cannot be read.
	Jobs, Damaged int
	// Running counts the replica's active runs, and Stuck those that will not stop.
	Running, Stuck int
}

// maxBacklog bounds the memory that a hook which has stopped returning can cost.
const maxBacklog = 1 << 16

// hooksGrace is how long Run waits for the hooks to take in the last events.
const hooksGrace = 2 * time.Second

type hooks []*hook

type hook struct {
	call    func(Event)
	queue   *mailbox[Event]
	dropped bool
}

func newHooks(calls []func(Event)) hooks {
	var all hooks
	for _, call := range calls {
		all = append(all, &hook{call: call, queue: newMailbox[Event]()})
	}
	return all
}

func (all hooks) emit(event Event, log zerolog.Logger) {
	for _, h := range all {
		full := h.queue.size() >= maxBacklog
		if full && !h.dropped {
			log.Error().Msg("an event hook is not keeping up; its events are being dropped")
		}
		if h.dropped = full; !full {
			h.queue.post(event)
		}
	}
}

// start runs the hooks, and returns the function that stops them.
func (all hooks) start(log zerolog.Logger) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	var running sync.WaitGroup
	for _, h := range all {
		running.Go(func() { h.run(stopping, log) })
	}
	return func() {
		close(stopping)
		go func() { running.Wait(); close(stopped) }()
		select {
		case <-stopped:
		case <-time.After(hooksGrace):
		}
	}
}

func (h *hook) run(stopping <-chan struct{}, log zerolog.Logger) {
	for last := false; !last; {
		select {
		case <-h.queue.filled:
		case <-stopping:
			last = true
		}
		for event := range h.queue.drain {
			h.deliver(event, log)
		}
	}
}

func (h *hook) deliver(event Event, log zerolog.Logger) {
	defer func() {
		if value := recover(); value != nil {
			log.Error().Str("panic", fmt.Sprint(value)).Bytes("stack", debug.Stack()).Msg("an event hook panicked")
		}
	}()
	h.call(event)
}
