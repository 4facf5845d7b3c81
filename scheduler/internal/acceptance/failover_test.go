//go:build unix

package acceptance

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// outlasting is a job whose lease is longer than any failover.
var outlasting = gated("long", "lease: 1m")

// underWay returns three replicas that are firing, and a run that is in progress.
func underWay(t *testing.T, store store) (*cluster, call) {
	t.Helper()
	c := newCluster(t, store, ticks(6), outlasting)
	c.start(3)
	long := c.holdLong()
	c.runFor(2 * time.Second)
	return c, long
}

// finishWith also checks that a run went on through the faults.
func (c *cluster) finishWith(long call) {
	c.t.Helper()
	c.finish()
	c.wantOutcome(long, state.Succeeded)
}

func TestSentinelsMasterIsKilledInMidRun(t *testing.T) {
	t.Parallel()
	group := testserver.StartSentinelGroup(t, 2)
	c, long := underWay(t, onSentinel(group))
	old := group.Master()
	killed := c.failover(old.Kill, func() { group.AwaitFailover(old) })
	c.awaitRecovery("the master was killed", killed)
	c.finishWith(long)
}

func TestSentinelsMasterIsCutOffWithOneOfOurReplicas(t *testing.T) {
	t.Parallel()
	group := testserver.StartSentinelGroup(t, 1)
	var links []*testserver.Proxy
	var addrs []string
	for i, sentinel := range group.Sentinels {
		links = append(links, testserver.StartProxy(t, sentinel.Addr))
		addrs = append(addrs, links[i].Addr)
	}
	c := newCluster(t, onSentinel(group), ticks(30))
	stranded := c.launch(store{keys: sentinelKeys(addrs)})
	c.start(2)
	c.awaitCall("a run on "+stranded.id, func(seen call) bool { return seen.Replica == stranded.id })

	old := group.Master()
	ended := c.outage(stranded.id)
	for _, link := range links {
		link.Blackhole()
	}
	cut := c.failover(old.Isolate, func() { group.AwaitFailover(old) })
	c.awaitRecovery("the master was cut off", cut)
	c.runFor(lease + time.Second) // by now it would count the others as dead

	old.Rejoin()
	for _, link := range links {
		link.Heal()
	}
	healed := time.Now()
	c.awaitCall(stranded.id+" to come back", func(seen call) bool { return seen.Replica == stranded.id && seen.Start.After(healed) })
	ended()
	c.finish()
}

func TestAClaimThatWasNeverReplicatedIsNotRepeatedAfterAPromotion(t *testing.T) {
	t.Parallel()
	master := testserver.StartRedis(t)
	standby := master.StartReplica()
	c := newCluster(t, onRedis(master), gated("long", "misfire: run_all"))
	c.start(1)
	c.awaitCall("a first run", func(seen call) bool { return !seen.active() })
	var unreplicated call
	c.failover(master.Isolate, func() {
		unreplicated = c.holdLong()
		c.outage(unreplicated.Replica) // to the end
		master.Kill()
		c.wantLockLost(c.awaitEnd(unreplicated))
		standby.Promote()
	})
	c.store = onRedis(standby)
	c.start(1)
	if next := c.awaitNext(unreplicated); next.Token <= unreplicated.Token || !next.ScheduledAt.After(unreplicated.ScheduledAt) {
		t.Errorf("%+v is followed by %+v", unreplicated, next)
	}
	c.finish()
}

func TestWithWaitReplicasAMasterThatIsCutOffStartsNothing(t *testing.T) {
	t.Parallel()
	master := testserver.StartRedis(t)
	master.StartReplica()
	c := newCluster(t, onRedis(master).with("wait_replicas: 1"), ticks(5))
	only := c.start(1)[0]
	c.runFor(2 * time.Second)
	ended := c.outage("")
	master.Isolate()
	cut := time.Now()
	only.awaitLog("replicas that wait_replicas asks for")
	time.Sleep(3 * time.Second)
	if started := c.callsWhere(func(seen call) bool { return seen.ScheduledAt.After(cut) }); len(started) > 0 {
		t.Errorf("with no replica to acknowledge it, this ran: %+v", started[0])
	}
	master.Rejoin()
	c.awaitRecovery("the Redis replica came back", ended())
	c.finish()
}

// jobsSlot returns the slot of a hash that has jobs in it.
func jobsSlot(t *testing.T, servers *testserver.Cluster) int {
	t.Helper()
	for _, node := range servers.Nodes[:3] {
		keys, err := node.Admin.Keys(t.Context(), "*:entries:default/jobs").Result()
		if must(t, err); len(keys) > 0 {
			return servers.Slot(keys[0])
		}
	}
	t.Fatal("no master has any job")
	return 0
}

func TestAClusterMasterFails(t *testing.T) {
	t.Parallel()
	servers := testserver.StartCluster(t, 1)
	c, long := underWay(t, onCluster(servers))
	slot := jobsSlot(t, servers)
	killed := c.failover(servers.Master(slot).Kill, func() { servers.Master(slot) })
	c.awaitRecovery("a master was killed", killed)
	c.finishWith(long)
}

func TestAClusterSlotMovesAndScriptsAreFlushed(t *testing.T) {
	t.Parallel()
	servers := testserver.StartCluster(t, 0)
	c, long := underWay(t, onCluster(servers))
	slot := jobsSlot(t, servers)
	from := slices.Index(servers.Nodes, servers.Master(slot))
	ended := c.outage("")
	finishMove := servers.BeginMove(slot, servers.Nodes[(from+1)%3])
	time.Sleep(1500 * time.Millisecond) // a firing meets the slot on its way
	finishMove()
	c.awaitRecovery("a slot moved", ended())
	for _, node := range servers.Nodes {
		node.Do("SCRIPT", "FLUSH")
	}
	c.awaitRecovery("the scripts were flushed", time.Now())
	c.finishWith(long)
}

func TestTwoOfFiveRedLockNodesFail(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testserver.Redis){"die": (*testserver.Redis).Kill, "hang": (*testserver.Redis).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := testserver.StartNodes(t, 5)
			c, long := underWay(t, onRedLock(nodes))
			fail(nodes[0])
			fail(nodes[3])
			c.awaitRecovery("two nodes failed", time.Now())
			c.runFor(lease)
			c.finishWith(long)
		})
	}
}

func TestRedisIsEmptied(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	c, long := underWay(t, onRedis(server))
	c.awaitRecovery("FLUSHALL", c.flush(server))
	c.awaitRecovery("an empty restart", c.restartEmpty(server))
	c.finishWith(long)
}

func TestRedisReturnsFromAnOldSnapshotToLiveReplicas(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	c := newCluster(t, onRedis(server), ticks(6), outlasting)
	c.start(3)
	c.runFor(2 * time.Second)
	restore := c.snapshot(server)
	long := c.holdLong()
	c.runFor(3 * time.Second)
	c.awaitRecovery("an old snapshot", restore())
	c.finishWith(long)
}

func TestRedisReturnsFromAnOldSnapshotToNewReplicas(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "drained": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testserver.StartRedis(t)
			c := newCluster(t, onRedis(server), ticks(6))
			old := c.start(3)
			c.runFor(2 * time.Second)
			restore := c.snapshot(server)
			c.runFor(4 * time.Second)
			for _, r := range old {
				r.signal(end)
			}
			await(t, "the old replicas to end", func() bool { return len(c.living()) == 0 })
			restored := restore()
			for range 3 {
				c.launch(c.store)
			}
			c.awaitRecovery("an old snapshot", restored)
			c.finish()
			if lost := c.count("tick-0", state.Lost); lost < 3 {
				t.Errorf("%d of the firings since the snapshot are recorded as lost", lost)
			}
		})
	}
}

func TestEtcdsLeaderIsKilled(t *testing.T) {
	t.Parallel()
	servers := startEtcd(t, 3)
	c, long := underWay(t, onEtcd(t, servers))
	leader, ended := servers.Leader(), c.outage("")
	leader.Kill()
	killed := time.Now()
	servers.AwaitQuorum()
	ended()
	c.awaitRecovery("the leader was killed", killed)
	c.finishWith(long)
}

func TestEtcdLosesItsQuorumAndRegainsIt(t *testing.T) {
	t.Parallel()
	servers := startEtcd(t, 3)
	c, long := underWay(t, onEtcd(t, servers))
	followers, ended := servers.Followers(), c.outage("")
	for _, member := range followers {
		member.Kill()
	}
	lostAt := time.Now()
	for _, r := range c.replicas {
		r.awaitLog("the store cannot be used")
	}
	time.Sleep(time.Until(lostAt.Add(lease + time.Second)))
	if started := c.callsWhere(func(seen call) bool { return seen.ScheduledAt.After(lostAt) }); len(started) > 0 {
		t.Errorf("with no quorum, this ran: %+v", started[0])
	}
	for _, member := range followers {
		member.Restart()
	}
	servers.AwaitQuorum()
	c.awaitRecovery("the quorum was regained", ended())
	c.finishWith(long)
}
