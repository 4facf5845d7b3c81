package client

import (
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/spec"
)

// A State sums up a job in one word.
type State string

// The states. A job has the first that fits.
const (
	StateDamaged  State = "damaged"  // its record or definition cannot be read
	StateStuck    State = "stuck"    // a handler has not returned since it was told to stop
	StatePaused   State = "paused"   // by an operator or by its definition
	StateRunning  State = "running"  // an attempt is active
	StateBlocked  State = "blocked"  // no replica can run it, or its schedule is ahead of the clock
	StateRetrying State = "retrying" // a failed firing waits for its next attempt
	StateWaiting  State = "waiting"  // a run waits for its turn, or for a slot in its pool
	StateLate     State = "late"     // a firing is overdue and has not started
	StateFailing  State = "failing"  // it has failed or was lost since it last succeeded
	StateEnded    State = "ended"    // its schedule has no more firings
	StateNew      State = "new"      // it has not run yet
	StateOK       State = "ok"
)

// States returns every State, in the order above.
func States() []State {
	return []State{
		StateDamaged, StateStuck, StatePaused, StateRunning, StateBlocked, StateRetrying,
		StateWaiting, StateLate, StateFailing, StateEnded, StateNew, StateOK,
	}
}

// A Status is how a run ended, or that it has not.
type Status string

// The statuses.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Lost      Status = "lost"
	Cancelled Status = "cancelled"
	Skipped   Status = "skipped"
	Missed    Status = "missed"
)

// Statuses returns every Status.
func Statuses() []Status {
	return []Status{Running, Succeeded, Failed, Lost, Cancelled, Skipped, Missed}
}

// A Source is where a job is defined.
type Source string

// The sources.
const (
	SourceFile    Source = "file"
	SourceDynamic Source = "dynamic"
)

// A Sort is an order of jobs. Jobs that tie are in order of name.
type Sort string

// The orders.
const (
	SortNext  Sort = "next"  // soonest first; the default
	SortName  Sort = "name"  // by bytes
	SortLast  Sort = "last"  // most recently ended first
	SortState Sort = "state" // problems first
)

// A JobQuery picks and orders jobs. The zero query is all of them.
type JobQuery struct {
	// Search is part of a name, description or handler. Case does not count.
	Search string `json:"search,omitempty"`
	State  State  `json:"state,omitempty"`
	Source Source `json:"source,omitempty"`
	// Problems picks the jobs that have a Problem.
	Problems bool `json:"problems,omitempty"`
	Sort     Sort `json:"sort,omitempty"`
	Reverse  bool `json:"reverse,omitempty"`
	Offset   int  `json:"offset,omitempty"`
	// Limit is the most to return. Zero is no limit.
	Limit int `json:"limit,omitempty"`
}

// A JobPage is some of the jobs that a query picks.
type JobPage struct {
	Jobs []Job
	// Total is how many it picks in all.
	Total int
}

// A Job is one line of the list.
type Job struct {
	Name string `json:"name"`
	// Schedule has the expressions as they were written, joined by "; ".
	Schedule string `json:"schedule"`
	Timezone string `json:"timezone"`
	State    State  `json:"state"`
	// NextAt is the next firing, before jitter. It is nil for a paused job.
	NextAt *time.Time `json:"next_at"`
	// ScheduleText is the schedule in English.
	ScheduleText string `json:"schedule_text"`
	Description  string `json:"description,omitempty"`
	Handler      string `json:"handler"`
	Source       Source `json:"source"`
	// Problem is one sentence, if the job needs attention.
	Problem string `json:"problem,omitempty"`
	Pause   *Pause `json:"pause,omitempty"`
	// Running counts its active attempts, all of which are on Replica.
	Running int      `json:"running"`
	Replica string   `json:"replica,omitempty"`
	Last    *LastRun `json:"last"`
	// LastSuccess is the latest scheduled time that has succeeded.
	LastSuccess *time.Time `json:"last_success"`
	// Failures counts the attempts that failed or were lost since one succeeded.
	Failures int `json:"failures"`
	// Recent are its last 20 results, oldest first.
	Recent []Status `json:"recent"`
}

// A Pause says who paused a job. At is nil if only its definition does.
type Pause struct {
	At     *time.Time `json:"at"`
	By     string     `json:"by,omitempty"`
	Reason string     `json:"reason,omitempty"`
	// Defined means that the definition says "paused: true", which Resume cannot undo.
	Defined bool `json:"defined,omitempty"`
}

// A LastRun is how a job's most recent attempt ended.
type LastRun struct {
	Status     Status    `json:"status"`
	FinishedAt time.Time `json:"finished_at"`
	Seconds    float64   `json:"seconds"`
	// Error is the start of the error or the reason.
	Error string `json:"error,omitempty"`
}

// A Detail is all about one job.
type Detail struct {
	Job
	// Now is the time at which this was true.
	Now time.Time `json:"now"`
	// Why says in sentences what keeps the job from running, or has kept it. It
	// is empty for a job that only waits for its next firing.
	Why []string `json:"why"`
	// Warnings are what is valid in the schedule but often not what was meant.
	Warnings []string `json:"warnings"`
	// Next are its next five firings, also if it is paused.
	Next []time.Time `json:"next"`
	// Definition has every policy, with defaults filled in. Only a dynamic job's has args.
	Definition *spec.Job `json:"definition"`
	// Replicas are those that can run it, first choice first.
	Replicas []string `json:"replicas"`
	// Queued counts the attempts that wait.
	Queued   int               `json:"queued"`
	Backfill *BackfillProgress `json:"backfill"`
	// Runs are its last ten.
	Runs []Run `json:"runs"`
	// LastFailure is its newest run that failed or was lost, however many came after.
	LastFailure *Run `json:"last_failure"`
}

// A BackfillProgress is a backfill that is under way.
type BackfillProgress struct {
	StartedAt time.Time `json:"started_at"`
	Until     time.Time `json:"until"`
	// Done counts the firings that have ended, in any way.
	Done  int `json:"done"`
	Total int `json:"total"`
}

// DefaultRuns is the Limit of a RunQuery that has none.
const DefaultRuns = 100

// A RunQuery picks runs. The zero query is the newest of all jobs.
type RunQuery struct {
	Job     string `json:"job,omitempty"`
	Status  Status `json:"status,omitempty"`
	Replica string `json:"replica,omitempty"`
	Offset  int    `json:"offset,omitempty"`
	// Limit is the most to return. Zero is DefaultRuns.
	Limit int `json:"limit,omitempty"`
}

// A RunPage is some of the runs that a query picks.
type RunPage struct {
	Runs []Run
	// More means that older ones follow.
	More bool
	// Partial means that a filter matched so seldom that only the most recently
	// active jobs were searched. A query that names a job is never partial.
	Partial bool
}

// A Run is one attempt, or a row of firings that never started.
type Run struct {
	// ID is the same on every attempt. A row has that of its first firing.
	ID          string    `json:"id"`
	Job         string    `json:"job"`
	ScheduledAt time.Time `json:"scheduled_at"`
	// Attempt counts from 1. It is 0 for a row.
	Attempt    int        `json:"attempt"`
	Status     Status     `json:"status"`
	Reason     string     `json:"reason"`
	Replica    string     `json:"replica"`
	Token      uint64     `json:"token"`
	StartedAt  *time.Time `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
	Error      string     `json:"error"`
	// Output is the tail of what it printed.
	Output string `json:"output"`
	// Count is the number of firings.
	Count int `json:"count"`
}

// A Progress is how far a run has got.
type Progress struct {
	// Done means that no attempt is active or to come.
	Done bool `json:"done"`
	// Run is the active attempt or the last one. It is nil while an attempt waits.
	Run *Run `json:"run"`
}

// An Ack says that an order was carried out.
type Ack struct {
	Job string `json:"job"`
	// RunID is that of a triggered run.
	RunID string `json:"id,omitempty"`
	// Message says what happened, as in `Paused "backup".`
	Message string `json:"message"`
}

// MaxBackfill is the most firings that the Span of a backfill may hold.
const MaxBackfill = 10_000

// A Span is the firings to backfill: From and To are both included.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// DryRun only says what would run.
	DryRun bool `json:"dry_run,omitempty"`
}

// A BackfillPlan is what a backfill runs, or would.
type BackfillPlan struct {
	Job    string `json:"job"`
	DryRun bool   `json:"dry_run"`
	// Firings are those to run, oldest first.
	Firings []time.Time `json:"firings"`
	// Succeeded are left out, for history says that they have.
	Succeeded []time.Time `json:"succeeded"`
	Message   string      `json:"message"`
}

// MaxApply is the most jobs that one Apply takes.
const MaxApply = 100_000

// Applied is what Apply did, or would.
type Applied struct {
	DryRun bool `json:"dry_run"`
	// Changes has one entry for each job, in the order given.
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings"`
}

// An Action is what Apply does with one job.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
)

// A Change is what Apply does with one job.
type Change struct {
	Job    string `json:"job"`
	Action Action `json:"action"`
	// Diff has the keys of an updated job that differ. In a dry run it also has
	// those of a new job.
	Diff []KeyChange `json:"diff,omitempty"`
}

// A KeyChange has a key's values as JSON. That of a key left out is empty.
type KeyChange struct {
	Key string `json:"key"`
	Old string `json:"old"`
	New string `json:"new"`
}

// A ReplicaState says whether a replica takes on work.
type ReplicaState string

// The states of a replica.
const (
	Alive    ReplicaState = "alive"
	Draining ReplicaState = "draining"
	Dead     ReplicaState = "dead"
)

// A Replica is one process of the cluster.
type Replica struct {
	ID       string            `json:"id"`
	State    ReplicaState      `json:"state"`
	Version  string            `json:"version,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	JoinedAt time.Time         `json:"joined_at"`
	// Table is the same for replicas with the same jobs, calendars and pools.
	Table    string    `json:"table"`
	Jobs     int       `json:"jobs"`
	LoadedAt time.Time `json:"loaded_at"`
	// Outdated means that a live replica has loaded another table since.
	Outdated bool `json:"outdated"`
	// LoadError is why its latest reload failed.
	LoadError string `json:"load_error,omitempty"`
	// SkewSeconds is how far its clock is ahead of the store's; 0 if under two seconds.
	SkewSeconds int `json:"skew_seconds"`
	Running     int `json:"running"`
	MaxRunning  int `json:"max_running,omitempty"`
	// DynamicHandlers are those that it lets dynamic jobs use.
	DynamicHandlers []string `json:"dynamic_handlers,omitempty"`
}

// A LockKind says what a lock is for.
type LockKind string

// The kinds of lock.
const (
	JobLock   LockKind = "job"
	PoolSlot  LockKind = "pool" // named POOL/NUMBER
	NamedLock LockKind = "lock" // of the lock library, or of the lock command
)

// A Lock is one that is held.
type Lock struct {
	Kind LockKind `json:"kind"`
	Name string   `json:"name"`
	// Holder is the replica's ID, or the locker's owner.
	Holder string `json:"holder"`
	Token  uint64 `json:"token"`
	// ExpiresAt is when the lease ends unless it is renewed.
	ExpiresAt time.Time `json:"expires_at"`
}

// A Finding is the result of one check.
type Finding = driver.Finding

// An Overview is the first page of the dashboard.
type Overview struct {
	Namespace string    `json:"namespace"`
	Now       time.Time `json:"now"`
	Jobs      int       `json:"jobs"`
	// States counts the jobs in each State that has any.
	States map[State]int `json:"states"`
	// Running counts active attempts, and Replicas those that are not dead.
	Running  int `json:"running"`
	Replicas int `json:"replicas"`
	// Findings are what is wrong with the cluster. Doctor also checks the store.
	Findings []Finding `json:"findings"`
	// Problems are the worst 50 of the ProblemCount jobs that have one.
	Problems     []Job    `json:"problems"`
	ProblemCount int      `json:"problem_count"`
	Timeline     Timeline `json:"timeline"`
}

// A Timeline is the last hour and the next, by the minute.
type Timeline struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Tracks are at most 30 of the Total jobs that have anything to show:
	// problems first, then by name.
	Tracks []Track `json:"tracks"`
	Total  int     `json:"total"`
}

// A Track is one job's line of a Timeline. Its marks are oldest first.
type Track struct {
	Job   string `json:"job"`
	State State  `json:"state"`
	// Past reaches back only as far as the job's history does.
	Past     []Mark `json:"past"`
	Upcoming []Mark `json:"upcoming"`
}

// A Mark is one job's firings in one minute.
type Mark struct {
	// At is the first of them.
	At    time.Time `json:"at"`
	Count int       `json:"count"`
	// Status is the worst among them, and Seconds the longest. Both are for the past only.
	Status  Status  `json:"status,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// Until is set if an attempt began before the timeline, so that At is not its
	// start. It is when the last such attempt ended, or now if one is active.
	Until *time.Time `json:"until,omitempty"`
}
