package config

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

// maxTimetables is how many timetables' warnings are remembered.
const maxTimetables = 4096

// jobReader reads one list of jobs.
type jobReader struct {
	*reader
	compiler *spec.Compiler
	defaults *document.Value
	named    map[string]int32 // the line of each name
	traps    map[*schedule.Timetable][]string
}

// readJobs uses the list up.
func (r *reader) readJobs(list, defaults *document.Value, compiler *spec.Compiler) []spec.Job {
	if defaults.Empty() {
		defaults = &document.Value{Kind: document.Map}
	} else if defaults.Kind != document.Map {
		r.errors.addf(defaults.Line, "defaults: must be a mapping of job keys, as in {timezone: UTC}")
		defaults = &document.Value{Kind: document.Map}
	}
	if !r.checkList(list, defaults.Size()) {
		return nil
	}
	jr := jobReader{r, compiler, defaults, make(map[string]int32, len(list.Items)), map[*schedule.Timetable][]string{}}
	jr.checkDefaults()
	table := make([]spec.Job, len(list.Items))
	for i := 0; i < len(table) && !r.errors.full(); i++ {
		jr.read(&list.Items[i], i, &table[i])
		list.Items[i] = document.Value{} // so that the tree shrinks as the table grows
	}
	return table
}

func (r *reader) checkList(list *document.Value, defaults document.Size) bool {
	n := len(list.Items)
	switch {
	case list.Kind == document.Null:
		r.errors.addf(list.Line, "jobs: has no value, so the file looks cut short; to run no jobs, write jobs: []")
	case list.Kind != document.List:
		r.errors.addf(list.Line, "jobs: must be a list; start each job with a dash, as in - name: backup")
	case document.Size{Values: n * defaults.Values, Bytes: n * defaults.Bytes}.TooLarge():
		r.errors.addf(list.Line, "jobs: with the defaults written out in each, they are more than %d values or %s; make the defaults smaller", document.MaxValues, mebibytes(document.MaxText))
	default:
		return true
	}
	return false
}

// checkDefaults finds their mistakes even if every job overrides them, and keeps
// each job from meeting them again. Args and a schedule can be judged only in a job.
func (r *jobReader) checkDefaults() {
	var job spec.Job
	check, _ := r.decode(r.defaults.Without(func(item document.Value) bool { return item.Key == "args" }), &job)
	sound := *r.defaults.Without(func(item document.Value) bool { return !document.HasKey[spec.Job](item.Key) })
	sound.Items = slices.Clone(sound.Items)
	for _, p := range check.problems {
		if len(p.Path) == 0 {
			r.errors.add("defaults", p)
		} else if item := sound.Get(p.Path[0]); item != nil && item.Key != "schedule" {
			r.errors.add("defaults", p)
			*item = document.Value{Kind: document.Unknown, Key: item.Key, Line: item.Line}
		}
	}
	r.defaults = &sound
}

func (r *jobReader) read(written *document.Value, index int, job *spec.Job) {
	if written.Kind != document.Map {
		r.errors.addf(written.Line, "job %d: must be a mapping, with name, schedule and handler", index+1)
		return
	}
	check, compiled := r.decode(r.withDefaults(written), job)
	r.checkHandler(&check, job)
	r.checkName(&check, job.Name)
	if compiled != nil && !r.warnings.full() {
		for _, trap := range r.trapsOf(compiled.Timetable) {
			check.warnf("schedule", "%s", trap)
		}
	}
	for _, p := range check.problems {
		r.errors.add(r.subject(written, index, p), p)
	}
	for _, p := range check.warnings {
		r.warnings.add(r.subject(written, index, p), p)
	}
}

// withDefaults adds the keys that the job lacks. A key's value is taken whole.
func (r *jobReader) withDefaults(written *document.Value) *document.Value {
	if len(r.defaults.Items) == 0 {
		return written
	}
	merged := *written
	merged.Items = append(make([]document.Value, 0, len(written.Items)+len(r.defaults.Items)), written.Items...)
	for _, item := range r.defaults.Items {
		if written.Get(item.Key) == nil {
			merged.Items = append(merged.Items, item)
		}
	}
	return &merged
}

// decode expands, decodes and compiles a job.
func (r *jobReader) decode(tree *document.Value, job *spec.Job) (checker, *spec.Compiled) {
	var problems document.Problems
	if !r.dynamic() {
		var script *document.Value
		if handler := tree.Get("handler"); handler != nil && r.expander.Expand(handler, nil, "handler").Text == "command" {
			script = tree.Get("args", "run")
		}
		tree = r.expander.Expand(tree, script)
		problems, r.expander.Problems = r.expander.Problems, nil
	}
	check := checker{root: tree, problems: append(problems, document.AsProblems(job.UnmarshalDocument(tree))...)}
	compiled, err := r.compiler.Compile(*job)
	if errs, ok := errors.AsType[spec.Errors](err); ok && r.dynamic() {
		// Its pool and its calendars are in the replicas' file.
		err = slices.DeleteFunc(errs, func(e spec.Error) bool { return e.Path[0] == "pool" || e.Path[0] == "exclude" })
	}
	check.addSpecErrors(err)
	return check, compiled
}

func (r *jobReader) checkHandler(c *checker, job *spec.Job) {
	// A dynamic job may be for a handler that only other programs have.
	if r.opts.Handlers == nil || job.Handler == "" || r.dynamic() && !r.opts.Handlers.Has(job.Handler) {
		return
	}
	for _, p := range document.AsProblems(r.opts.Handlers.Check(job.Handler, job.Args)) {
		if slices.Equal(p.Path, []string{"handler"}) {
			c.fail(p.Path, p.Message)
			continue
		}
		if p.Line == 0 {
			p.Line = int(c.root.Nearest("args").Line)
		}
		c.problems, c.own = append(c.problems, p), c.own+1
	}
}

func (r *jobReader) checkName(c *checker, name string) {
	if first, twice := r.named[name]; twice {
		c.failf("name", "is used twice, first on line %d; give each job its own", first)
	} else if name != "" {
		r.named[name] = c.root.Nearest("name").Line
	}
}

func (r *jobReader) trapsOf(timetable *schedule.Timetable) []string {
	if r.dynamic() && timetable.OneOff() && timetable.Next(time.Now()).IsZero() {
		return nil // applying it runs it at once, or refuses it as too late
	}
	traps, known := r.traps[timetable]
	if !known {
		if len(r.traps) >= maxTimetables {
			clear(r.traps)
		}
		traps = timetable.Warnings(time.Now())
		r.traps[timetable] = traps
	}
	return traps
}

// subject says whose problem p is, so that one in the defaults is reported once.
func (r *jobReader) subject(written *document.Value, index int, p document.Problem) string {
	if len(p.Path) > 0 && p.Path[0] != "args" && written.Get(p.Path[0]) == nil && r.defaults.Get(p.Path[0]) != nil {
		return "defaults"
	}
	if name := written.Get("name"); name != nil && name.Kind != document.Null && name.Text != "" {
		return "job " + document.Quote(name.Text)
	}
	return fmt.Sprintf("job %d", index+1)
}
