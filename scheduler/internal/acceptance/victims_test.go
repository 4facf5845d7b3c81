//go:build unix

package acceptance

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
	"github.com/solocron/solocron/scheduler/internal/promises"
)

// An ailment is a state that a Redis is put in, and taken out of.
type ailment struct {
	name       string
	begin, end func(*testserver.Redis)
}

func setting(name, key, bad string) ailment {
	return ailment{
		name,
		func(r *testserver.Redis) { r.Do("CONFIG", "SET", key, bad) },
		func(r *testserver.Redis) { r.Do("CONFIG", "SET", key, "0") },
	}
}

func dropConnections(r *testserver.Redis) { r.Do("CLIENT", "KILL", "USER", "default") }

var (
	frozen      = ailment{"frozen", (*testserver.Redis).Freeze, (*testserver.Redis).Thaw}
	outOfMemory = setting("out of memory", "maxmemory", "1")
	readOnly    = setting("refusing writes", "min-replicas-to-write", "9")
	dropping    = ailment{"dropping connections", dropConnections, dropConnections}
)

func (a ailment) afflict(c *chaos, servers ...*testserver.Redis) {
	for _, server := range servers {
		a.begin(server)
	}
	c.endure()
	for _, server := range servers {
		a.end(server)
	}
}

// outageOf is the fault of servers that the store cannot do without.
func (a ailment) outageOf(what string, pick func(*chaos) []*testserver.Redis) fault {
	return fault{what + " " + a.name, func(c *chaos) {
		servers := pick(c)
		defer c.outage("")()
		a.afflict(c, servers...)
	}}
}

func redisSize(t *testing.T, servers ...*testserver.Redis) func() int64 {
	const script = `local sum = 0
		for _, key in ipairs(redis.call('KEYS', '*')) do
			if not key:find(':log%d:') then sum = sum + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) end
		end
		return sum`
	return func() (sum int64) {
		for _, server := range servers {
			size, err := server.Admin.Eval(t.Context(), "#!lua flags=no-writes,allow-cross-slot-keys\n"+script, nil).Int64()
			must(t, err)
			sum += size
		}
		return sum
	}
}

func redisVictim(t *testing.T) victim {
	server := testserver.StartRedis(t)
	it := func(*chaos) []*testserver.Redis { return []*testserver.Redis{server} }
	host, port, err := net.SplitHostPort(testserver.FreeAddr(t))
	must(t, err)
	return victim{onRedis(server), []fault{
		frozen.outageOf("Redis is", it), outOfMemory.outageOf("Redis is", it), dropping.outageOf("Redis is", it),
		{"Redis is a read-only replica for a while", func(c *chaos) {
			c.failover(func() { server.Do("REPLICAOF", host, port) }, func() { c.endure(); server.Promote() })
		}},
		{"Redis restarts empty", func(c *chaos) { c.restartEmpty(server) }},
		{"Redis is flushed", func(c *chaos) { c.flush(server) }},
		{"Redis restarts from an old snapshot", func(c *chaos) {
			restore := c.snapshot(server)
			c.endure()
			restore()
		}},
	}, redisSize(t, server)}
}

// A pair is a master and its replica, in either order.
type pair [2]*testserver.Redis

func replication(t testing.TB, server *testserver.Redis) string {
	return server.Admin.Info(t.Context(), "replication").Val()
}

// settle waits until one of the pair follows the other.
func (p pair) settle(t testing.TB) (master, standby *testserver.Redis) {
	t.Helper()
	master, standby = p[0], p[1]
	await(t, "a master with its replica in step", func() bool {
		master, standby = standby, master
		return strings.Contains(replication(t, master), "state=online") && strings.Contains(replication(t, standby), "master_link_status:up")
	})
	return master, standby
}

// replicatedFaults are those of masters that are replaced when they fall silent.
func replicatedFaults(pairs ...pair) []fault {
	one := func(c *chaos) []*testserver.Redis {
		master, _ := pairs[c.IntN(len(pairs))].settle(c.t)
		return []*testserver.Redis{master}
	}
	replaced := func(a ailment) fault {
		return fault{"a master is " + a.name + " until it is replaced", func(c *chaos) {
			p := pairs[c.IntN(len(pairs))]
			master, standby := p.settle(c.t)
			c.failover(func() { a.begin(master) }, func() {
				await(c.t, "a promotion", func() bool { return strings.Contains(replication(c.t, standby), "role:master") })
				c.sleep(time.Second, 2*time.Second)
				a.end(master)
			})
			p.settle(c.t)
		}}
	}
	return []fault{
		outOfMemory.outageOf("a master is", one), readOnly.outageOf("a master is", one), dropping.outageOf("a master is", one),
		replaced(frozen), replaced(ailment{"dead", (*testserver.Redis).Kill, (*testserver.Redis).Restart}),
	}
}

func sentinelVictim(t *testing.T) victim {
	group := testserver.StartSentinelGroup(t, 1)
	faults := append(replicatedFaults(pair(group.Servers)), frozen.outageOf("a Sentinel is", func(c *chaos) []*testserver.Redis {
		return []*testserver.Redis{group.Sentinels[c.IntN(len(group.Sentinels))]}
	}))
	return victim{onSentinel(group), faults, redisSize(t, group.Servers...)}
}

func clusterVictim(t *testing.T) victim {
	servers := testserver.StartCluster(t, 1)
	nodes := servers.Nodes
	pairs := []pair{{nodes[0], nodes[3]}, {nodes[1], nodes[4]}, {nodes[2], nodes[5]}}
	return victim{onCluster(servers), replicatedFaults(pairs...), func() (sum int64) {
		for _, p := range pairs {
			master, _ := p.settle(t)
			sum += redisSize(t, master)()
		}
		return sum
	}}
}

func redLockVictim(t *testing.T) victim {
	nodes := testserver.StartNodes(t, 5, testserver.Config("appendonly yes", "appendfsync no"))
	store := onRedLock(nodes)
	majority := func(a ailment) fault {
		return fault{"three nodes are " + a.name, func(c *chaos) {
			defer c.outage("")()
			a.afflict(c, nodes[2:]...)
		}}
	}
	// The first node may be sitting out, so it is in every minority.
	minority := func(a ailment) fault {
		return fault{"two nodes are " + a.name, func(c *chaos) { a.afflict(c, nodes[0], nodes[1+c.IntN(4)]) }}
	}
	restart := fault{"a node restarts", func(c *chaos) {
		await(t, "every node to count", func() bool {
			findings, _ := store.backend.(driver.Checker).Check(t.Context())
			return slices.ContainsFunc(findings, func(f driver.Finding) bool { return strings.HasPrefix(f.Detail, "5 of 5") })
		})
		next := c.IntN(len(nodes))
		nodes[0], nodes[next] = nodes[next], nodes[0]
		nodes[0].Kill()
		c.endure()
		nodes[0].Restart()
		// Every third restart is taken for a loss of data.
		c.faults = append(c.faults, promises.Fault{Kind: promises.DataLoss, From: time.Now(), Until: time.Now()})
	}}
	return victim{store, []fault{
		minority(frozen), minority(outOfMemory), minority(readOnly), restart,
		majority(frozen), majority(outOfMemory), majority(dropping),
	}, redisSize(t, nodes...)}
}

func etcdVictim(t *testing.T) victim {
	servers := startEtcd(t, 3)
	client := etcdClient(t, servers)
	leader := func() []*testserver.EtcdNode { return []*testserver.EtcdNode{servers.Leader()} }
	all := func() []*testserver.EtcdNode { return servers.Nodes }
	outage := func(name string, pick func() []*testserver.EtcdNode, begin, end func(*testserver.EtcdNode)) fault {
		return fault{name, func(c *chaos) {
			members := pick()
			defer c.outage("")()
			for _, member := range members {
				begin(member)
			}
			c.endure()
			for _, member := range members {
				end(member)
			}
			servers.AwaitQuorum()
		}}
	}
	kill, restart := (*testserver.EtcdNode).Kill, (*testserver.EtcdNode).Restart
	freeze, thaw := (*testserver.EtcdNode).Freeze, (*testserver.EtcdNode).Thaw
	return victim{onEtcd(t, servers), []fault{
		outage("the leader is killed", leader, kill, restart),
		outage("the leader is frozen", leader, freeze, thaw),
		outage("both followers are frozen", servers.Followers, freeze, thaw),
		outage("every member is killed", all, kill, restart),
		{"etcd is out of space", func(c *chaos) {
			defer c.outage("")()
			setAlarm(t, client, etcdserverpb.AlarmRequest_ACTIVATE)
			c.endure()
			setAlarm(t, client, etcdserverpb.AlarmRequest_DEACTIVATE)
		}},
	}, func() int64 { return etcdSize(t, client) }}
}

func setAlarm(t *testing.T, client *clientv3.Client, action etcdserverpb.AlarmRequest_AlarmAction) {
	testserver.Await(t, "the alarm to change", func() error {
		_, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Alarm(t.Context(),
			&etcdserverpb.AlarmRequest{Action: action, MemberID: 1, Alarm: etcdserverpb.AlarmType_NOSPACE})
		return err
	})
}

func etcdSize(t *testing.T, client *clientv3.Client) (sum int64) {
	testserver.Await(t, "etcd's keys", func() error {
		everything, err := client.Get(t.Context(), "", clientv3.WithPrefix())
		if err != nil {
			return err
		}
		for _, kv := range everything.Kvs {
			if !strings.HasPrefix(string(kv.Key), etcd.DefaultPrefix+"log/") {
				sum += int64(len(kv.Key) + len(kv.Value))
			}
		}
		return nil
	})
	return sum
}
