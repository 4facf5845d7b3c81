//go:build unix

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
	"github.com/solocron/solocron/locking/redislua"
	"github.com/solocron/solocron/locking/redlock"
)

// A store is how the replicas reach their servers, and how the test does.
type store struct {
	// keys are those of the file's store section, on one line.
	keys    string
	backend driver.Backend
}

// with adds keys to the section.
func (s store) with(keys string) store { return store{s.keys + ", " + keys, s.backend} }

func urls(addrs ...string) string { return fmt.Sprintf(`url: ["%s"]`, strings.Join(addrs, `", "`)) }

func onRedis(server *testserver.Redis) store {
	return store{urls(server.URL()), redislua.New(server.Client())}
}

func onSentinel(group *testserver.SentinelGroup) store {
	return store{sentinelKeys(testserver.Addrs(group.Sentinels)), redislua.New(group.Client())}
}

func sentinelKeys(sentinels []string) string {
	return "type: sentinel, master: " + testserver.MasterName + ", " + urls(sentinels...)
}

func onCluster(servers *testserver.Cluster) store {
	return store{"type: cluster, " + urls(testserver.Addrs(servers.Nodes)...), redislua.New(servers.Client())}
}

func onRedLock(nodes []*testserver.Redis) store {
	var clients []redis.UniversalClient
	for _, node := range nodes {
		clients = append(clients, node.Client())
	}
	return store{"type: redlock, " + urls(testserver.Addrs(nodes)...), redlock.New(clients...)}
}

func onEtcd(t testing.TB, servers *testserver.Etcd) store {
	return store{"type: etcd, " + urls(servers.URLs()...), etcd.New(etcdClient(t, servers))}
}

func etcdClient(t testing.TB, servers *testserver.Etcd) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: servers.URLs(), Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}
