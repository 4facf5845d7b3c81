// Package promises judges a trace of a cluster against what solocron promises.
// The simulation and the trials with real processes share it.
//
// It knows the promises and their limits, not how they are kept: it sees only
// handlers' calls, the faults, operators' requests and what the store ends with.
package promises

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler/spec"
)

// A Promise is something that a trace can break.
type Promise string

// The seven promises, then the rules that follow from them.
const (
	NeverTwice    Promise = "never twice"
	NeverDropped  Promise = "never silently dropped"
	KeepsLock     Promise = "long runs keep their lock"
	ToldFirst     Promise = "the holder is told first"
	TokensRise    Promise = "tokens only rise"
	NothingSticks Promise = "nothing sticks"
	CostsLittle   Promise = "a dead replica costs little"

	NoOverlap   Promise = "no forbidden overlap"
	WithinLimit Promise = "no pool or replica over its limit"
	NeverEarly  Promise = "never early"
)

// A Violation is one broken promise.
type Violation struct {
	Promise Promise
	Job     string
	At      time.Time
	Detail  string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s %s: job %s: %s", clock(v.At), v.Promise, v.Job, v.Detail)
}

// Check returns the violations in a trace, earliest first. It fails only for a
// trace that makes no sense.
func Check(trace *Trace) ([]Violation, error) {
	c := &checker{Trace: trace, jobs: map[string]*job{}, unhealedBy: map[string][]*Fault{}}
	if err := c.index(); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.jobs)) {
		j := c.jobs[name]
		c.checkOnce(j)
		c.checkHistory(j)
		c.checkLocks(j)
		c.checkTimes(j)
	}
	c.checkLimits()
	slices.SortStableFunc(c.found, func(a, b Violation) int { return a.At.Compare(b.At) })
	return c.found, nil
}

type checker struct {
	*Trace
	jobs  map[string]*job
	calls []*call // in order of Start
	found []Violation
	// unhealedBy keeps the answers of unhealed.
	unhealedBy map[string][]*Fault
}

// A job is all that the trace has about one name.
type job struct {
	name     string
	eras     []era
	calls    []*call
	requests []Request
	Stored
	// lease is the longest of any of its definitions.
	lease time.Duration
	ledger
	// stuck is set once it has been reported to stick.
	stuck bool
}

// An era is a definition, and the time in which it was surely followed.
type era struct {
	*spec.Compiled
	version          int
	deleted, removed bool
	span
}

type call struct {
	*Call
	def *spec.Compiled
	// ran ends with the process, if the handler never returned.
	ran span
	// held is the part of ran in which it may count on its locks.
	held span
}

func (c *call) String() string {
	return fmt.Sprintf("attempt %d of %s on %s (%s to %s)", c.Attempt, c.RunID, c.Replica, clock(c.ran.from), clock(c.ran.until))
}

func (c *checker) index() error {
	for _, given := range c.Jobs {
		compiled, err := spec.Table{Jobs: []spec.Job{given.Spec}, Pools: c.Pools}.Compile()
		if err != nil {
			return err
		}
		name := given.Spec.Name
		j := cmp.Or(c.jobs[name], &job{name: name, Stored: c.Stored[name]})
		j.eras = append(j.eras, era{compiled[0], given.Version, given.Deleted, given.Removed, span{given.From, cmp.Or(given.Until, c.End)}})
		j.lease, c.jobs[name] = max(j.lease, compiled[0].Lease), j
	}
	for _, request := range c.Requests {
		if j := c.jobs[request.Job]; j != nil {
			j.requests = append(j.requests, request)
		}
	}
	for i := range c.Calls {
		c.calls = append(c.calls, &call{Call: &c.Calls[i]})
	}
	slices.SortStableFunc(c.calls, func(a, b *call) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Token, b.Token)) })
	for _, run := range c.calls {
		j := cmp.Or(c.jobs[run.Job], &job{})
		i := slices.IndexFunc(j.eras, func(e era) bool { return e.version == run.Version })
		if i < 0 {
			return fmt.Errorf("%s is a call of version %d of job %q, which the trace does not define", run.RunID, run.Version, run.Job)
		}
		run.def, run.ran = j.eras[i].Compiled, span{run.Start, cmp.Or(run.End, c.exit(run.Replica), later(c.End, run.Start))}
		run.held = span{run.Start, c.heldUntil(j, run)}
		j.calls = append(j.calls, run)
	}
	for _, j := range c.jobs {
		j.ledger = c.ledgerOf(j, j.Stored)
	}
	return nil
}

func (c *checker) report(promise Promise, job string, at time.Time, format string, args ...any) {
	c.found = append(c.found, Violation{promise, job, at, fmt.Sprintf(format, args...)})
}

// any reports whether any of the job's definitions is as described.
func (j *job) any(is func(*spec.Compiled) bool) bool {
	return slices.ContainsFunc(j.eras, func(e era) bool { return is(e.Compiled) })
}

func (j *job) all(is func(*spec.Compiled) bool) bool {
	return !j.any(func(def *spec.Compiled) bool { return !is(def) })
}

func reruns(def *spec.Compiled) bool { return def.OnLost == spec.OnLostRerun }

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
