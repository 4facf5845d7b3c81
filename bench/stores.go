package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
)

// A store is a fresh set of servers.
type store struct {
	kind  string // as store.type in the file
	addrs []string
}

// section returns the store's part of solocron's file.
func (s store) section() string {
	master := ""
	if s.kind == "sentinel" {
		master = ", master: " + testserver.MasterName
	}
	return fmt.Sprintf("store: {type: %s, url: ['%s']%s}\n", s.kind, strings.Join(s.addrs, "', '"), master)
}

func oneRedis(tb testing.TB) store { return store{"redis", []string{testserver.StartRedis(tb).Addr}} }

// distantRedis adds 5 ms to each round trip.
func distantRedis(tb testing.TB) store {
	proxy := testserver.StartProxy(tb, testserver.StartRedis(tb).Addr)
	proxy.DelayRequests(2 * time.Millisecond)
	proxy.DelayReplies(3 * time.Millisecond)
	return store{"redis", []string{proxy.Addr}}
}

func sentinel(tb testing.TB) store {
	return store{"sentinel", testserver.Addrs(testserver.StartSentinelGroup(tb, 1).Sentinels)}
}

func redisCluster(tb testing.TB) store {
	return store{"cluster", testserver.Addrs(testserver.StartCluster(tb, 1).Nodes)}
}

func fiveNodes(tb testing.TB) store {
	return store{"redlock", testserver.Addrs(testserver.StartNodes(tb, 5))}
}

func etcdCluster(tb testing.TB) store {
	return store{"etcd", testserver.StartEtcd(tb, testserver.EtcdConfig{Members: 3}).URLs()}
}
