package redislua_test

import (
	"testing"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/driver/drivertest"
	"github.com/solocron/solocron/locking/redislua"
)

// rules and clusterRules are the ACL rules that docs/stores.md gives.
const (
	rules = "~solocron:* &solocron:* +@connection +eval +evalsha +time +info +wait +get +set +setrange +del +persist " +
		"+hmget +hset +hdel +hscan +rpush +ltrim +lrange +publish +subscribe"
	clusterRules = rules + " +cluster|slots +cluster|myid +cluster|keyslot"
)

func TestConformanceOnOneServer(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		server := testserver.StartRedis(t)
		return drivertest.Store{
			Connect: func() driver.Backend { return redislua.New(server.Client()) },
			Empty:   func() { server.Do("flushall") },
			Snapshot: func() func() {
				snapshot := server.Snapshot()
				return func() { server.RestartFrom(snapshot) }
			},
		}
	}})
}

func TestConformanceUnderSentinel(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		group := testserver.StartSentinelGroup(t, 1)
		return drivertest.Store{Connect: func() driver.Backend { return redislua.New(group.Client(), sentinels(t, group)) }}
	}})
}

func TestConformanceOnACluster(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		cluster := testserver.StartCluster(t, 0, testserver.User("solocron", "secret", clusterRules))
		return drivertest.Store{
			Connect: func() driver.Backend { return redislua.New(cluster.Client()) },
			Empty: func() {
				for _, node := range cluster.Nodes {
					node.Do("flushall")
				}
			},
		}
	}})
}

func TestConformanceWithTLSAndTheLeastRights(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		server := testserver.StartRedis(t, testserver.TLS(testserver.NewCerts(t)), testserver.User("solocron", "secret", rules),
			testserver.Config(`rename-command CONFIG ""`))
		return drivertest.Store{Connect: func() driver.Backend { return redislua.New(server.Client()) }}
	}})
}
