package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// A world is a store, its replicas and a client.
type world struct {
	*client.Client
	t        testing.TB
	ctx      context.Context
	backend  driver.Backend
	store    *state.Store
	handlers *jobs.Registry
	// release lets the deaf handler return.
	release func()

	mu  sync.Mutex
	ran []string
}

type workArgs struct {
	// Takes is how long each attempt lasts, and Fails how many of them fail.
	Takes time.Duration `yaml:"takes,omitempty"`
	Fails int           `yaml:"fails,omitempty"`
	Note  string        `yaml:"note,omitempty"`
}

func newWorld(t testing.TB, backend driver.Backend) *world {
	released := make(chan struct{})
	w := &world{
		Client: client.New(backend, client.Options{By: "ops"}), t: t, ctx: t.Context(), backend: backend,
		store: state.NewStore(backend, ""), handlers: jobs.NewRegistry(), release: sync.OnceFunc(func() { close(released) }),
	}
	jobs.Register(w.handlers, "work", w.work)
	jobs.RegisterFunc(w.handlers, "idle", func(context.Context) error { return nil })
	jobs.RegisterFunc(w.handlers, "deaf", func(context.Context) error { <-released; return nil })
	return w
}

// simulate runs a test on fake time, which starts at midnight on 1 January 2000.
func simulate(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, memory.New())) })
}

func (w *world) work(ctx context.Context, run *jobs.Run, args workArgs) error {
	w.mu.Lock()
	w.ran = append(w.ran, run.ID)
	w.mu.Unlock()
	fmt.Fprintf(run.Output(), "attempt %d", run.Attempt)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(args.Takes):
	}
	if run.Attempt <= args.Fails {
		return errors.New("boom")
	}
	return nil
}

func (w *world) started() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return append([]string(nil), w.ran...)
}

type replica struct {
	*scheduler.Scheduler
	drain context.CancelFunc
	stop  func()
	link  *link
}

// start returns once the replica has joined.
func (w *world) start(options scheduler.Options) *replica {
	r := &replica{link: &link{Backend: w.backend}}
	options.Store, options.Handlers = r.link, w.handlers
	r.Scheduler = must(scheduler.New(options))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	r.drain, r.stop = cancel, sync.OnceFunc(func() {
		r.Abort()
		if err := <-done; err != nil {
			w.t.Error(err)
		}
		cancel()
	})
	w.t.Cleanup(func() { w.release(); r.link.cut.Store(false); r.stop() })
	for deadline := time.Now().Add(time.Minute); !r.Ready(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("the replica did not join")
		}
	}
	return r
}

func (w *world) run(jobs ...spec.Job) *replica {
	return w.start(scheduler.Options{ID: "a", Table: spec.Table{Jobs: jobs}})
}

// A link is one caller's way to the store. It counts reads, and can be cut.
type link struct {
	driver.Backend
	cut           atomic.Bool
	listed, lines atomic.Int64
	logs          atomic.Int64
}

var errCut = errors.New("the link is cut")

func (l *link) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	if l.cut.Load() {
		return driver.Failed(len(ops), errCut)
	}
	return l.Backend.Apply(ctx, ops)
}

func (l *link) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	if l.cut.Load() {
		return nil, errCut
	}
	entries, err := l.Backend.List(ctx, space)
	l.listed.Add(int64(len(entries)))
	return entries, err
}

func (l *link) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	lines, err := l.Backend.Log(ctx, key, lane, limit)
	l.logs.Add(1)
	l.lines.Add(int64(len(lines)))
	return lines, err
}

func (l *link) Watch(ctx context.Context, space string) <-chan driver.Hint {
	return l.Backend.(driver.Watcher).Watch(ctx, space)
}

func job(name, schedule string, changes ...func(*spec.Job)) spec.Job {
	j := spec.Job{Name: name, Schedule: spec.Schedule{schedule}, Handler: "work"}
	for _, change := range changes {
		change(&j)
	}
	return j
}

func with(args workArgs) func(*spec.Job) { return func(j *spec.Job) { j.Args = args } }

func manyJobs(n int, schedule string) []spec.Job {
	all := make([]spec.Job, n)
	for i := range all {
		all[i] = spec.Job{Name: fmt.Sprintf("job-%05d", i), Schedule: spec.Schedule{schedule}, Handler: "idle"}
	}
	return all
}

var midnight = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// until lets fake time pass, to just after that long from midnight.
func until(d time.Duration) {
	time.Sleep(time.Until(midnight.Add(d + 500*time.Millisecond)))
	synctest.Wait()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func refused(t testing.TB, err error, code client.Code, parts ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got error %v, want one with the code %s", err, code)
	}
	says(t, err.Error(), parts...)
}

// explains checks a job's state, and what Describe gives as the reasons.
func (w *world) explains(name string, state client.State, parts ...string) client.Detail {
	w.t.Helper()
	detail := must(w.Describe(w.ctx, name))
	same(w.t, detail.State, state)
	says(w.t, strings.Join(detail.Why, "\n"), parts...)
	return detail
}

func (w *world) runs(query client.RunQuery) []client.Run { return must(w.Runs(w.ctx, query)).Runs }

func (w *world) names(query client.JobQuery) []string {
	return each(must(w.Jobs(w.ctx, query)).Jobs, func(j client.Job) string { return j.Name })
}

func each[T, U any](items []T, part func(T) U) []U {
	parts := make([]U, len(items))
	for i, item := range items {
		parts[i] = part(item)
	}
	return parts
}

func statuses(runs []client.Run) []client.Status {
	return each(runs, func(r client.Run) client.Status { return r.Status })
}

func (w *world) put(key driver.Key, record []byte) {
	must(w.store.Settle(w.ctx, state.Put(key, record)))
}

func (w *world) entry(space, name string) driver.Entry {
	return must(w.store.Get(w.ctx, space, name))[0]
}

// doctor returns the findings that are not OK, one to a line.
func (w *world) doctor() (text string) {
	for _, finding := range must(w.Doctor(w.ctx)) {
		if finding.Severity != driver.OK {
			text += fmt.Sprintln(finding.Severity, finding.Subject, finding.Detail)
		}
	}
	return text
}
