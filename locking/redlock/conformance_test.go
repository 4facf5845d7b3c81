package redlock_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/driver/drivertest"
	"github.com/solocron/solocron/locking/redlock"
)

func clients(nodes []*testserver.Redis) []redis.UniversalClient {
	all := make([]redis.UniversalClient, len(nodes))
	for i, node := range nodes {
		all[i] = node.Client()
	}
	return all
}

func TestConformanceOnThreeNodes(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		nodes := testserver.StartNodes(t, 3)
		return drivertest.Store{
			Connect: func() driver.Backend { return redlock.New(clients(nodes)...) },
			Empty: func() {
				for _, node := range nodes {
					node.Do("flushall")
				}
			},
			Snapshot: func() func() {
				var snapshots []testserver.Snapshot
				for _, node := range nodes {
					snapshots = append(snapshots, node.Snapshot())
				}
				return func() {
					for i, node := range nodes {
						node.RestartFrom(snapshots[i])
					}
				}
			},
		}
	}})
}

func TestConformanceWithTwoOfFiveNodesDown(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		nodes := testserver.StartNodes(t, 5)
		nodes[0].Kill()
		nodes[3].Freeze()
		return drivertest.Store{Connect: func() driver.Backend { return redlock.New(clients(nodes)...) }}
	}})
}
