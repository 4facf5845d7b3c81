package simulation

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/internal/promises"
)

const (
	// Trouble begins between these times.
	calmUntil, troubleUntil = 4 * second, 24 * second
	// aftermath is long enough for promise 6 to be broken, with the longest lease.
	aftermath = 18 * second
)

// A world is a store, the replicas around it, and the trace of what they did.
type world struct {
	*testing.T
	scenario
	seed  uint64
	store *memory.Store
	began time.Time
	// begun offers each replica that begins a run to whoever is waiting for one.
	begun chan *process
	// over ends with the trial. All that is under way then must finish.
	over context.Context
	// plot is the faults and operators that are under way, and rest everything else.
	plot, rest sync.WaitGroup

	mu        sync.Mutex
	processes []*process
	current   map[string]*process // by host
	outages   []*cut
	eras      []*era
	calls     []*promises.Call
	faults    []*promises.Fault
	requests  []*promises.Request
	erased    []map[string]promises.Stored
	log       []line
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, seed: seed, scenario: drawScenario(diceFor(seed, "scenario", 0)), store: memory.New(), current: map[string]*process{}}
	if seed%burstEvery == 0 {
		w.addBurst(diceFor(seed, "burst", 0))
	}
	w.begun = make(chan *process)
	w.store.Revert(memory.Snapshot{}) // gives it an epoch, as a real store has
	time.Sleep(time.Minute)
	w.began = time.Now()
	return w
}

// play runs the seed's story to its end.
func (w *world) play() *promises.Trace {
	var end context.CancelFunc
	w.over, end = context.WithCancel(context.Background())
	d := diceFor(w.seed, "story", 0)
	for _, job := range w.table {
		w.expect(job)
	}
	for _, h := range w.hosts {
		w.at(d.between(0, second), func() { w.start(h) })
	}
	w.drawTrouble(d)
	w.plot.Wait()
	time.Sleep(aftermath + d.between(0, second))

	trace := w.trace()
	end()
	for _, p := range w.processes {
		p.kill()
	}
	w.rest.Wait()
	time.Sleep(2 * driver.CallTimeout) // for the last calls of the dead to give up
	return trace
}

// at has something happen at a time from the beginning.
func (w *world) at(when time.Duration, happen func()) {
	w.plot.Go(func() {
		time.Sleep(time.Until(w.began.Add(when)))
		happen()
	})
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) read() map[string]promises.Stored {
	stored, err := promises.ReadStore(context.Background(), w.store, "")
	if err != nil {
		w.Error(err)
	}
	return stored
}

// fault notes one that begins now.
func (w *world) fault(kind promises.Kind, replica string, length time.Duration, note string) *promises.Fault {
	now := time.Now()
	f := &promises.Fault{Kind: kind, Replica: replica, From: now, Until: now.Add(length), Note: note}
	w.locked(func() { w.faults = append(w.faults, f) })
	return f
}

func (w *world) trace() *promises.Trace {
	w.mu.Lock()
	defer w.mu.Unlock()
	trace := &promises.Trace{
		Pools: w.pools, Calls: values(w.calls), Faults: values(w.faults), Requests: values(w.requests),
		End: time.Now(), Stored: w.read(), Erased: append([]map[string]promises.Stored{}, w.erased...),
	}
	for _, p := range w.processes {
		trace.Replicas = append(trace.Replicas, p.Replica)
	}
	for _, e := range w.eras {
		job := e.Job
		if job.From.IsZero() { // it never surely counted
			job.From, job.Until = trace.End, trace.End
		}
		trace.Jobs = append(trace.Jobs, job)
	}
	return trace
}

func values[T any](pointers []*T) []T {
	all := make([]T, len(pointers))
	for i, p := range pointers {
		all[i] = *p
	}
	return all
}

// A line is something for the reader of a failure.
type line struct {
	at   time.Time
	text string
}

func (w *world) note(format string, args ...any) {
	l := line{time.Now(), fmt.Sprintf(format, args...)}
	w.locked(func() { w.log = append(w.log, l) })
}

// live returns the replicas that are neither dead nor stopping.
func (w *world) live() []*process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return p.leaving })
}
