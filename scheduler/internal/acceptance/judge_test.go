//go:build unix

package acceptance

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/promises"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// evidence is what the checker needs besides the calls.
type evidence struct {
	slack  time.Duration
	faults []promises.Fault
	// readBeforeLoss says that the store was read to its last line before each loss of data.
	readBeforeLoss bool

	mu sync.Mutex
	// stalls are the times at which the store or the machine was seen to be slow.
	stalls []promises.Fault
	// lines has each job's outcomes, with the most times that one reading had each.
	// It so outlasts both the store's retention and its losses.
	lines map[string]map[state.Outcome]int
}

// read reads the store, and returns it with the history of all readings so far.
func (c *cluster) read(ctx context.Context) (map[string]promises.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	all, err := promises.ReadStore(ctx, c.store.backend, "")
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, stored := range all {
		known, times := c.lines[name], map[state.Outcome]int{}
		if known == nil {
			known = map[state.Outcome]int{}
			c.lines[name] = known
		}
		for _, outcome := range stored.History {
			times[outcome]++
			known[outcome] = max(known[outcome], times[outcome])
		}
		stored.History = nil
		for outcome, times := range known {
			stored.History = append(stored.History, slices.Repeat([]state.Outcome{outcome}, times)...)
		}
		all[name] = stored
	}
	return all, err
}

func (c *cluster) mustRead() (all map[string]promises.Stored) {
	c.t.Helper()
	testserver.Await(c.t, "a reading of the store", func() (err error) {
		all, err = c.read(c.t.Context())
		return err
	})
	return all
}

func (c *cluster) history(job string) []state.Outcome { return c.mustRead()[job].History }

// count returns how many of a job's firings or attempts have a status.
func (c *cluster) count(job string, status state.Status) (count int) {
	for _, outcome := range c.history(job) {
		if outcome.Status == status {
			count += outcome.Count
		}
	}
	return count
}

func (c *cluster) entry(job string) driver.Entry {
	c.t.Helper()
	store := state.NewStore(c.store.backend, "")
	entries, err := store.Get(c.t.Context(), store.Jobs, job)
	must(c.t, err)
	return entries[0]
}

// outage notes that a replica, or each for "", cannot count on the store from
// now until ended is called, or else to the end.
func (c *cluster) outage(replica string) (ended func() time.Time) {
	i := len(c.faults)
	c.faults = append(c.faults, promises.Fault{Kind: promises.Cut, Replica: replica, From: time.Now()})
	return func() time.Time {
		c.faults[i].Until = time.Now()
		return c.faults[i].Until
	}
}

// watchFor counts each slow probe as an outage, for the promises do not cover one.
func (c *cluster) watchFor(probe func(context.Context) error) {
	c.keep(200*time.Millisecond, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, driver.CallTimeout)
		defer cancel()
		from := time.Now()
		if err := probe(ctx); err != nil || time.Since(from) > lease/10 {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.stalls = append(c.stalls, promises.Fault{Kind: promises.Cut, From: from, Until: time.Now()})
		}
	})
}

// wakeOften is a probe that is slow on a machine that keeps its processes waiting.
func wakeOften(context.Context) error {
	for range 10 {
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

func (c *cluster) stalledSince(at time.Time) (sum time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stall := range c.stalls {
		if stall.From.After(at) {
			sum += stall.Until.Sub(stall.From)
		}
	}
	return sum
}

// failover notes that a master fails and is replaced, which may undo its last
// writes. It returns when the master failed.
func (c *cluster) failover(fail, awaitSuccessor func()) time.Time {
	const unreplicated = time.Second
	failed, ended := time.Now(), c.outage("")
	fail()
	awaitSuccessor()
	c.faults = append(c.faults, promises.Fault{Kind: promises.DataLoss, From: failed.Add(-unreplicated), Until: ended()})
	return failed
}

// rollBack notes that lose takes a Redis back to an earlier time. Writes are
// held up first, so that the history that goes can be read whole.
func (c *cluster) rollBack(server *testserver.Redis, to time.Time, lose func()) time.Time {
	c.t.Helper()
	paused := time.Now()
	server.Do("CLIENT", "PAUSE", time.Minute.Milliseconds(), "WRITE")
	c.mustRead()
	lose()
	now := time.Now()
	c.faults, c.readBeforeLoss = append(c.faults, promises.Fault{Kind: promises.DataLoss, From: to, Until: now}), true
	if now.Sub(paused) > lease/4 { // a shorter outage excuses nothing
		c.faults = append(c.faults, promises.Fault{Kind: promises.Cut, From: paused, Until: now})
	}
	return now
}

func (c *cluster) restartEmpty(server *testserver.Redis) time.Time {
	return c.rollBack(server, time.Time{}, server.Restart)
}

func (c *cluster) flush(server *testserver.Redis) time.Time {
	return c.rollBack(server, time.Time{}, func() {
		together := server.Admin.Pipeline()
		together.ClientUnpause(c.t.Context())
		together.FlushAll(c.t.Context())
		_, err := together.Exec(c.t.Context())
		must(c.t, err)
	})
}

// snapshot saves a Redis, and returns a function that restarts it from there.
func (c *cluster) snapshot(server *testserver.Redis) (restore func() time.Time) {
	at, data := time.Now(), server.Snapshot()
	return func() time.Time { return c.rollBack(server, at, func() { server.RestartFrom(data) }) }
}

// finish drains the replicas, and has the checker judge all that happened.
func (c *cluster) finish() {
	c.t.Helper()
	end := time.Now()
	c.openGate()
	c.stopAll()
	c.wantNoRepeats()
	violations, err := promises.Check(c.trace(end))
	must(c.t, err)
	for _, violation := range violations[:min(len(violations), 20)] {
		c.t.Error(violation)
	}
}

func (c *cluster) trace(end time.Time) *promises.Trace {
	trace := &promises.Trace{
		Pools: map[string]spec.Pool{"pair": {Limit: 2}}, End: end, Stored: c.mustRead(), Slack: c.slack,
	}
	c.mu.Lock()
	trace.Faults = slices.Concat(c.faults, c.stalls)
	c.mu.Unlock()
	if c.readBeforeLoss {
		trace.Erased = []map[string]promises.Stored{} // Stored has it all
	}
	for i := range trace.Faults {
		if fault := &trace.Faults[i]; fault.Until.IsZero() {
			fault.Until = time.Now()
		}
	}
	staffed := end
	for _, r := range c.replicas {
		ready := r.joinedAt()
		trace.Replicas = append(trace.Replicas, promises.Replica{Name: r.id, Started: r.started, Ready: ready})
		if !ready.IsZero() && ready.Before(staffed) {
			staffed = ready
		}
		for _, fault := range r.faults {
			if fault.Kind != promises.Freeze {
				fault.Until = r.diedAt
			}
			trace.Faults = append(trace.Faults, fault)
		}
	}
	// A new job starts from when the replica that records it joined, which need not be the first to.
	from := map[string]time.Time{}
	for name := range c.table {
		from[name] = staffed.Add(c.slack)
	}
	for _, seen := range c.readCalls() {
		if trace.Calls = append(trace.Calls, seen.Call); seen.ScheduledAt.Before(from[seen.Job]) {
			from[seen.Job] = seen.ScheduledAt
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.table)) {
		trace.Jobs = append(trace.Jobs, promises.Job{Spec: c.table[name], From: from[name]})
	}
	return trace
}

// wantNoRepeats is promise 1 without its limit, which no test here comes near.
func (c *cluster) wantNoRepeats() {
	c.t.Helper()
	first := map[string]call{}
	for _, seen := range c.callsWhere(func(seen call) bool { return seen.Attempt == 1 }) {
		if earlier, ran := first[seen.RunID]; ran {
			c.t.Errorf("%s ran on %s, and again on %s at %v", seen.RunID, earlier.Replica, seen.Replica, seen.Start)
		}
		first[seen.RunID] = seen
	}
}

func (c *cluster) wantOutcome(of call, want state.Status) {
	c.t.Helper()
	outcomes := slices.DeleteFunc(c.history(of.Job), func(outcome state.Outcome) bool {
		return outcome.ID(of.Job) != of.RunID || outcome.Attempt != of.Attempt
	})
	if len(outcomes) != 1 || outcomes[0].Status != want || outcomes[0].Replica != of.Replica || outcomes[0].Token != of.Token {
		c.t.Errorf("the history has %+v for %+v, want %v", outcomes, of, want)
	}
}

func (c *cluster) wantLockLost(ended call) {
	c.t.Helper()
	if ended.Why != promises.LockLost {
		c.t.Errorf("%s ended with the cause %q, want %q", ended.RunID, ended.Why, promises.LockLost)
	}
}
