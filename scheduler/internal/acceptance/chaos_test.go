//go:build unix

package acceptance

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/solocron/solocron/internal/testserver"
)

var (
	chaosFor   = flag.Duration("chaos.for", 0, "go on with rounds of faults for this long; by default there is one")
	chaosSeed  = flag.Uint64("chaos.seed", 0, "the seed of the faults' order, lengths and victims; by default it is random")
	chaosSlack = flag.Duration("chaos.slack", slack/2, "what is added to each promise about time, for a busy machine")
)

// policies are the jobs that chaos is let loose on.
var policies = []string{
	ticks(4),
	job("plain"),
	job("jittered", "jitter: 700ms", "misfire: skip", "misfire_after: 2s"),
	job("cron", `schedule: "*/2 * * * * *"`, "misfire: run_all", "max_catch_up: 3", "args: {up_to: 1s}"),
	job("skips", "args: {up_to: 3s, saves: true}"),
	job("queues", "overlap: queue", "args: {up_to: 1200ms}"),
	job("replaces", "overlap: replace", "args: {up_to: 2s}"),
	job("allows", "overlap: allow", "args: {up_to: 3s}"),
	job("reruns", "on_lost: rerun", "args: {up_to: 2s, saves: true}"),
	job("reruns-all", "on_lost: rerun", patient, "args: {up_to: 500ms}"),
	job("retries", "retry: {attempts: 3, backoff: 300ms}", "args: {up_to: 300ms, fails: 0.5}"),
	job("times-out", "timeout: 500ms", "retry: {attempts: 2, backoff: 1s}", "on_lost: rerun", "args: {up_to: 1s}"),
	job("outlives-its-lease", "args: {up_to: 6s, saves: true}"),
	job("pooled-0", "pool: pair", "args: {up_to: 1500ms}"),
	job("pooled-1", "pool: pair", "on_lost: rerun", "args: {up_to: 1500ms}"),
	job("pooled-2", "pool: pair", "overlap: allow", "args: {up_to: 1500ms}"),
}

// A victim is a store, and the ways to break it.
type victim struct {
	store
	faults []fault
	// size returns the bytes in its keys and values, less the histories, which are slow to fill.
	size func() int64
}

// A fault returns once it is over.
type fault struct {
	name   string
	strike func(*chaos)
}

type chaos struct {
	*cluster
	*rand.Rand
	victim victim
	// spared is never signalled, so that what it leaks adds up.
	spared  *replica
	admin   string
	samples []sample
	struck  int
}

func TestChaos(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) victim{
		"redis": redisVictim, "sentinel": sentinelVictim, "cluster": clusterVictim, "redlock": redLockVictim, "etcd": etcdVictim,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
			t.Logf("to repeat these faults: scripts/chaos %s %v %d", name, *chaosFor, seed)
			newChaos(t, start(t), seed).run()
		})
	}
}

func newChaos(t *testing.T, victim victim, seed uint64) *chaos {
	c := &chaos{cluster: newCluster(t, victim.store, policies...), Rand: rand.New(rand.NewPCG(seed, 0)), victim: victim, admin: testserver.FreeAddr(t)}
	c.historyRuns, c.slack = 100, *chaosSlack
	c.spared = c.launch(c.store, fmt.Sprintf("admin: {listen: %q}", c.admin))
	c.start(2)
	c.spared.awaitJoined()
	return c
}

func (c *chaos) run() {
	// The history is read before the store trims it. That fails while the store is broken.
	c.keep(3*time.Second, func(ctx context.Context) { _, _ = c.read(ctx) })
	c.runFor(2 * time.Second)
	until := time.Now().Add(*chaosFor)
	for c.round(); time.Now().Before(until); {
		c.round()
	}
	c.finish()
	c.report()
}

// round strikes with every fault once, some of them together, and then wants every job to run.
func (c *chaos) round() {
	storeFaults := slices.Clone(c.victim.faults)
	c.Shuffle(len(storeFaults), func(i, j int) { storeFaults[i], storeFaults[j] = storeFaults[j], storeFaults[i] })
	turns := c.Perm(len(storeFaults) + 2) // the last two find the store in good order
	for turn := range len(turns) {
		mend := func() {}
		if kind := slices.Index(turns, turn); kind < len(signals) {
			mend = c.hitReplica(signals[kind])
		}
		if turn < len(storeFaults) {
			c.announce("%s", storeFaults[turn].name)
			storeFaults[turn].strike(c)
		}
		mend()
		c.sleep(0, 3*time.Second)
		c.sample()
	}

	calm := time.Now()
	for name := range c.table {
		c.awaitCall(name+" to run after the faults", func(seen call) bool { return seen.Job == name && seen.Start.After(calm) })
	}
}

var signals = []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSTOP}

// hitReplica signals one, and returns the function that brings it or another back.
func (c *chaos) hitReplica(signal syscall.Signal) (mend func()) {
	others := slices.DeleteFunc(c.living(), func(r *replica) bool { return r == c.spared })
	if len(others) != 2 {
		c.t.Fatal("a replica has exited by itself")
	}
	r, back := others[c.IntN(len(others))], time.Now().Add(c.between(time.Second, lease+2*time.Second))
	c.announce("%s gets %s", r.id, unix.SignalName(signal))
	r.signal(signal)
	return func() {
		switch signal {
		case syscall.SIGSTOP:
			time.Sleep(time.Until(back))
			r.thaw()
			return
		case syscall.SIGTERM:
			r.awaitExit()
		default:
			<-r.exited
		}
		c.start(1)
	}
}

func (c *chaos) between(least, most time.Duration) time.Duration {
	return least + time.Duration(c.Int64N(int64(most-least)))
}

func (c *chaos) sleep(least, most time.Duration) { time.Sleep(c.between(least, most)) }

// endure waits for anything from a moment to more than a lease.
func (c *chaos) endure() { c.sleep(300*time.Millisecond, lease+time.Second) }

// announce counts and logs a fault.
func (c *chaos) announce(format string, args ...any) {
	c.t.Helper()
	c.struck++
	c.t.Logf("%s %s", time.Now().UTC().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}
