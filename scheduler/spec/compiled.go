package spec

import (
	"cmp"
	"sync"
	"time"

	"github.com/solocron/solocron/scheduler/schedule"
)

// Compiled is a [Job] that has been checked, with its defaults filled in. It
// must not be changed: jobs that are alike share their Times and their Policy.
type Compiled struct {
	Name, Description string
	Args              any
	Requires          map[string]string
	*Times
	*Policy
	// Fingerprint covers every key and the contents of the job's calendars. Args
	// count as they were before ${...} was expanded. Layout, order and whether a
	// default is spelt out do not count.
	Fingerprint uint64
}

// Times are the keys of a [Job] that say when it fires, and what they come to.
type Times struct {
	Schedule   Schedule
	Timezone   string
	Dialect    schedule.Dialect
	Start, End time.Time
	Exclude    []string
	Paused     bool

	// Timetable ignores Paused, and the job's Jitter.
	Timetable *schedule.Timetable
	// Timing is a short text that changes only when the firing times may have.
	// Its form is stable, for it is stored. See [ParseTiming].
	Timing string
}

// Policy is the keys of a [Job] that say how it runs. Retry.Attempts is at least 1.
type Policy struct {
	Handler, Pool                        string
	Overlap                              Overlap
	Misfire                              Misfire
	OnLost                               OnLost
	Jitter, MisfireAfter, Lease, Timeout time.Duration
	MaxCatchUp, Priority                 int
	Retry                                Retry
}

func policyOf(j *Job) Policy {
	return Policy{
		Handler: j.Handler, Pool: j.Pool, Overlap: j.Overlap, Misfire: j.Misfire, OnLost: j.OnLost,
		Jitter: j.Jitter, MisfireAfter: j.MisfireAfter, Lease: j.Lease, Timeout: j.Timeout,
		MaxCatchUp: j.MaxCatchUp, Priority: j.Priority, Retry: j.Retry,
	}
}

// Job returns the job with every default spelt out.
func (c *Compiled) Job() Job {
	return Job{
		Name: c.Name, Description: c.Description, Args: c.Args, Requires: c.Requires,
		Schedule: c.Schedule, Timezone: c.Timezone, Dialect: c.Dialect, Start: c.Start, End: c.End, Exclude: c.Exclude, Paused: c.Paused,
		Handler: c.Handler, Pool: c.Pool, Overlap: c.Overlap, Misfire: c.Misfire, OnLost: c.OnLost,
		Jitter: c.Jitter, MisfireAfter: c.MisfireAfter, Lease: c.Lease, Timeout: c.Timeout,
		MaxCatchUp: c.MaxCatchUp, Priority: c.Priority, Retry: c.Retry,
	}
}

// shared remembers the parts that jobs have in common. When it is full it starts afresh.
type shared[K comparable, V any] struct {
	mu    sync.Mutex
	limit int
	parts map[K]*V
}

func (s *shared[K, V]) get(key K) *V {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.parts[key]
}

func (s *shared[K, V]) put(key K, part *V) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.parts == nil || len(s.parts) >= cmp.Or(s.limit, maxShared) {
		s.parts = map[K]*V{}
	}
	s.parts[key] = part
}
