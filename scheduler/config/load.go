package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

// Options change what a file must satisfy. The zero value suits a command that
// needs the store and runs no jobs.
type Options struct {
	// Handlers, if set, is what each job's handler and args are checked against.
	Handlers *jobs.Registry
	// AllowUnset turns a reference that cannot be expanded into a warning, and
	// leaves its value unchecked. The result is then not fit to run.
	AllowUnset bool
	// StoreOptional is for a caller with a store of its own. The section may be
	// missing, or refer to variables that are not set.
	StoreOptional bool
	// StoreOnly reads what it takes to reach the cluster: namespace, store and
	// history. Mistakes and unset variables in the other sections do not matter.
	StoreOnly bool
	// JobsRequired makes a missing `jobs` key a mistake, not a warning. Set it
	// to reload, when the file may have been caught half written.
	JobsRequired bool
}

// Load reads the file at path. If the file has mistakes, the error is [Problems].
func Load(path string, opts Options) (*Config, error) {
	data, err := readFile(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, opts)
}

// Parse is [Load] for a file's contents. Relative paths in it start from the
// folder of name.
func Parse(name string, data []byte, opts Options) (*Config, error) {
	if opts.StoreOnly && len(data) <= MaxFileSize {
		// The jobs are nearly all of a large file.
		if config, err := parse(name, document.WithoutItems(data, "jobs"), opts); err == nil {
			return config, nil
		}
	}
	return parse(name, data, opts)
}

func parse(name string, data []byte, opts Options) (*Config, error) {
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	r := &reader{opts: opts, dir: dir}
	r.expander = &document.Expander{Lookup: r.lookUp}
	config := &Config{Dir: dir}
	if opts.StoreOnly {
		r.readStoreOnly(data, config)
	} else if root := r.parse(data); root != nil {
		r.readConfig(root, config)
	}
	if len(r.errors.list) > 0 {
		return nil, r.errors.report(name, config.Secrets)
	}
	config.Warnings = r.warnings.report(name, config.Secrets)
	return config, nil
}

// readFile returns one byte more than limit if the file is longer.
func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// reader is the state of reading one file.
type reader struct {
	opts     Options
	dir      string
	expander *document.Expander // nil if nothing is to be expanded
	included map[string]string  // by path
	lenient  bool               // an unset variable does not matter in this section

	errors, warnings findings
}

// file is the top level as it is written. The jobs are read one by one later.
type file struct {
	Settings  `yaml:",inline"`
	Defaults  any                              `yaml:"defaults"`
	Calendars map[string]schedule.CalendarSpec `yaml:"calendars"`
	Pools     map[string]spec.Pool             `yaml:"pools"`
	Jobs      any                              `yaml:"jobs"`
}

var decoder = document.Decoder{OneOrMany: true, KeepAny: true}

// readSettings reads all but the jobs. Its results are nil if root is not a mapping.
func (r *reader) readSettings(root *document.Value, config *Config) (expanded *document.Value, compiler *spec.Compiler) {
	if root.Kind != document.Map {
		r.errors.addf(root.Line, "the file must be a mapping, with keys such as store and jobs; a list of jobs goes under jobs:")
		return nil, nil
	}
	root = r.expandSettings(root.Without(isExtension))
	contents := file{Settings: defaultSettings()}
	check := checker{root: root, problems: decoder.Decode(root, &contents)}
	config.Settings = contents.Settings
	config.Secrets = findSecrets(root, &config.Settings)
	r.checkSettings(&check, &config.Settings)

	config.Table = spec.Table{Calendars: contents.Calendars, Pools: contents.Pools}
	compiler, err := spec.NewCompiler(contents.Calendars, contents.Pools)
	check.addSpecErrors(err)
	r.errors.addAll(check.problems)
	r.warnings.addAll(check.warnings)
	return root, compiler
}

func (r *reader) readConfig(root *document.Value, config *Config) {
	root, compiler := r.readSettings(root, config)
	if root == nil {
		return
	}
	switch list := root.Get("jobs"); {
	case list != nil:
		config.Table.Jobs = r.readJobs(list, root.Get("defaults"), compiler)
	case r.opts.JobsRequired:
		r.errors.addf(0, "there is no jobs key, so the file looks cut short; to run no jobs, write jobs: []")
	default:
		r.readJobs(&document.Value{Kind: document.List}, root.Get("defaults"), compiler)
		r.warnings.addf(0, "there is no jobs key, so only dynamic jobs will run; if that is meant, write jobs: []")
	}
}

// isExtension reports whether a top-level key is only there to hold anchors.
func isExtension(item document.Value) bool { return strings.HasPrefix(item.Key, "x-") }

// expandSettings leaves the jobs alone, since what is expanded in one depends on its handler.
func (r *reader) expandSettings(root *document.Value) *document.Value {
	expanded := *root
	expanded.Items = make([]document.Value, len(root.Items))
	for i, section := range root.Items {
		if section.Key != "jobs" && section.Key != "defaults" {
			r.lenient = section.Key == "store" && r.opts.StoreOptional
			section = *r.expander.Expand(&section, nil, section.Key)
		}
		expanded.Items[i] = section
	}
	r.errors.addAll(r.expander.Problems)
	r.lenient, r.expander.Problems = false, nil
	return &expanded
}

// parse returns nil if there is nothing more to be learnt from the file.
func (r *reader) parse(data []byte) *document.Value {
	if excess := excess(data); excess != "" {
		r.errors.addf(0, "the file %s; split its jobs between namespaces", excess)
		return nil
	}
	root, problems := document.Parse(data, "jobs")
	if root == nil {
		if quoted := r.quoteSchedules(data); quoted != nil {
			root, problems = document.Parse(quoted, "jobs")
		}
	}
	r.errors.addAll(problems)
	if root == nil {
		return nil
	}
	if root.Kind == document.Null {
		r.errors.addf(0, "the file is empty; is it still being written?")
		return nil
	}
	last := root
	for len(last.Items) > 0 {
		last = &last.Items[len(last.Items)-1]
	}
	if last.Kind == document.Null && last.Text == "" && last != root.Get("jobs") {
		r.errors.addf(last.Line, "the file ends where a value should be, so it looks cut short; give the value or remove the line")
	}
	return root
}

// excess says which limit data is over, if that can be told without parsing it.
func excess(data []byte) string {
	switch {
	case len(data) > MaxFileSize:
		return "is over the limit of " + mebibytes(MaxFileSize)
	case document.MostValues(data) > document.MaxValues:
		return fmt.Sprintf("has more than %d keys and values, going by its punctuation", document.MaxValues)
	}
	return ""
}

func mebibytes(n int) string { return fmt.Sprintf("%d MiB", n>>20) }
