//go:build unix

package acceptance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func onOneRedis(t testing.TB, jobs ...string) *cluster {
	t.Helper()
	return newCluster(t, onRedis(testserver.StartRedis(t)), jobs...)
}

func TestReplicasJoinAndLeaveAndShareEveryFiring(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, ticks(60))
	c.start(2)
	for _, leaver := range []int{0, 1, 2} {
		newcomer := c.start(1)[0]
		c.awaitCall(newcomer.id+" to take a share", func(seen call) bool { return seen.Replica == newcomer.id })
		c.runFor(2 * time.Second)
		c.replicas[leaver].stop()
	}
	c.runFor(2 * time.Second)
	c.finish()
	c.wantEveryTickRan()
	for _, r := range c.replicas {
		share := map[string]bool{}
		for _, seen := range c.callsWhere(func(seen call) bool { return seen.Replica == r.id }) {
			share[seen.Job] = true
		}
		if len(share) < 4 { // a third is expected, and this is five standard deviations below
			t.Errorf("%s ran only %d of the 60 jobs", r.id, len(share))
		}
	}
}

func TestTheSameCommandStartedTwiceRunsEachFiringOnce(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, ticks(5))
	file := c.writeFile("shared", c.store)
	host, err := os.Hostname()
	must(t, err)
	for _, name := range []string{"first", "second"} {
		r := startReplica(t, c.dir, name, "--config", file)
		r.id = fmt.Sprint(host, "-", r.cmd.Process.Pid)
		c.replicas = append(c.replicas, r)
	}
	for _, r := range c.replicas {
		r.awaitLog(`"replicas":2`)
	}
	c.runFor(4 * time.Second)
	c.finish()
	c.wantEveryTickRan()
}

func TestRandomDelaysRepeatAndDropNothing(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	c := newCluster(t, onRedis(server), ticks(200))
	var links []*testserver.Proxy
	for i := range 5 {
		links = append(links, testserver.StartProxy(t, server.Addr))
		c.launch(store{keys: urls(links[i].Addr)})
	}
	for _, r := range c.replicas {
		r.awaitJoined()
	}
	c.outage("") // to the end
	for until := time.Now().Add(10 * time.Second); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
		link := links[rand.IntN(len(links))]
		link.Heal()
		link.DelayRequests(rand.N(100 * time.Millisecond))
		link.DelayReplies(rand.N(100 * time.Millisecond))
	}
	c.runFor(time.Second)
	c.finish()
	c.wantEveryTickRan()
}

func TestARunThreeLeasesLongKeepsItsLockThroughADrainAndThenFreesIt(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, gated("long"), ticks(1))
	c.start(3)
	long := c.holdLong()
	holder := c.replicaOf(long)
	c.runFor(lease + time.Second)
	holder.signal(syscall.SIGTERM)
	holder.awaitLog("draining")
	c.runFor(2*lease + time.Second)

	held := c.entry("long")
	c.openGate()
	holder.awaitExit()
	if after := c.entry("long"); held.Holder == "" || after.Holder == held.Holder {
		t.Errorf("the holder was %q during the run, and %q after it", held.Holder, after.Holder)
	}
	c.awaitNext(long)
	c.finish()
	c.wantOutcome(long, state.Succeeded)
	if skipped := c.count("long", state.Skipped); skipped < 12 {
		t.Errorf("%d firings are recorded as skipped", skipped)
	}
}

func TestAfterKill9TheRunIsLostAndAnotherReplicaGoesOnWithAHigherToken(t *testing.T) {
	t.Parallel()
	for onLost, wantAttempt := range map[string]int{"abandon": 1, "rerun": 2} {
		t.Run(onLost, func(t *testing.T) {
			t.Parallel()
			c := onOneRedis(t, gated("long", "on_lost: "+onLost))
			c.start(3)
			lost := c.holdLong()
			holder := c.replicaOf(lost)
			holder.kill()
			next := c.awaitNext(lost)
			c.wantWithin("the takeover", next.Start.Sub(holder.diedAt), lease+time.Second)
			if next.Token <= lost.Token || next.Attempt != wantAttempt || (next.RunID == lost.RunID) != (onLost == "rerun") {
				t.Errorf("%+v is followed by %+v", lost, next)
			}
			c.finish()
			c.wantOutcome(lost, state.Lost)
		})
	}
}

func TestAReplicaFrozenAcrossAFiringRunsItLateOnceUnderItsOwnTime(t *testing.T) {
	t.Parallel()
	const interval = 8 * time.Second
	c := onOneRedis(t, job("seldom", `schedule: "@every 8s"`))
	only := c.start(1)[0]
	first := c.awaitCall("a first run", func(seen call) bool { return !seen.active() })
	await(t, "its outcome", func() bool { return c.count("seldom", state.Succeeded) > 0 })
	only.freeze()
	due := time.Now().Truncate(interval).Add(interval) // the zero time and 1970 are whole intervals apart
	time.Sleep(time.Until(due.Add(time.Second)))
	only.thaw()
	late := c.awaitNext(first)
	c.finish()
	if !late.ScheduledAt.Equal(due) || late.Start.Sub(due) < time.Second {
		t.Errorf("the firing of %v ran as %+v", due, late)
	}
}

func TestAnIntervalLongerThanAnyReplicaLivesFiresOncePerInterval(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, job("seldom", `schedule: "@every 4s"`, patient), ticks(1))
	await(t, "three firings", func() bool {
		brief := c.start(1)[0]
		c.runFor(time.Second)
		brief.stop()
		return len(c.callsOf("seldom")) >= 3
	})
	c.finish()
	calls := c.callsOf("seldom")
	for i, seen := range calls[1:] {
		if gap := seen.ScheduledAt.Sub(calls[i].ScheduledAt); gap != 4*time.Second {
			t.Errorf("%s comes %v after %s", seen.RunID, gap, calls[i].RunID)
		}
	}
}

func TestAJobThatOnlySomeReplicasHaveRunsOnThoseUndisturbed(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, ticks(6))
	c.start(2)
	c.runFor(time.Second)
	c.jobs = ticks(3)
	others := c.start(2) // they load last, which must not remove the jobs that they lack
	c.runFor(3 * time.Second)
	others[0].stop()
	c.runFor(2 * time.Second)
	c.finish()
	c.wantEveryTickRan()
	for _, name := range []string{"tick-3", "tick-4", "tick-5"} {
		for _, seen := range c.callsOf(name) {
			if seen.Replica != "r1" && seen.Replica != "r2" {
				t.Errorf("%s ran on %s", seen.RunID, seen.Replica)
			}
		}
	}
}

func TestAFrozenHolderThatWakesLeavesItsSuccessorsLockAlone(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, gated("long"), ticks(1))
	c.start(3)
	stale := c.holdLong()
	frozen := c.replicaOf(stale)
	frozen.freeze()
	successor := c.awaitNext(stale)
	before := c.entry("long")
	frozen.thaw()
	c.wantLockLost(c.awaitEnd(stale))
	frozen.awaitLog("the lock had passed to another replica")
	c.runFor(3 * time.Second)

	calls := c.callsOf("long")
	if last, after := calls[len(calls)-1], c.entry("long"); last != successor || after.Holder != before.Holder || after.Version.Token != successor.Token {
		t.Errorf("the latest call is %+v, under %+v; want %+v", last, after, successor)
	}
	c.finish()
	c.wantOutcome(stale, state.Lost)
	c.wantOutcome(successor, state.Succeeded)
}

func TestAHolderThatIsCutOffStopsBeforeItsSuccessorStarts(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	link := testserver.StartProxy(t, server.Addr)
	c := newCluster(t, onRedis(server), gated("long", "lease: 10s"))
	c.launch(store{keys: urls(link.Addr)})
	cutOff := c.holdLong()
	c.start(1)
	ended := c.outage(cutOff.Replica)
	link.Blackhole()
	successor := c.awaitNext(cutOff)
	cutOff = c.awaitEnd(cutOff)
	if c.wantLockLost(cutOff); !cutOff.End.Before(successor.Start) {
		t.Errorf("%+v was still running when %+v began", cutOff, successor)
	}
	link.Heal()
	ended()
	c.finish()
	c.wantOutcome(cutOff, state.Lost)
}
