package spec

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/parallel"
	"github.com/solocron/solocron/internal/suggest"
	"github.com/solocron/solocron/scheduler/schedule"
)

// Table is a set of jobs, with the calendars and pools that they name.
type Table struct {
	Jobs      []Job                            `yaml:"jobs" json:"jobs"`
	Calendars map[string]schedule.CalendarSpec `yaml:"calendars,omitempty" json:"calendars,omitempty"`
	Pools     map[string]Pool                  `yaml:"pools,omitempty" json:"pools,omitempty"`
}

// Pool limits how many runs of its jobs are active across the cluster.
type Pool struct {
	Limit int `yaml:"limit" json:"limit"`
}

// Compile checks the whole table. Its error is an [Errors].
func (t Table) Compile() ([]*Compiled, error) {
	compiler, errs := newCompiler(t.Calendars, t.Pools)
	if !checkLength(&errs, "jobs", len(t.Jobs), MaxJobs) {
		return nil, errs
	}
	compiler.times.limit = len(t.Jobs) // it is dropped below, and the jobs would keep their timetables anyway
	compiled := compiler.compileUntilFault(t.Jobs)
	named := make(map[string]struct{}, len(t.Jobs))
	for i, job := range t.Jobs {
		if compiled[i] == nil { // so that mistakes are listed in order
			var faults Errors
			compiled[i], faults = compiler.compile(job)
			errs = append(errs, faults...)
		}
		if _, twice := named[job.Name]; twice && job.Name != "" {
			errs = append(errs, Error{job.Name, []string{"name"}, "is used twice; give each job its own"})
		}
		named[job.Name] = struct{}{}
		if len(errs) >= document.MaxProblems {
			break
		}
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return compiled, nil
}

// compileUntilFault uses every core. If any job has a mistake, it and some others are left nil.
func (c *Compiler) compileUntilFault(jobs []Job) []*Compiled {
	compiled := make([]*Compiled, len(jobs))
	var faulty atomic.Bool
	parallel.Each(len(jobs), 256, func(i int) {
		if faulty.Load() {
			return
		}
		if compiled[i], _ = c.compile(jobs[i]); compiled[i] == nil {
			faulty.Store(true)
		}
	})
	return compiled
}

// Compiler checks jobs against a table's calendars and pools. It is safe for
// concurrent use, and its memory is bounded however many jobs pass through it.
type Compiler struct {
	calendars map[string]calendar
	pools     map[string]Pool

	times    shared[timingKey, Times]
	policies shared[Policy, Policy]
}

// NewCompiler checks the calendars and pools. Its error is an [Errors]. Even
// with one the compiler works, so that the jobs' mistakes can be found too.
func NewCompiler(calendars map[string]schedule.CalendarSpec, pools map[string]Pool) (*Compiler, error) {
	compiler, errs := newCompiler(calendars, pools)
	return compiler, errs.orNil()
}

func newCompiler(calendars map[string]schedule.CalendarSpec, pools map[string]Pool) (*Compiler, Errors) {
	c := &Compiler{calendars: map[string]calendar{}, pools: maps.Clone(pools)}
	var errs Errors
	if !checkLength(&errs, "calendars", len(calendars), MaxCalendars) || !checkLength(&errs, "pools", len(pools), MaxPools) {
		c.pools = nil
		return c, errs
	}
	for _, name := range slices.Sorted(maps.Keys(calendars)) {
		c.calendars[name] = newCalendar(name, calendars[name], &errs)
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		if fault := nameFault(name); fault != "" {
			errs.addAt([]string{"pools", name}, "its name %s", fault)
		}
		if limit := pools[name].Limit; limit < 1 || limit > MaxPoolLimit {
			errs.addAt([]string{"pools", name, "limit"}, "%d is out of range; use 1 to %d", limit, MaxPoolLimit)
		}
	}
	return c, errs
}

// Compile checks one job. Its error is an [Errors].
func (c *Compiler) Compile(job Job) (*Compiled, error) {
	compiled, errs := c.compile(job)
	return compiled, errs.orNil()
}

func (c *Compiler) compile(job Job) (*Compiled, Errors) {
	var errs Errors
	job.fillDefaults()
	job.check(&errs)
	if _, known := c.pools[job.Pool]; !known && job.Pool != "" {
		errs.addf("pool", "%s", undefined(job.Pool, "pools", c.pools))
	}
	times := c.timesOf(&job, &errs)
	args := freezeArgs(&job, &errs)
	if len(errs) > 0 {
		for i := range errs {
			errs[i].Job = job.Name
		}
		return nil, errs
	}
	return &Compiled{
		Name: job.Name, Description: job.Description, Args: job.Args, Requires: maps.Clone(job.Requires),
		Times: times, Policy: c.share(policyOf(&job)), Fingerprint: fingerprint(&job, times.Timing, args),
	}, nil
}

func (c *Compiler) share(policy Policy) *Policy {
	known := c.policies.get(policy)
	if known == nil {
		known = new(policy)
		c.policies.put(policy, known)
	}
	return known
}

func undefined[T any](name, section string, defined map[string]T) string {
	hint := suggest.Hint(name, slices.Sorted(maps.Keys(defined)))
	if hint == "" {
		hint = "define it there"
	}
	return document.Quote(name) + " is not in " + section + "; " + hint
}

// freezeArgs replaces the job's args with a value that the caller can no longer
// change, and returns their canonical form.
func freezeArgs(job *Job, errs *Errors) []byte {
	args, err := document.From(job.Args)
	if err != nil {
		errs.addf("args", "%v", err)
	}
	if args.Empty() {
		job.Args = nil
		return nil
	}
	job.Args = args
	text := args.AppendJSON(make([]byte, 0, 64))
	if len(text) > MaxArgs {
		errs.addf("args", "are %d bytes long; the limit is %d, so pass large data by its path or key", len(text), MaxArgs)
	}
	return text
}

// fingerprint is compared between replicas of different versions. A key that
// is added later must leave it unchanged while that key has its default.
func fingerprint(job *Job, timing string, args []byte) uint64 {
	data := make([]byte, 0, 512)
	for _, text := range [...]string{
		job.Name, job.Description, timing, job.Handler, string(job.Overlap), string(job.Misfire), string(job.OnLost), job.Pool,
	} {
		data = appendText(data, text)
	}
	for _, n := range [...]int64{
		int64(job.Jitter), int64(job.MisfireAfter), int64(job.MaxCatchUp), int64(job.Lease), int64(job.Timeout),
		int64(job.Retry.Attempts), int64(job.Retry.Backoff), int64(job.Retry.MaxBackoff), int64(job.Priority),
		int64(len(job.Exclude)), int64(len(job.Requires)),
	} {
		data = binary.AppendVarint(data, n)
	}
	for _, name := range slices.Sorted(slices.Values(job.Exclude)) {
		data = appendText(data, name)
	}
	for _, label := range slices.Sorted(maps.Keys(job.Requires)) {
		data = appendText(appendText(data, label), job.Requires[label])
	}
	return xxhash.Sum64(append(data, args...))
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// each yields the errors that err joins, or err itself.
func each(err error) []error {
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		return joined.Unwrap()
	}
	return []error{err}
}
