package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// MaxCheckpoint is the largest checkpoint, in bytes.
	MaxCheckpoint = 16 << 10
	// MaxOutput is how much of the end of a run's output is kept, in bytes.
	MaxOutput = 4 << 10

	saveTimeout = 10 * time.Second
)

// Run is one attempt at one firing. It must not be copied.
type Run struct {
	// Job is the job's name.
	Job string
	// ID names the firing. It is the same on every attempt and every replica,
	// so it makes a good idempotency key.
	ID string
	// ScheduledAt is when the firing was due, however late it runs.
	ScheduledAt time.Time
	// Attempt counts from 1.
	Attempt int
	// Token is the fencing token. A later holder of the job's lock has a higher one.
	Token uint64
	// Replica is the ID of the replica that runs it.
	Replica string
	// LastSuccess is the scheduled time of the job's last successful run, or zero.
	LastSuccess time.Time
	// Host stands behind the methods. Handlers have no need of it.
	Host Host

	output tail
}

// Host is what a [Run] needs from whoever runs it: the scheduler, or jobstest.
type Host interface {
	// Checkpoint returns the job's checkpoint. The Run does not change it.
	Checkpoint() []byte
	// SaveCheckpoint may keep data, which is within MaxCheckpoint. Its ctx has
	// a deadline, and does not end with the run's.
	SaveCheckpoint(ctx context.Context, data []byte) error
	// Grace is how long a run that is cancelled now has before its lock may
	// pass to another replica.
	Grace() time.Duration
}

// Checkpoint returns what this or an earlier run of the job last saved, or nil.
func (r *Run) Checkpoint() []byte {
	if r.Host == nil {
		return nil
	}
	return bytes.Clone(r.Host.Checkpoint())
}

// SaveCheckpoint stores up to [MaxCheckpoint] bytes for the job's next attempt
// or firing; no bytes clears it. It still works once ctx has ended, so a
// handler that is told to stop can say how far it got, and it waits for the
// store for ten seconds at most. It fails if the lock has passed to another.
func (r *Run) SaveCheckpoint(ctx context.Context, data []byte) error {
	if len(data) > MaxCheckpoint {
		return fmt.Errorf("a checkpoint of %d bytes is over the limit of %d; keep the data elsewhere and save its key", len(data), MaxCheckpoint)
	}
	if r.Host == nil {
		return errors.New("this Run has nowhere to save a checkpoint; make it with jobstest")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	return r.Host.SaveCheckpoint(ctx, bytes.Clone(data))
}

// Output returns a writer whose last [MaxOutput] bytes are kept in the run's
// history. It is safe for concurrent use, and never fails.
func (r *Run) Output() io.Writer { return &r.output }

// OutputTail returns the end of what was written to [Run.Output], as valid
// UTF-8 of at most [MaxOutput] bytes. An arg that ${...} filled in appears as
// that reference.
func (r *Run) OutputTail() string { return r.output.text() }
