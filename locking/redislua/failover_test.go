package redislua_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/probe"
	"github.com/solocron/solocron/locking/redislua"
)

func sentinels(t *testing.T, group *testserver.SentinelGroup) redislua.Option {
	var clients []*redis.SentinelClient
	for _, sentinel := range group.Sentinels {
		client := redis.NewSentinelClient(sentinel.Options())
		t.Cleanup(func() { _ = client.Close() })
		clients = append(clients, client)
	}
	return redislua.Sentinels(testserver.MasterName, clients...)
}

func wantUnknown(t *testing.T, result driver.Result, cause string) {
	t.Helper()
	if result.Answer != driver.Unknown || !strings.Contains(result.Err.Error(), cause) {
		t.Fatalf("got %+v, want unknown because of %q", result, cause)
	}
}

func TestAPromotedReplicaThatMissedWritesHeals(t *testing.T) {
	t.Parallel()
	master := testserver.StartRedis(t)
	replica := master.StartReplica()
	connect(t, master.Client(), redislua.WaitReplicas(1)).Is(driver.Applied, acquire("replicated", "a"))
	replica.Promote()
	version := connect(t, master.Client()).Is(driver.Applied, acquire("missed", "a")).Version

	p := connect(t, replica.Client())
	p.Is(driver.Reset, acquire("missed", "b"))
	p.Is(driver.Applied, probe.Op(driver.Renew, "replicated", "a"))
	if later := p.Becomes(driver.Applied, acquire("missed", "b")).Entry.Version; later.Compare(version) <= 0 {
		t.Errorf("the version went from %v to %v", version, later)
	}
}

func TestWaitReplicasJudgesEveryRepeat(t *testing.T) {
	t.Parallel()
	master := testserver.StartRedis(t)
	replica := master.StartReplica()
	p := connect(t, master.Client(), redislua.WaitReplicas(1))
	p.Is(driver.Applied, acquire("warm", "a"))
	replica.Freeze()
	for range 2 {
		wantUnknown(t, p.Once(acquire("k", "a")), "0 of the 1 replicas")
	}
	connect(t, master.Client()).Is(driver.Applied, acquire("lenient", "a"))
	connect(t, master.Client(), redislua.WaitReplicas(2)).Finds(driver.Failing, "replication")
	replica.Thaw()
	p.Is(driver.Applied, acquire("k", "a"))
}

func TestWaitReplicasIsRefusedWithoutWAIT(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, testserver.Config(`rename-command WAIT ""`))
	if result := connect(t, server.Client(), redislua.WaitReplicas(1)).Once(acquire("k", "a")); !errors.Is(result.Err, driver.ErrUnsafe) {
		t.Errorf("got %+v, want ErrUnsafe", result)
	}
	connect(t, server.Client()).Is(driver.Applied, acquire("other", "a"))
}

func TestAMasterCutOffFromItsSentinelsStartsAndProlongsNothing(t *testing.T) {
	t.Parallel()
	group := testserver.StartSentinelGroup(t, 1)
	old := group.Master()
	stuck, follower := connect(t, old.Client(), sentinels(t, group)), connect(t, group.Client(), sentinels(t, group))
	stuck.Is(driver.Applied, acquire("held", "a"))
	follower.Finds(driver.OK, "sentinels")
	epoch := follower.Epoch()

	old.Isolate()
	group.AwaitFailover(old)
	for _, op := range []driver.Op{acquire("k", "a"), acquire("k", "a"), probe.Op(driver.Renew, "held", "a")} {
		wantUnknown(t, stuck.Once(op), "Sentinels vouch")
	}
	follower.Becomes(driver.Applied, acquire("fresh", "b")) // on a master with no replica
	follower.Is(driver.Applied, acquire("k", "b"))
	if !follower.Epoch().After(epoch) {
		t.Error("the epoch is not later")
	}
}

func TestOnlyTheSentinelsCanVouchForAMasterThatLostItsReplica(t *testing.T) {
	t.Parallel()
	group := testserver.StartSentinelGroup(t, 1)
	bare := connect(t, group.Client())
	bare.Is(driver.Applied, acquire("before", "a"))
	bare.Finds(driver.Warning, "replication")
	group.Servers[1].Kill()
	wantUnknown(t, bare.Once(acquire("k", "a")), "redislua.Sentinels")
	connect(t, group.Client(), sentinels(t, group)).Is(driver.Applied, acquire("other", "b"))
}

// spread takes a lock in every shard of a Cluster, and returns the renewals.
func spread(p probe.Probe, holder string) (renewals []driver.Op) {
	for i := range 100 {
		p.Becomes(driver.Applied, acquire(fmt.Sprint(holder, i), holder))
		renewals = append(renewals, probe.Op(driver.Renew, fmt.Sprint(holder, i), holder))
	}
	return renewals
}

func TestAClusterKeepsItsLocksThroughASlotMoveAndAFailover(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t, 1)
	p := connect(t, cluster.Client(), redislua.WaitReplicas(1))
	renewals := spread(p, "a")
	var metas []string
	for _, master := range cluster.Nodes[:3] {
		if metas = master.Admin.Keys(t.Context(), "solocron:*:meta").Val(); len(metas) != 4 {
			t.Fatalf("%s has the shards %v, want four", master.Addr, metas)
		}
	}

	p = connect(t, cluster.Client())
	for _, fault := range []func(){
		func() {
			cluster.MoveSlot(cluster.Slot(metas[0]), cluster.Nodes[0])
			cluster.Nodes[1].Do("script", "flush")
		},
		cluster.Nodes[1].Kill,
	} {
		epoch := p.Epoch()
		fault()
		for _, renewal := range renewals {
			p.Is(driver.Applied, renewal)
		}
		if !p.Epoch().After(epoch) {
			t.Error("the epoch is not later")
		}
		stale := acquire("stale", "b")
		stale.Epoch = epoch
		p.Is(driver.Reset, stale)
	}
	spread(p, "b")
}

func TestAClusterMasterWithoutAMajorityStartsNothing(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t, 0)
	p := connect(t, cluster.Client())
	renewals := spread(p, "a")
	cluster.Nodes[0].Do("config", "set", "cluster-node-timeout", "60000") // it must not step down by itself
	name := ""
	for _, key := range cluster.Nodes[0].Admin.Keys(t.Context(), "solocron:*:entries:*").Val() {
		name = cluster.Nodes[0].Admin.HKeys(t.Context(), key).Val()[0]
	}
	cluster.Nodes[1].Freeze()
	cluster.Nodes[2].Freeze()
	wantUnknown(t, p.Becomes(driver.Unknown, acquire(name, "a")), "no replica acknowledged")
	cluster.Nodes[1].Thaw()
	cluster.Nodes[2].Thaw()
	p.Is(driver.Applied, renewals[0])
}
