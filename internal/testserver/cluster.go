package testserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

const slots = 16384

// A Cluster is a Redis Cluster of three masters, which fails over after about
// two seconds of silence.
type Cluster struct {
	// Nodes begins with the three first masters. Node i+3 replicates node i%3.
	Nodes []*Redis
	ids   map[*Redis]string
	tb    testing.TB
}

// StartCluster starts a Cluster with so many replicas for each master, and
// waits until it serves every slot.
func StartCluster(tb testing.TB, replicas int, options ...Option) *Cluster {
	tb.Helper()
	const masters = 3
	c := &Cluster{ids: map[*Redis]string{}, tb: tb}
	var buses []string
	for i := range masters * (1 + replicas) {
		buses = append(buses, portOf(FreeAddr(tb)))
		node := StartRedis(tb, append([]Option{Config(
			"cluster-enabled yes", "cluster-port "+buses[i], "cluster-node-timeout 2000", "cluster-replica-validity-factor 0",
			"cluster-allow-replica-migration no", "repl-ping-replica-period 1",
		)}, options...)...)
		id, err := node.Admin.Do(context.Background(), "CLUSTER", "MYID").Text()
		must(tb, err)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < masters {
			node.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/masters, (i+1)*slots/masters-1)
		}
		for j, other := range c.Nodes {
			node.Do("CLUSTER", "MEET", host, portOf(other.Addr), buses[j])
		}
		c.Nodes, c.ids[node] = append(c.Nodes, node), id
	}
	for i, replica := range c.Nodes[masters:] {
		replica.awaitReply("OK", "CLUSTER", "REPLICATE", c.ids[c.Nodes[i%masters]])
	}
	for _, replica := range c.Nodes[masters:] {
		replica.awaitReply("master_link_status:up", "INFO", "replication")
	}
	for _, node := range c.Nodes {
		node.awaitReply("cluster_state:ok", "CLUSTER", "INFO")
		for i, replica := range c.Nodes[masters:] {
			node.awaitReply(c.ids[replica], "CLUSTER", "REPLICAS", c.ids[c.Nodes[i%masters]])
		}
	}
	for _, master := range c.Nodes[:masters] {
		master.awaitReplicas()
	}
	return c
}

// Options returns what a client needs to connect.
func (c *Cluster) Options() *redis.ClusterOptions {
	first := c.Nodes[0]
	return &redis.ClusterOptions{Addrs: Addrs(c.Nodes), Username: first.username, Password: first.password, TLSConfig: first.tls()}
}

// Client returns a new client, which is closed with the test.
func (c *Cluster) Client() *redis.ClusterClient {
	client := redis.NewClusterClient(c.Options())
	c.tb.Cleanup(func() { client.Close() })
	return client
}

func (c *Cluster) live() []*Redis {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(r *Redis) bool { return r.running == nil })
}

// Slot returns the slot of a key.
func (c *Cluster) Slot(key string) int {
	c.tb.Helper()
	slot, err := c.live()[0].Admin.ClusterKeySlot(context.Background(), key).Result()
	must(c.tb, err)
	return int(slot)
}

// Master returns the node that serves a slot. If that was killed, it waits for its successor.
func (c *Cluster) Master(slot int) *Redis {
	c.tb.Helper()
	var master *Redis
	Await(c.tb, fmt.Sprint("a master of slot ", slot), func() error {
		live := c.live()
		ranges, err := live[0].Admin.ClusterSlots(context.Background()).Result() //nolint:staticcheck // it is what clients route by
		for _, served := range ranges {
			i := slices.Index(Addrs(live), served.Nodes[0].Addr)
			if served.Start <= slot && slot <= served.End && i >= 0 {
				master = live[i]
				return nil
			}
		}
		return errors.Join(errors.New("no live node serves it"), err)
	})
	return master
}

// MoveSlot moves a slot and its keys to another master, as resharding does.
func (c *Cluster) MoveSlot(slot int, to *Redis) {
	c.tb.Helper()
	c.BeginMove(slot, to)()
}

// BeginMove moves a slot's keys, and leaves the slot migrating until finish is called.
func (c *Cluster) BeginMove(slot int, to *Redis) (finish func()) {
	c.tb.Helper()
	from := c.Master(slot)
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", c.ids[from])
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", c.ids[to])
	for {
		keys, err := from.Admin.ClusterGetKeysInSlot(context.Background(), slot, 1000).Result()
		must(c.tb, err)
		if len(keys) == 0 {
			break
		}
		migrate := []any{"MIGRATE", host, portOf(to.Addr), "", 0, patience.Milliseconds(), "AUTH2", adminUser, ownPassword, "KEYS"}
		for _, key := range keys {
			migrate = append(migrate, key)
		}
		from.Do(migrate...)
	}
	return func() {
		c.tb.Helper()
		to.Do("CLUSTER", "SETSLOT", slot, "NODE", c.ids[to])
		from.Do("CLUSTER", "SETSLOT", slot, "NODE", c.ids[to])
		Await(c.tb, "the move to be known", func() error {
			if master := c.Master(slot); master != to {
				return fmt.Errorf("%s still has the slot", master.Addr)
			}
			return nil
		})
	}
}
