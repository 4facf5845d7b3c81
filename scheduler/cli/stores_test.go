//go:build linux

package cli_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
)

// on names a file with a job that ticks, and a store with these keys.
func (s shell) on(format string, args ...any) shell {
	s.write("jobs.yaml", "store: {"+fmt.Sprintf(format, args...)+"}\n"+ticking("tick"))
	return s.with("SOLOCRON_CONFIG=jobs.yaml")
}

// works checks a replica and an operator against the file's store.
func (s shell) works() {
	s.Helper()
	replica := s.replica("a").logs(succeeded("tick"))
	s.run(0, "runs", "tick").prints(`succeeded`)
	s.run(0, "doctor")
	replica.signal(syscall.SIGTERM).exits(0)
}

func list(servers []*testserver.Redis) string {
	return "[" + strings.Join(testserver.Addrs(servers), ", ") + "]"
}

func tlsKey(certs *testserver.Certs) string {
	return fmt.Sprintf("tls: {ca: %q, cert: %q, key: %q}", certs.CAFile, certs.CertFile, certs.KeyFile)
}

func TestRedisWithAUserAndClientCertificates(t *testing.T) {
	s, certs := newShell(t), testserver.NewCerts(t)
	server := testserver.StartRedis(t, testserver.TLS(certs), testserver.Config("tls-auth-clients yes"), testserver.User("cron", "hunter22", "~* &* +@all"))
	s.on("url: %s, username: cron, password: hunter22, %s", server.Addr, tlsKey(certs)).works()
	s.on("url: %q, %s", server.URL(), tlsKey(certs)).run(0, "list").prints(`tick`)
	s.on("url: %q", server.URL()).run(1, "list").logs(`certificate`).lacks("hunter22")
	for _, command := range []string{"validate", "run"} {
		s.on("url: %q", server.URL()+"?colour=red").run(1, command).logs(`store.url: .*colour`).lacks("hunter22")
	}
}

func TestSentinel(t *testing.T) {
	s := newShell(t)
	group := testserver.StartSentinelGroup(t, 1, testserver.Password("hunter22"))
	s.on("type: sentinel, url: %s, master: %s, password: hunter22, wait_replicas: 1", list(group.Sentinels), testserver.MasterName).works()
}

func TestASentinelThatHangsIsLeftForAnother(t *testing.T) {
	s := newShell(t)
	group := testserver.StartSentinelGroup(t, 1)
	proxy := testserver.StartProxy(t, group.Sentinels[0].Addr) // the only one that it knows at first, so the one that it chooses
	replica := s.on("type: sentinel, url: [%s], master: %s", proxy.Addr, testserver.MasterName).replica("a")
	proxy.Blackhole()
	group.Master().Do("client", "kill", "type", "normal")
	s.write("jobs.yaml", fmt.Sprintf("store: {type: sentinel, url: [%s], master: %s}\n%s", proxy.Addr, testserver.MasterName, ticking("after")))
	replica.logs(succeeded("after"))
}

func TestCluster(t *testing.T) {
	s := newShell(t)
	s.on("type: cluster, url: %s", list(testserver.StartCluster(t, 0).Nodes)).works()
}

func TestRedlock(t *testing.T) {
	s := newShell(t)
	s.on("type: redlock, url: %s", list(testserver.StartNodes(t, 3))).works()
}

func TestAStoreThatEvictsIsRefusedUnlessAllowed(t *testing.T) {
	s := newShell(t)
	server := testserver.StartRedis(t, testserver.Config("maxmemory 100mb", "maxmemory-policy allkeys-lru"))
	s = s.on("url: %s", server.Addr)
	s.run(1, "run").logs(`allow_eviction`)
	s.run(1, "doctor").prints(`unsafe +eviction`)
	s.on("url: %s, allow_eviction: true", server.Addr).works()
}

func TestAReplicaWaitsForRedis(t *testing.T) {
	s, server := newShell(t).onRedis(ticking("tick"))
	server.Kill()
	replica := s.start("run").logs(`connection refused.*the store cannot be used`)
	s.run(1, "list").logs(server.Addr + `.*connection refused`).prints(`^$`)
	server.Restart()
	replica.logs(succeeded("tick"))
	server.Freeze()
	s.run(1, "list").logs(`the store at ` + server.Addr + ` did not answer`).prints(`^$`)
	s.run(1, "doctor").prints(`failing +store`)
}

func TestAReplicaWaitsToLogInToEtcd(t *testing.T) {
	s, certs := newShell(t), testserver.NewCerts(t)
	cluster := testserver.StartEtcd(t, testserver.EtcdConfig{Certs: certs, Username: "cron", Password: "hunter22", Prefix: "solocron/"})
	member := cluster.Nodes[0]
	member.Kill()
	s = s.on("type: etcd, url: [%s], username: cron, password: hunter22, %s", member.Addr, tlsKey(certs))
	replica := s.start("run").logs(`connecting to etcd.*the store cannot be used`)
	member.Restart()
	replica.logs(succeeded("tick"))
	s.eventually(`succeeded`, "runs", "tick")
	replica.signal(syscall.SIGTERM).exits(0).lacks("hunter22")
}
