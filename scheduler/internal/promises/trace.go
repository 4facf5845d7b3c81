package promises

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// A Trace is what happened to a cluster, by one true clock: the store's.
type Trace struct {
	Jobs     []Job
	Pools    map[string]spec.Pool
	Replicas []Replica
	Calls    []Call
	Faults   []Fault
	Requests []Request

	// End is when the trial ended. The store is read then or later.
	End time.Time
	// Stored is what ReadStore found. History must have been kept in full.
	Stored map[string]Stored
	// Erased, if set, holds a reading of the store from just before each loss of
	// data. Without it, less can be said about the firings before a loss.
	Erased []map[string]Stored

	// Slack is added to every limit on time, for a machine that may be busy.
	Slack time.Duration
}

// A Job is one definition of a job. A name may have several, in order of time.
type Job struct {
	Spec spec.Job
	// Version is what its calls carry.
	Version int
	// From and Until bound the time in which the cluster surely followed this
	// definition. From is once a replica that has it is ready; no Until is the end.
	From, Until time.Time
	// Deleted says that the job may have ceased to exist at Until, and Removed
	// that an operator saw to it that it did.
	Deleted, Removed bool
}

// A Replica is one process. A restart makes another, with a new Name.
type Replica struct {
	Name       string
	Labels     map[string]string
	MaxRunning int
	// Started is when the process began, and Ready when it had joined, if it did.
	Started, Ready time.Time
}

// A Call is one call of a handler.
type Call struct {
	Job, RunID  string
	Version     int
	ScheduledAt time.Time
	Attempt     int
	Token       uint64
	Replica     string

	Start time.Time
	// Told is when its context ended, if that was before it returned.
	Told time.Time
	Why  Cause
	// Saved is when it asked for the last checkpoint that was accepted, if any.
	Saved time.Time
	// End is zero if it never returned.
	End    time.Time
	Failed bool
}

// A Cause is why a handler was told to stop.
type Cause string

// The causes.
const (
	LockLost  Cause = "lock lost"
	TimedOut  Cause = "timed out"
	Cancelled Cause = "cancelled"
	ShutDown  Cause = "shut down"
)

// CauseOf returns why a handler's context ended, or "" if it has not.
func CauseOf(ctx context.Context) Cause {
	switch cause := context.Cause(ctx); {
	case cause == nil:
		return ""
	case errors.Is(cause, jobs.ErrTimeout):
		return TimedOut
	case errors.Is(cause, jobs.ErrCancelled):
		return Cancelled
	case errors.Is(cause, jobs.ErrShutdown):
		return ShutDown
	}
	return LockLost
}

// A Fault is something that went wrong, from one time until another.
type Fault struct {
	Kind Kind
	// Replica is whom it struck; "" is all of them, as when the store is down.
	Replica     string
	From, Until time.Time
	// Note is for the reader.
	Note string
}

// A Kind is a kind of Fault.
type Kind string

// The kinds of fault.
const (
	// Crash is a kill -9 at From.
	Crash Kind = "crash"
	// Stop is a SIGTERM at From, and the exit at Until.
	Stop Kind = "stop"
	// Freeze is a SIGSTOP at From, and a SIGCONT at Until.
	Freeze Kind = "freeze"
	// Cut is any time in which calls to the store fail, hang, repeat or come late.
	Cut Kind = "cut"
	// Skew is a time in which a replica's wall clock is wrong.
	Skew Kind = "skew"
	// DataLoss says that at Until the store went back to how it was at From, or
	// came back empty if From is zero. Any time that it was away is also a Cut.
	DataLoss Kind = "data loss"
	// ClockBack says that the store's clock was set back at From.
	ClockBack Kind = "store clock set back"
)

// A Request is an operator's.
type Request struct {
	state.Request
	// Done is when the operator saw that it had been acted on, if they did.
	Done time.Time
}

// Stored is what the store has about a job.
type Stored struct {
	Record  state.Record
	History []state.Outcome
}

// ReadStore reads every job's record and history. Nothing may be writing them.
func ReadStore(ctx context.Context, backend driver.Backend, namespace string) (map[string]Stored, error) {
	const everything = 1 << 20
	store := state.NewStore(backend, namespace)
	entries, err := store.List(ctx, store.Jobs)
	if err != nil {
		return nil, err
	}
	all := map[string]Stored{}
	for name, entry := range entries {
		var stored Stored
		if stored.Record, err = state.DecodeRecord(entry.Record); err != nil {
			return nil, fmt.Errorf("job %q: %w", name, err)
		}
		for lane := range driver.Lane(driver.Lanes) {
			outcomes, err := store.History(ctx, name, lane, everything)
			if err != nil {
				return nil, err
			}
			stored.History = append(stored.History, outcomes...)
		}
		all[name] = stored
	}
	return all, nil
}
