package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

// Options describe a replica. Store and Handlers are required.
type Options struct {
	// Store is shared by all replicas, as in redislua.New(client). It is never closed.
	Store    driver.Backend
	Handlers *jobs.Registry
	// Table is the jobs. It may be empty, for a replica that runs only dynamic ones.
	Table spec.Table

	// Namespace keeps apart clusters that share a store. The default is "default".
	Namespace string
	// ID names the replica in logs and history. The default is host-pid.
	ID string
	// Version is shown to operators beside the ID.
	Version string
	// Labels are matched against each job's Requires.
	Labels map[string]string
	// MaxRunning limits the runs that are active on this replica. Zero is no limit.
	MaxRunning int
	// Drain is how long runs may go on once Run's context ends. Zero is no limit.
	Drain time.Duration
	// HistoryRuns is how many outcomes are kept per job. The default is 100.
	HistoryRuns int
	// DynamicHandlers are the handlers that dynamic jobs may use. If it is nil,
	// they may use any but command and http.
	DynamicHandlers []string

	// Logger receives the replica's log and the handlers'. The zero Logger is
	// silent; see [Slog] for a slog.Logger.
	Logger zerolog.Logger
	// Hooks are told of each [Event]. Each has its own goroutine and queue, so
	// one that is slow or panics never delays a run.
	Hooks []func(Event)
	// Redact, if set, hides secrets in runs' errors and output before they are
	// stored, logged or announced.
	Redact func(string) string
	// Clock is the wall clock. The default is time.Now.
	Clock func() time.Time
}

// FromConfig returns the Options that a file sets, for a store that the caller opened.
func FromConfig(file *config.Config, store driver.Backend, handlers *jobs.Registry) Options {
	return Options{
		Store: store, Handlers: handlers, Table: file.Table, Namespace: file.Namespace,
		Labels: file.Replica.Labels, MaxRunning: file.Replica.MaxRunning, Drain: file.Replica.Drain,
		HistoryRuns: file.History.Runs, DynamicHandlers: file.Dynamic.Handlers, Redact: file.Secrets.Redact,
	}
}

// complete checks the options and fills in their defaults.
func (o *Options) complete() error {
	switch {
	case o.Store == nil:
		return errors.New("scheduler: Options.Store is nil; give the store that the replicas share, such as redislua.New(client)")
	case o.Handlers == nil:
		return errors.New("scheduler: Options.Handlers is nil; give the registry from jobs.NewRegistry")
	case o.MaxRunning < 0 || o.Drain < 0 || o.HistoryRuns < 0:
		return errors.New("scheduler: Options.MaxRunning, Drain and HistoryRuns must not be negative")
	case len(o.ID) > spec.MaxName:
		return fmt.Errorf("scheduler: the replica's ID has %d bytes; use at most %d", len(o.ID), spec.MaxName)
	}
	if o.ID == "" {
		host, _ := os.Hostname() // the pid alone will do
		o.ID = fmt.Sprintf("%s-%d", cmp.Or(host, "replica"), os.Getpid())
	}
	if o.Redact == nil {
		o.Redact = func(text string) string { return text }
	}
	if o.Clock == nil {
		o.Clock = time.Now
	}
	o.HistoryRuns = cmp.Or(o.HistoryRuns, config.DefaultHistoryRuns)
	allowed := o.DynamicHandlers
	o.DynamicHandlers = slices.DeleteFunc(o.Handlers.Names(), func(name string) bool {
		if allowed == nil {
			return name == builtin.Command || name == builtin.HTTP
		}
		return !slices.Contains(allowed, name)
	})
	return nil
}
