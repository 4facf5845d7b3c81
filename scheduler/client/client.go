package client

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// DefaultTimeout is how long an order waits for a replica to take it.
const DefaultTimeout = 10 * time.Second

// Options describe a Client. All are optional.
type Options struct {
	// Namespace is the cluster's. The default is "default".
	Namespace string
	// Table is the caller's own file. It supplies the jobs that no live replica has.
	Table spec.Table
	// LoadTable, if set, takes the place of Table. It is called at most once, and
	// not for a question that the replicas' tables answer.
	LoadTable func() spec.Table
	// HistoryRuns is the cluster's history.runs. The default is 100.
	HistoryRuns int
	// By names who gives the orders, in pauses and history. See also [WithBy].
	By string
	// Handlers, if it has a dynamic job's handler, checks the job's args in Apply.
	Handlers *jobs.Registry
	// Timeout is how long an order waits for a replica, and a write for the
	// store. The default is DefaultTimeout, and the most is a minute.
	Timeout time.Duration
}

// A Client operates one namespace of a store. It is safe for concurrent use,
// keeps no goroutine and needs no closing.
type Client struct {
	store   *state.Store
	options Options
	// local is Options.Table.
	local func() *table

	mu sync.Mutex
	// tables are the published ones that were last in use, by layout.
	tables  map[string]*publication
	dynamic dynamicJobs
}

var _ Operator = (*Client)(nil)

// New returns a Client on the store that the replicas share. It does not touch the store.
func New(backend driver.Backend, options Options) *Client {
	options.Namespace = cmp.Or(options.Namespace, "default")
	options.HistoryRuns = cmp.Or(max(options.HistoryRuns, 0), config.DefaultHistoryRuns)
	options.Timeout = min(cmp.Or(max(options.Timeout, 0), DefaultTimeout), state.RequestLife)
	if options.LoadTable == nil {
		options.LoadTable = func() spec.Table { return options.Table }
	}
	return &Client{
		store: state.NewStore(backend, options.Namespace), options: options,
		local:   sync.OnceValue(func() *table { return localTable(options.LoadTable()) }),
		dynamic: dynamicJobs{turn: make(chan struct{}, 1)},
	}
}

func (c *Client) by(ctx context.Context) (string, error) {
	name := cmp.Or(By(ctx), c.options.By)
	return name, checkLength("the name of who gives the order", name, spec.MaxName)
}

func checkLength(what, text string, limit int) error {
	if len(text) > limit {
		return ErrInvalid.Errorf("%s has %d bytes; use at most %d", what, len(text), limit)
	}
	return nil
}

func checkName(job string) error {
	if job == "" {
		return ErrInvalid.Errorf("the job's name is empty; give one")
	}
	return checkLength("the job's name", job, spec.MaxName)
}

// orNil returns a time that JSON writes as null if there is none.
func orNil(t state.Time) *time.Time {
	if t == 0 {
		return nil
	}
	return new(t.Time())
}

// stamp writes a time in a sentence.
func stamp(t state.Time) string { return t.Time().Format(time.RFC3339) }

// count writes "1 run" or "2 runs".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// page returns the part of a list that an offset and a limit ask for.
func page[T any](all []T, offset, limit int) []T {
	all = all[min(offset, len(all)):]
	return all[:min(cmp.Or(limit, len(all)), len(all))]
}
