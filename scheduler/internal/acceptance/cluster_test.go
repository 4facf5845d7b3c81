//go:build unix

package acceptance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// lease lets a busy machine stall a replica for nearly two seconds.
	lease = 4 * time.Second
	// slack is added to every upper bound on time, for the same machine.
	slack = 10 * time.Second
)

// patient are the policies under which every firing runs, however late.
const patient = "misfire: run_all, overlap: queue"

// job returns a line of a file's jobs. By default it fires each second, and returns at once.
func job(name string, keys ...string) string {
	return "  - {" + strings.Join(append([]string{"name: " + name}, keys...), ", ") + "}\n"
}

// gated is a job whose runs last for as long as the gate is shut.
func gated(name string, keys ...string) string {
	return job(name, append(keys, "args: {gated: true}")...)
}

// ticks returns n patient jobs.
func ticks(n int) (jobs string) {
	for i := range n {
		jobs += job(fmt.Sprint("tick-", i), patient)
	}
	return jobs
}

// A cluster is the replicas of one test, and what their handlers saw. Its
// folder has their files and logs, and is kept by `go test -artifacts`.
type cluster struct {
	t     testing.TB
	dir   string
	store store
	// jobs and historyRuns are what the next replica's file has.
	jobs        string
	historyRuns int

	replicas []*replica
	// table has every job that any of them had.
	table map[string]spec.Job

	witness *os.File
	unread  []byte
	calls   []call
	places  map[callKey]int
	evidence
}

type callKey struct {
	replica string
	serial  int64
}

func newCluster(t testing.TB, store store, jobs ...string) *cluster {
	t.Helper()
	c := &cluster{
		t: t, dir: t.ArtifactDir(), store: store, jobs: strings.Join(jobs, ""), historyRuns: 1000,
		table: map[string]spec.Job{}, places: map[callKey]int{},
		evidence: evidence{slack: slack / 2, lines: map[string]map[state.Outcome]int{}},
	}
	var err error
	c.witness, err = os.Create(filepath.Join(c.dir, callsFile))
	must(t, err)
	t.Cleanup(func() { c.witness.Close() })
	c.watchFor(wakeOften)
	if store.probe != nil {
		c.watchFor(store.probe)
	}
	return c
}

// keep does something again and again until the test ends.
func (c *cluster) keep(pause time.Duration, do func(context.Context)) {
	var running sync.WaitGroup
	c.t.Cleanup(running.Wait)
	running.Go(func() {
		for ctx := c.t.Context(); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
				do(ctx)
			}
		}
	})
}

// writeFile writes a replica's file, with any more top-level lines, and returns its path.
func (c *cluster) writeFile(id string, store store, lines ...string) string {
	c.t.Helper()
	path := filepath.Join(c.dir, id+".yaml")
	text := fmt.Sprintf(`store: {%s}
history: {runs: %d}
defaults: {schedule: "@every 1s", handler: work, lease: %v}
pools: {pair: {limit: 2}}
%s
jobs:
%s`, store.keys, c.historyRuns, lease, strings.Join(lines, "\n"), c.jobs)
	must(c.t, os.WriteFile(path, []byte(text), 0o600))
	file, err := config.Load(path, config.Options{})
	must(c.t, err)
	for _, job := range file.Table.Jobs {
		c.table[job.Name] = job
	}
	return path
}

// launch starts a replica with its own way to the store, and does not wait for it.
func (c *cluster) launch(store store, lines ...string) *replica {
	c.t.Helper()
	id := fmt.Sprint("r", len(c.replicas)+1)
	r := startReplica(c.t, c.dir, id, "--config", c.writeFile(id, store, lines...), "--id", id)
	c.replicas = append(c.replicas, r)
	return r
}

// start adds n replicas, and waits until they have joined.
func (c *cluster) start(n int) []*replica {
	c.t.Helper()
	added := make([]*replica, n)
	for i := range added {
		added[i] = c.launch(c.store)
	}
	for _, r := range added {
		r.awaitJoined()
	}
	return added
}

func (c *cluster) living() []*replica {
	return slices.DeleteFunc(slices.Clone(c.replicas), func(r *replica) bool { return !r.alive() })
}

// stopAll drains the replicas together.
func (c *cluster) stopAll() {
	c.t.Helper()
	living := c.living()
	for _, r := range living {
		r.signal(syscall.SIGTERM)
	}
	for _, r := range living {
		r.awaitExit()
	}
}

func (c *cluster) replicaOf(seen call) *replica {
	return c.replicas[slices.IndexFunc(c.replicas, func(r *replica) bool { return r.id == seen.Replica })]
}

func (c *cluster) shutGate() { must(c.t, os.WriteFile(filepath.Join(c.dir, gateFile), nil, 0o600)) }
func (c *cluster) openGate() { must(c.t, os.RemoveAll(filepath.Join(c.dir, gateFile))) }

// readCalls returns every call so far, in order of beginning.
func (c *cluster) readCalls() []call {
	more, err := io.ReadAll(c.witness)
	must(c.t, err)
	text := slices.Concat(c.unread, more)
	whole := bytes.LastIndexByte(text, '\n') + 1
	for line := range bytes.Lines(text[:whole]) {
		var seen call
		must(c.t, json.Unmarshal(line, &seen))
		key := callKey{seen.Replica, seen.Serial}
		if place, begun := c.places[key]; begun {
			c.calls[place] = seen
		} else {
			c.places[key], c.calls = len(c.calls), append(c.calls, seen)
		}
	}
	c.unread = text[whole:]
	return c.calls
}

func (c *cluster) callsWhere(fits func(call) bool) (calls []call) {
	for _, seen := range c.readCalls() {
		if fits(seen) {
			calls = append(calls, seen)
		}
	}
	return calls
}

func (c *cluster) callsOf(job string) []call {
	return c.callsWhere(func(seen call) bool { return seen.Job == job })
}

// awaitCall returns the first call that fits.
func (c *cluster) awaitCall(what string, fits func(call) bool) call {
	c.t.Helper()
	await(c.t, what, func() bool { return slices.ContainsFunc(c.readCalls(), fits) })
	return c.callsWhere(fits)[0]
}

// holdLong shuts the gate, and returns the call of the job "long" that then waits at it.
func (c *cluster) holdLong() call {
	c.t.Helper()
	c.shutGate()
	shut := time.Now()
	return c.awaitCall("a run to wait at the gate", func(seen call) bool {
		return seen.Job == "long" && seen.active() && seen.Start.After(shut)
	})
}

// awaitEnd returns a call as it ended.
func (c *cluster) awaitEnd(begun call) call {
	c.t.Helper()
	return c.awaitCall(begun.RunID+" to end", func(seen call) bool {
		return seen.Replica == begun.Replica && seen.Serial == begun.Serial && !seen.active()
	})
}

// awaitNext returns the call of the same job that began after the given one.
func (c *cluster) awaitNext(earlier call) call {
	c.t.Helper()
	return c.awaitCall("the run after "+earlier.RunID, func(seen call) bool {
		return seen.Job == earlier.Job && seen.Start.After(earlier.Start)
	})
}

// awaitTicks waits until each of the ticks has run a firing from after a time,
// and returns when the last of them began to.
func (c *cluster) awaitTicks(after time.Time) (last time.Time) {
	c.t.Helper()
	for name := range c.table {
		if strings.HasPrefix(name, "tick-") {
			first := c.awaitCall(name+" to fire", func(seen call) bool { return seen.Job == name && seen.ScheduledAt.After(after) })
			last = slices.MaxFunc([]time.Time{last, first.Start}, time.Time.Compare)
		}
	}
	return last
}

// runFor lets the ticks fire for a while.
func (c *cluster) runFor(length time.Duration) {
	c.t.Helper()
	c.awaitTicks(time.Now().Add(length - time.Second))
}

// awaitRecovery wants the ticks all firing again, in time for a fault at the given moment.
func (c *cluster) awaitRecovery(fault string, at time.Time) {
	c.t.Helper()
	took := c.awaitTicks(time.Now()).Sub(at)
	c.wantWithin("firing again after "+fault, took, lease+10*time.Second+c.stalledSince(at))
	c.runFor(2 * time.Second)
}

// wantWithin checks a promise about time, and logs the figure.
func (c *cluster) wantWithin(what string, took, promised time.Duration) {
	c.t.Helper()
	c.t.Logf("%s: %v (promised: %v)", what, took.Round(time.Millisecond), promised)
	if took > promised+slack {
		c.t.Errorf("%s took too long", what)
	}
}

// wantEveryTickRan checks that the ticks' firings ran with no gap.
func (c *cluster) wantEveryTickRan() {
	c.t.Helper()
	previous := map[string]time.Time{}
	calls := c.callsWhere(func(seen call) bool { return strings.HasPrefix(seen.Job, "tick-") })
	slices.SortFunc(calls, func(a, b call) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	for _, seen := range calls {
		if before, ran := previous[seen.Job]; ran && seen.ScheduledAt.Sub(before) != time.Second {
			c.t.Errorf("%s follows the firing of %v", seen.RunID, before)
		}
		previous[seen.Job] = seen.ScheduledAt
	}
}
