package testserver

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

// MasterName is the name under which the Sentinels know their master.
const MasterName = "main"

// A SentinelGroup is a master, its replicas and three Sentinels, which fail
// over after about two seconds of silence.
type SentinelGroup struct {
	// Servers begins with the first master.
	Servers   []*Redis
	Sentinels []*Redis
	tb        testing.TB
}

// StartSentinelGroup starts a group that is ready to fail over. The options
// apply to the master and the replicas; of them the Sentinels take only TLS.
func StartSentinelGroup(tb testing.TB, replicas int, options ...Option) *SentinelGroup {
	tb.Helper()
	master := StartRedis(tb, options...)
	g := &SentinelGroup{Servers: []*Redis{master}, tb: tb}
	for range replicas {
		g.Servers = append(g.Servers, master.StartReplica())
	}
	watch := Config(
		fmt.Sprintf("sentinel monitor %s %s %s 2", MasterName, host, portOf(master.Addr)),
		"sentinel auth-user "+MasterName+" "+peerUser,
		"sentinel auth-pass "+MasterName+" "+ownPassword,
		"sentinel down-after-milliseconds "+MasterName+" 2000",
		"sentinel failover-timeout "+MasterName+" 3000",
	)
	for range 3 {
		g.Sentinels = append(g.Sentinels, startRedis(tb, []string{"--sentinel"}, []Option{watch, TLS(master.certs)}))
	}
	for _, sentinel := range g.Sentinels {
		sentinel.awaitReply(fmt.Sprintf("num-slaves %d num-other-sentinels 2", replicas), "SENTINEL", "MASTER", MasterName)
		if replicas > 0 {
			sentinel.awaitReply("master-link-status ok", "SENTINEL", "REPLICAS", MasterName)
		}
	}
	return g
}

// Options returns what a client needs to find the master.
func (g *SentinelGroup) Options() *redis.FailoverOptions {
	first := g.Servers[0]
	return &redis.FailoverOptions{
		MasterName: MasterName, SentinelAddrs: Addrs(g.Sentinels),
		Username: first.username, Password: first.password, TLSConfig: first.tls(),
	}
}

// Client returns a new client that follows the master, and is closed with the test.
func (g *SentinelGroup) Client() *redis.Client {
	client := redis.NewFailoverClient(g.Options())
	g.tb.Cleanup(func() { client.Close() })
	return client
}

// Master returns the server that most of the Sentinels name.
func (g *SentinelGroup) Master() *Redis {
	g.tb.Helper()
	return g.AwaitFailover(nil)
}

// AwaitFailover waits until most of the Sentinels name a master other than old, and returns it.
func (g *SentinelGroup) AwaitFailover(old *Redis) *Redis {
	g.tb.Helper()
	var master int
	Await(g.tb, "the Sentinels to agree on a master", func() error {
		votes := map[string]int{}
		for _, sentinel := range g.Sentinels {
			addr, err := sentinel.Admin.Do(context.Background(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName).StringSlice()
			if err == nil {
				votes[net.JoinHostPort(addr[0], addr[1])]++
			}
		}
		master = slices.IndexFunc(g.Servers, func(r *Redis) bool { return r != old && votes[r.Addr] > len(g.Sentinels)/2 })
		if master < 0 {
			return fmt.Errorf("they name %v", votes)
		}
		return nil
	})
	return g.Servers[master]
}
