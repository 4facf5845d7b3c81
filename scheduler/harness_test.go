package scheduler_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// A world is a store, replicas and what their handlers saw, in fake time. Its
// clock starts 300 ms after midnight, so that waiting whole seconds never ends
// at the very moment of a firing.
type world struct {
	*testing.T
	memory   *memory.Store
	store    *state.Store
	midnight time.Time
	// work is the handler of every job. By default it returns at once.
	work func(context.Context, *jobs.Run) error

	mu       sync.Mutex
	calls    []*call
	events   []scheduler.Event
	log      bytes.Buffer
	replicas []*replica
}

// A call is one run of the handler. Its times count from midnight.
type call struct {
	job, id, replica  string
	due, began, ended time.Duration
	attempt           int
	token             uint64
	cause             error
}

func simulate(t *testing.T, story func(w *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, memory: memory.New(), midnight: time.Now()}
		w.store = state.NewStore(w.memory, "")
		w.work = func(context.Context, *jobs.Run) error { return nil }
		time.Sleep(300 * time.Millisecond)
		defer w.end()
		story(w)
	})
}

func (w *world) end() {
	for _, r := range w.replicas {
		r.Abort()
		<-r.done
	}
	w.pass(time.Second) // a pool's subscription ends by itself, a moment after its last use
	type attempt struct {
		id     string
		number int
	}
	seen := map[attempt]bool{}
	for _, c := range w.callsOf("") {
		if seen[attempt{c.id, c.attempt}] {
			w.Errorf("attempt %d of %s ran twice", c.attempt, c.id)
		}
		seen[attempt{c.id, c.attempt}] = true
	}
	if w.Failed() {
		log := w.logged()
		w.Log(log[max(0, len(log)-6000):])
	}
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log.WriteString(w.now().String() + " ")
	return w.log.Write(line)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *world) now() time.Duration { return time.Since(w.midnight) }

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// lasting returns a handler that takes d unless it is cancelled.
func lasting(d time.Duration) func(context.Context, *jobs.Run) error {
	return func(ctx context.Context, _ *jobs.Run) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func job(name, schedule string) spec.Job {
	return spec.Job{Name: name, Schedule: spec.Schedule{schedule}, Handler: "work"}
}

const everySecond = "* * * * * *"

type replica struct {
	*scheduler.Scheduler
	link  *link
	skew  atomic.Int64
	drain context.CancelFunc
	done  chan struct{}
}

func (w *world) start(id string, table ...spec.Job) *replica {
	return w.startWith(scheduler.Options{ID: id, Table: spec.Table{Jobs: table}})
}

func (w *world) startAll(table ...spec.Job) []*replica {
	return []*replica{w.start("a", table...), w.start("b", table...), w.start("c", table...)}
}

func (w *world) startWith(options scheduler.Options) *replica {
	w.Helper()
	r := &replica{link: &link{Store: w.memory}, done: make(chan struct{})}
	options.Store, options.Handlers, options.Logger = r.link, jobs.NewRegistry(), zerolog.New(w)
	options.HistoryRuns = cmp.Or(options.HistoryRuns, 1000)
	options.Clock = func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) }
	options.Hooks = append(options.Hooks, func(event scheduler.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if event.Kind != scheduler.HealthChecked {
			w.events = append(w.events, event)
		}
	})
	jobs.Register(options.Handlers, "work", func(ctx context.Context, run *jobs.Run, _ struct{ Version int }) error {
		return w.handle(ctx, run)
	})
	var err error
	if r.Scheduler, err = scheduler.New(options); err != nil {
		w.Fatal(err)
	}
	var ctx context.Context
	ctx, r.drain = context.WithCancel(context.Background())
	go func() {
		defer close(r.done)
		if err := r.Run(ctx); err != nil {
			w.Error(err)
		}
	}()
	w.replicas = append(w.replicas, r)
	synctest.Wait()
	return r
}

func (w *world) handle(ctx context.Context, run *jobs.Run) error {
	c := &call{
		job: run.Job, id: run.ID, replica: run.Replica, attempt: run.Attempt, token: run.Token,
		due: run.ScheduledAt.Sub(w.midnight), began: w.now(),
	}
	w.mu.Lock()
	w.calls = append(w.calls, c)
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		c.ended, c.cause = w.now(), context.Cause(ctx)
	}()
	return w.work(ctx, run)
}

// kill stops a replica with no word to the store.
func (r *replica) kill() {
	r.link.cut.Store(true)
	r.Abort()
	synctest.Wait()
}

func (r *replica) stop() {
	r.drain()
	<-r.done
}

// runner returns the replica that made a job's latest call.
func (w *world) runner(job string) *replica {
	w.Helper()
	calls := w.callsOf(job)
	if len(calls) == 0 {
		w.Fatalf("%s has not run", job)
	}
	for _, r := range slices.Backward(w.replicas) {
		if r.ID() == calls[len(calls)-1].replica {
			return r
		}
	}
	return nil
}

// callsOf returns the calls of a job, or of all for "", in the order that they began.
func (w *world) callsOf(job string) (calls []call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.calls {
		if job == "" || c.job == job {
			calls = append(calls, *c)
		}
	}
	return calls
}

// wantRuns checks the scheduled times, in seconds from midnight, of a job's calls.
func (w *world) wantRuns(job string, want ...int) {
	w.Helper()
	var got []int
	for _, c := range w.callsOf(job) {
		got = append(got, int(c.due.Seconds()))
	}
	if !slices.Equal(got, want) {
		w.Errorf("%s ran for seconds %v, want %v", job, got, want)
	}
}

func upTo(last int) (all []int) {
	for s := 1; s <= last; s++ {
		all = append(all, s)
	}
	return all
}

// history returns a job's outcomes in order of scheduled time.
func (w *world) history(job string) (all []state.Outcome) {
	w.Helper()
	for lane := range driver.Lane(driver.Lanes) {
		outcomes, err := w.store.History(w.Context(), job, lane, 10_000)
		if err != nil {
			w.Fatal(err)
		}
		all = append(all, outcomes...)
	}
	slices.SortFunc(all, func(a, b state.Outcome) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Attempt, b.Attempt))
	})
	return all
}

// wantHistory checks a job's history, written as in "1s succeeded, 2s-4s skipped".
func (w *world) wantHistory(job, want string) {
	w.Helper()
	var got []string
	for _, o := range w.history(job) {
		when := o.Due.Time().Sub(w.midnight).String()
		if o.Count > 1 {
			when += "-" + o.Until.Time().Sub(w.midnight).String()
		}
		got = append(got, when+" "+o.Status.String())
	}
	if strings.Join(got, ", ") != want {
		w.Errorf("history of %s:\n got %s\nwant %s", job, strings.Join(got, ", "), want)
	}
}

// wantAccounted checks that an every-second job's history has each firing once, up to a second.
func (w *world) wantAccounted(job string, to int) {
	w.Helper()
	next := 1
	for _, o := range w.history(job) {
		if due := int(o.Due.Time().Sub(w.midnight).Seconds()); o.Attempt <= 1 && next <= to {
			if due != next {
				w.Errorf("the history of %s has second %d where %d should be", job, due, next)
				return
			}
			next += o.Count
		}
	}
	if next <= to {
		w.Errorf("the history of %s ends before second %d", job, next)
	}
}

func (w *world) record(job string) state.Record {
	w.Helper()
	record, err := state.DecodeRecord(w.entry(job).Record)
	if err != nil {
		w.Fatal(err)
	}
	return record
}

func (w *world) entry(job string) driver.Entry {
	w.Helper()
	entries, err := w.store.Get(w.Context(), w.store.Jobs, job)
	if err != nil {
		w.Fatal(err)
	}
	return entries[0]
}

func (w *world) apply(ops ...driver.Op) {
	w.Helper()
	results, err := w.store.Settle(w.Context(), ops...)
	if err != nil || results[0].Answer != driver.Applied {
		w.Fatalf("%v, %v", results[0].Answer, err)
	}
	synctest.Wait()
}

// order posts an operator's request.
func (w *world) order(request state.Request) {
	w.Helper()
	request.ID, request.At = rand.Text(), state.TimeOf(time.Now())
	w.apply(w.store.PostRequest(request))
}

func (w *world) at(second int) state.Time {
	return state.TimeOf(w.midnight.Add(time.Duration(second) * time.Second))
}

func (w *world) alerts() (alerts []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	events := slices.SortedStableFunc(slices.Values(w.events), func(a, b scheduler.Event) int { return a.At.Compare(b.At) })
	for _, event := range events {
		if event.Alert != "" {
			alerts = append(alerts, event.Alert)
		}
	}
	return alerts
}

func (w *world) wantLogged(text string) {
	w.Helper()
	if !strings.Contains(w.logged(), text) {
		w.Errorf("the log does not say %q", text)
	}
}

// A link is one replica's way to the store.
type link struct {
	*memory.Store
	cut atomic.Bool
	// loseReply makes the next write to a job of this kind be applied but not answered.
	loseReply atomic.Int32
	// ops counts the operations on jobs, and trips the calls that carried them.
	ops, trips atomic.Int64
	// delay is how long those calls take to reach the store.
	delay atomic.Int64
}

var errCut = errors.New("the link is cut")

func (l *link) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	if l.cut.Load() {
		return driver.Failed(len(ops), errCut)
	}
	if !strings.HasSuffix(ops[0].Key.Space, "/jobs") {
		return l.Store.Apply(ctx, ops)
	}
	l.ops.Add(int64(len(ops)))
	l.trips.Add(1)
	time.Sleep(time.Duration(l.delay.Load()))
	results := l.Store.Apply(ctx, ops)
	if ops[0].Write != driver.NoWrite && l.loseReply.CompareAndSwap(int32(ops[0].Kind), 0) {
		return driver.Failed(len(ops), errCut)
	}
	return results
}

func (l *link) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	if l.cut.Load() {
		return nil, errCut
	}
	return l.Store.List(ctx, space)
}

func (l *link) Status(ctx context.Context) (driver.Status, error) {
	if l.cut.Load() {
		return driver.Status{}, errCut
	}
	return l.Store.Status(ctx)
}
