//go:build unix

package acceptance

import (
	"context"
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
	// probe, if set, is a plain write to a store that a busy machine can stall for seconds.
	probe func(context.Context) error
}

// with adds keys to the section.
func (s store) with(keys string) store {
	s.keys += ", " + keys
	return s
}

func urls(addrs ...string) string { return fmt.Sprintf(`url: ["%s"]`, strings.Join(addrs, `", "`)) }

func onRedis(server *testserver.Redis) store {
	return store{keys: urls(server.URL()), backend: redislua.New(server.Client())}
}

func onSentinel(group *testserver.SentinelGroup) store {
	return store{keys: sentinelKeys(testserver.Addrs(group.Sentinels)), backend: redislua.New(group.Client())}
}

func sentinelKeys(sentinels []string) string {
	return "type: sentinel, master: " + testserver.MasterName + ", " + urls(sentinels...)
}

func onCluster(servers *testserver.Cluster) store {
	return store{keys: "type: cluster, " + urls(testserver.Addrs(servers.Nodes)...), backend: redislua.New(servers.Client())}
}

func onRedLock(nodes []*testserver.Redis) store {
	var clients []redis.UniversalClient
	for _, node := range nodes {
		clients = append(clients, node.Client())
	}
	return store{keys: "type: redlock, " + urls(testserver.Addrs(nodes)...), backend: redlock.New(clients...)}
}

func onEtcd(t testing.TB, servers *testserver.Etcd) store {
	client := etcdClient(t, servers)
	return store{"type: etcd, " + urls(servers.URLs()...), etcd.New(client), func(ctx context.Context) error {
		_, err := client.Put(ctx, "probe", "")
		return err
	}}
}

// startEtcd spares the disk, since kill -9 loses nothing that was written without fsync.
func startEtcd(t testing.TB, members int) *testserver.Etcd {
	return testserver.StartEtcd(t, testserver.EtcdConfig{
		Members: members, Flags: []string{"--unsafe-no-fsync", "--auto-compaction-mode=periodic", "--auto-compaction-retention=1m"},
	})
}

func etcdClient(t testing.TB, servers *testserver.Etcd) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: servers.URLs(), Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}
