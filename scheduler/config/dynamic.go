package config

import (
	"fmt"
	"io"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/spec"
)

// JobFile is a file of dynamic jobs that has been read and checked.
type JobFile struct {
	Jobs     []spec.Job
	Warnings []Problem
}

// ReadJobs reads the YAML or JSON that `scheduler apply` takes: `jobs` with
// optional `defaults`, a bare list of jobs, or one job. If it has mistakes, the
// error is [Problems].
//
// Nothing in it is expanded, since it goes to the store. Pools, calendars and
// handlers are left for the replicas to find, but a job's args are checked if
// handlers, which may be nil, has its handler.
func ReadJobs(name string, input io.Reader, handlers *jobs.Registry) (*JobFile, error) {
	data, err := io.ReadAll(io.LimitReader(input, MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := &reader{opts: Options{Handlers: handlers}}
	var table []spec.Job
	if root := r.parse(data); root != nil {
		list, defaults := r.findJobs(root)
		compiler, _ := spec.NewCompiler(nil, nil) // with nothing to check, it cannot fail
		r.warnOfReferences(root)
		table = r.readJobs(list, defaults, compiler)
	}
	if len(r.errors.list) > 0 {
		return nil, r.errors.report(name, nil)
	}
	return &JobFile{table, r.warnings.report(name, nil)}, nil
}

// dynamic reports whether the jobs are bound for the store.
func (r *reader) dynamic() bool { return r.expander == nil }

func (r *reader) findJobs(root *document.Value) (list, defaults *document.Value) {
	if root.Kind == document.List {
		return root, nil
	}
	root = root.Without(isExtension)
	if root.Get("jobs") == nil {
		return &document.Value{Kind: document.List, Items: []document.Value{*root}}, nil
	}
	var keys struct{ Defaults, Jobs any }
	for _, p := range decoder.Decode(root, &keys) {
		p.Message += "; the other sections belong in the replicas' file"
		r.errors.add("", p)
	}
	return root.Get("jobs"), root.Get("defaults")
}

func (r *reader) warnOfReferences(root *document.Value) {
	scripts := map[*document.Value]bool{}
	for v := range root.All() {
		if v.Key == "args" {
			scripts[v.Get("run")] = true
		}
		if strings.Contains(v.Text, "${") && !scripts[v] {
			r.warnings.addf(v.Line, "${...} is not expanded in a dynamic job; the handler gets it as it is written")
		}
	}
}
