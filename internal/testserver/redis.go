package testserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// RedisBinaryVariable names the environment variable that replaces
// redis-server with another program, such as valkey-server.
const RedisBinaryVariable = "SOLOCRON_TEST_REDIS_SERVER"

// The servers have two users of their own, so that a test may restrict the
// default one: admin is this package, and peer is replicas and Sentinels.
const (
	adminUser   = "testserver-admin"
	peerUser    = "testserver-peer"
	ownPassword = "testserver"
)

// A Redis is one redis-server process.
type Redis struct {
	*process
	// Addr is the server's host and port. It stays the same through restarts.
	Addr string
	// Admin is a client that may do anything that the server has not disabled.
	Admin *redis.Client

	dir string
	settings
}

type settings struct {
	lines              []string
	username, password string
	certs              *Certs
}

// An Option changes how a Redis is set up.
type Option func(*settings)

// Config adds lines to redis.conf, such as `rename-command WAIT ""`.
func Config(lines ...string) Option {
	return func(s *settings) { s.lines = append(s.lines, lines...) }
}

// Password makes the default user need a password.
func Password(password string) Option {
	return func(s *settings) {
		s.password = password
		s.lines = append(s.lines, fmt.Sprintf("user default on %q ~* &* +@all", ">"+password))
	}
}

// User turns the default user off and adds one with ACL rules such as "~* &* +@all -@dangerous".
func User(name, password, rules string) Option {
	return func(s *settings) {
		s.username, s.password = name, password
		s.lines = append(s.lines, "user default off", fmt.Sprintf("user %s on %q %s", name, ">"+password, rules))
	}
}

// TLS makes the server speak only TLS. Add Config("tls-auth-clients yes") to
// make it demand a client's certificate.
func TLS(certs *Certs) Option { return func(s *settings) { s.certs = certs } }

// StartRedis starts an empty server that saves nothing by itself.
func StartRedis(tb testing.TB, options ...Option) *Redis {
	tb.Helper()
	return startRedis(tb, nil, options)
}

// StartNodes starts n servers that know nothing of each other.
func StartNodes(tb testing.TB, n int, options ...Option) []*Redis {
	tb.Helper()
	nodes := make([]*Redis, n)
	for i := range nodes {
		nodes[i] = StartRedis(tb, options...)
	}
	return nodes
}

// Addrs returns the servers' addresses.
func Addrs(servers []*Redis) []string {
	addrs := make([]string, len(servers))
	for i, server := range servers {
		addrs[i] = server.Addr
	}
	return addrs
}

func startRedis(tb testing.TB, flags []string, options []Option) *Redis {
	tb.Helper()
	r := &Redis{Addr: FreeAddr(tb), dir: tb.TempDir()}
	for _, option := range options {
		option(&r.settings)
	}
	conf := filepath.Join(r.dir, "redis.conf")
	must(tb, os.WriteFile(conf, []byte(strings.Join(r.conf(), "\n")+"\n"), 0o600))
	binary := cmp.Or(os.Getenv(RedisBinaryVariable), "redis-server")
	r.process = newProcess(tb, r.dir, append([]string{binary, conf}, flags...)...)
	r.Admin = redis.NewClient(&redis.Options{Addr: r.Addr, Username: adminUser, Password: ownPassword, TLSConfig: r.tls(), Protocol: 2})
	tb.Cleanup(func() { r.Admin.Close() })
	r.start(r.ready)
	return r
}

func (r *Redis) conf() []string {
	lines := []string{
		"bind " + host, fmt.Sprintf("dir %q", r.dir), `save ""`, "repl-diskless-sync-delay 0",
		"masteruser " + peerUser, "masterauth " + ownPassword,
		"user " + adminUser + " on >" + ownPassword + " ~* &* +@all",
		"user " + peerUser + " on >" + ownPassword + " ~* &* +@all",
	}
	if r.certs == nil {
		return slices.Concat(lines, []string{"port " + portOf(r.Addr)}, r.lines)
	}
	return slices.Concat(lines, []string{
		"port 0", "tls-port " + portOf(r.Addr), "tls-auth-clients optional", "tls-replication yes", "tls-cluster yes",
		fmt.Sprintf("tls-ca-cert-file %q", r.certs.CAFile),
		fmt.Sprintf("tls-cert-file %q", r.certs.CertFile),
		fmt.Sprintf("tls-key-file %q", r.certs.KeyFile),
	}, r.lines)
}

func (r *Redis) ready() error {
	conn, err := net.Dial("tcp", r.Addr) // go-redis would log each refusal, and back off
	if err != nil {
		return err
	}
	conn.Close()
	return r.Admin.Ping(context.Background()).Err()
}

func (s *settings) tls() *tls.Config {
	if s.certs == nil {
		return nil
	}
	return s.certs.ClientConfig()
}

// Options returns what a client needs to connect, credentials included.
func (r *Redis) Options() *redis.Options {
	return &redis.Options{Addr: r.Addr, Username: r.username, Password: r.password, TLSConfig: r.tls()}
}

// Client returns a new client, which is closed with the test.
func (r *Redis) Client() *redis.Client { return r.ClientAt(r.Addr) }

// ClientAt is Client by way of another address, such as a Proxy's.
func (r *Redis) ClientAt(addr string) *redis.Client {
	options := r.Options()
	options.Addr = addr
	client := redis.NewClient(options)
	r.tb.Cleanup(func() { client.Close() })
	return client
}

// URL returns the server's redis:// or rediss:// URL, credentials included.
func (r *Redis) URL() string {
	u := url.URL{Scheme: "redis", Host: r.Addr}
	if r.certs != nil {
		u.Scheme = "rediss"
	}
	if r.password != "" {
		u.User = url.UserPassword(r.username, r.password)
	}
	return u.String()
}

// Do runs a command as Admin, and fails the test if it fails.
func (r *Redis) Do(args ...any) {
	r.tb.Helper()
	if err := r.Admin.Do(context.Background(), args...).Err(); err != nil {
		r.tb.Fatalf("%v on %s: %v", args, r.Addr, err)
	}
}

// awaitReply waits until a command's reply contains want.
func (r *Redis) awaitReply(want string, args ...any) {
	r.tb.Helper()
	Await(r.tb, fmt.Sprintf("%q in %v on %s", want, args, r.Addr), func() error {
		reply, err := r.Admin.Do(context.Background(), args...).Result()
		if text := fmt.Sprint(reply); err == nil && !strings.Contains(text, want) {
			return fmt.Errorf("the reply is %s", text)
		}
		return err
	})
}

// A Snapshot is the content of an RDB file.
type Snapshot []byte

// Snapshot saves the server's data.
func (r *Redis) Snapshot() Snapshot {
	r.tb.Helper()
	r.Do("SAVE")
	data, err := os.ReadFile(r.dumpPath())
	must(r.tb, err)
	return data
}

func (r *Redis) dumpPath() string { return filepath.Join(r.dir, "dump.rdb") }

// Restart kills the server if it is up, and starts it empty. One configured
// with "appendonly yes" keeps its data.
func (r *Redis) Restart() {
	r.tb.Helper()
	r.Kill()
	must(r.tb, os.RemoveAll(r.dumpPath()))
	r.start(r.ready)
}

// RestartFrom kills the server if it is up, and starts it with a snapshot's data.
func (r *Redis) RestartFrom(snapshot Snapshot) {
	r.tb.Helper()
	r.Kill()
	must(r.tb, os.WriteFile(r.dumpPath(), snapshot, 0o600))
	r.start(r.ready)
}

// StartReplica starts a replica with the same options, and waits until it is in step.
func (r *Redis) StartReplica() *Redis {
	r.tb.Helper()
	replica := StartRedis(r.tb, func(s *settings) {
		*s = r.settings
		s.lines = append(slices.Clone(r.lines), "replicaof "+host+" "+portOf(r.Addr))
	})
	replica.awaitReply("master_link_status:up", "INFO", "replication")
	r.awaitReplicas()
	return replica
}

// awaitReplicas waits until every connected replica acknowledges writes, which
// begins up to a second after it reports its link as up.
func (r *Redis) awaitReplicas() {
	r.tb.Helper()
	ctx := context.Background()
	r.Do("PUBLISH", "testserver", "something to acknowledge")
	Await(r.tb, "the replicas of "+r.Addr, func() error {
		info, err := r.Admin.Info(ctx, "replication").Result()
		if err == nil && (strings.Contains(info, ",offset=0,") || strings.Count(info, ",state=") != strings.Count(info, ",state=online")) {
			return fmt.Errorf("one is behind: %s", info)
		}
		return err
	})
}

// Promote makes a replica a master.
func (r *Redis) Promote() {
	r.tb.Helper()
	r.Do("REPLICAOF", "NO", "ONE")
}

// Isolate cuts the server off from its replicas and Sentinels, but not from its clients.
func (r *Redis) Isolate() {
	r.tb.Helper()
	r.Do("ACL", "SETUSER", peerUser, "-@all")
	r.Do("CLIENT", "KILL", "USER", peerUser)
}

// Rejoin undoes Isolate.
func (r *Redis) Rejoin() {
	r.tb.Helper()
	// A replica that was just refused PSYNC falls back to SYNC, and then never acknowledges a write.
	r.Do("ACL", "SETUSER", peerUser, "+@all", "-sync")
}
