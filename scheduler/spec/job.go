package spec

import (
	"time"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/scheduler/schedule"
)

// What a zero field of a [Job] stands for.
const (
	DefaultTimezone     = "UTC"
	DefaultLease        = 30 * time.Second
	DefaultMisfireAfter = time.Minute
	DefaultMaxCatchUp   = 100
	DefaultAttempts     = 3 // if Retry has a backoff and no Attempts
	DefaultBackoff      = 10 * time.Second
	DefaultMaxBackoff   = 10 * time.Minute
)

// Limits on a job and a table.
const (
	MinLease       = time.Second
	MaxLease       = 24 * time.Hour
	MaxName        = 200      // bytes, also of a handler, a pool or a calendar
	MaxDescription = 4 << 10  // bytes
	MaxArgs        = 64 << 10 // bytes as JSON, before ${...} is expanded
	MaxAttempts    = 10_000
	MaxCatchUp     = 10_000
	MaxPoolLimit   = 1000
	MaxJobs        = document.MaxItems
	MaxPools       = 10_000
	MaxCalendars   = 1000
	MaxExcludes    = 100 // of one job
)

// Job is one line of the table. Name, Schedule and Handler are required; any
// other field left at zero takes its default.
type Job struct {
	// Name is any printable text, unique in the namespace.
	Name string `yaml:"name" json:"name"`
	// Description is shown to operators.
	Description string `yaml:"description,omitempty" json:"description,omitempty"`

	// Schedule is when the job fires.
	Schedule Schedule `yaml:"schedule" json:"schedule"`
	// Timezone is an IANA name. The default is UTC, never the host's zone.
	Timezone string `yaml:"timezone,omitempty" json:"timezone,omitempty"`
	// Dialect says how to read a cron expression. By default it is inferred.
	Dialect schedule.Dialect `yaml:"dialect,omitempty" json:"dialect,omitempty"`
	// Start is the earliest firing time, and where @every counts from.
	Start time.Time `yaml:"start,omitempty" json:"start,omitzero"`
	// End is the latest firing time.
	End time.Time `yaml:"end,omitempty" json:"end,omitzero"`
	// Exclude names calendars in whose times the job does not fire.
	Exclude []string `yaml:"exclude,omitempty" json:"exclude,omitempty"`
	// Jitter delays each firing by up to this long, the same on every replica.
	Jitter time.Duration `yaml:"jitter,omitempty" json:"jitter,omitempty"`
	// Paused stops the job from firing, and operators from resuming it.
	Paused bool `yaml:"paused,omitempty" json:"paused,omitempty"`

	// Handler is command, http, log, or the name of one that was registered in Go.
	Handler string `yaml:"handler" json:"handler"`
	// Args is given to the handler. In Go it is the handler's own args type, a
	// map, or a json.RawMessage. In a job that was read or compiled it is an
	// opaque value: see [Job.DecodeArgs].
	Args any `yaml:"args,omitempty" json:"args,omitempty"`

	// Overlap is what becomes of a firing while an earlier run is active.
	Overlap Overlap `yaml:"overlap,omitempty" json:"overlap,omitempty"`
	// Misfire is what becomes of overdue firings.
	Misfire Misfire `yaml:"misfire,omitempty" json:"misfire,omitempty"`
	// MisfireAfter is how late a firing may still run under `misfire: skip`.
	MisfireAfter time.Duration `yaml:"misfire_after,omitempty" json:"misfire_after,omitempty"`
	// MaxCatchUp is how many overdue firings run under `misfire: run_all`.
	MaxCatchUp int `yaml:"max_catch_up,omitempty" json:"max_catch_up,omitempty"`
	// OnLost is what becomes of a run whose replica died or lost the lock.
	OnLost OnLost `yaml:"on_lost,omitempty" json:"on_lost,omitempty"`
	// Lease is how long the job's lock outlives a silent replica.
	Lease time.Duration `yaml:"lease,omitempty" json:"lease,omitempty"`
	// Timeout cancels an attempt that takes longer. By default there is none.
	Timeout time.Duration `yaml:"timeout,omitempty" json:"timeout,omitempty"`
	// Retry tries a failed firing again. By default it is not.
	Retry Retry `yaml:"retry,omitempty" json:"retry,omitzero"`

	// Pool names a limit on runs across the cluster.
	Pool string `yaml:"pool,omitempty" json:"pool,omitempty"`
	// Requires is the labels that a replica must have to run the job.
	Requires map[string]string `yaml:"requires,omitempty" json:"requires,omitempty"`
	// Priority orders jobs on a replica that is short of slots; higher goes first.
	Priority int `yaml:"priority,omitempty" json:"priority,omitempty"`
}

// DecodeArgs fills what out points to from the job's args, by its yaml tags.
func (j Job) DecodeArgs(out any) error {
	args, err := document.From(j.Args)
	if err != nil {
		return err
	}
	return document.Decoder{}.Decode(args, out, "args").Err()
}

// Schedule is one or more expressions: cron, "@daily" and its kin,
// "@every 90s", "@at TIME" or "@manual". The job fires when any of them does.
type Schedule []string

// Retry is how a failed firing is tried again. The wait doubles each time.
type Retry struct {
	// Attempts includes the first.
	Attempts int `yaml:"attempts,omitempty" json:"attempts,omitempty"`
	// Backoff is the wait before the second attempt.
	Backoff time.Duration `yaml:"backoff,omitempty" json:"backoff,omitempty"`
	// MaxBackoff is the longest wait.
	MaxBackoff time.Duration `yaml:"max_backoff,omitempty" json:"max_backoff,omitempty"`
}

// Overlap is the policy for a firing that comes due while a run of the job is
// active or awaits a retry.
type Overlap string

// The overlap policies.
const (
	OverlapSkip    Overlap = "skip"    // drop the firing; the default
	OverlapQueue   Overlap = "queue"   // run it afterwards
	OverlapReplace Overlap = "replace" // cancel the active run, then run it
	OverlapAllow   Overlap = "allow"   // run it alongside
)

// Misfire is the policy for overdue firings. Those that do not run are missed.
type Misfire string

// The misfire policies.
const (
	MisfireRunOnce Misfire = "run_once" // run the newest, however late; the default
	MisfireSkip    Misfire = "skip"     // run the newest only within MisfireAfter
	MisfireRunAll  Misfire = "run_all"  // run the newest MaxCatchUp, oldest first
)

// OnLost is the policy for a run whose replica died, lost the lock or gave up draining.
type OnLost string

// The policies for a lost run.
const (
	OnLostAbandon OnLost = "abandon" // at most once; the default
	OnLostRerun   OnLost = "rerun"   // at least once
)
