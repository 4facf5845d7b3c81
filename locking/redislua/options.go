package redislua

import "github.com/redis/go-redis/v9"

// An Option changes how a Backend treats its store.
type Option func(*options)

type options struct {
	allowEviction bool
	waitReplicas  int
	master        string
	sentinels     []*redis.SentinelClient
}

// AllowEviction accepts a server that may evict any key (an allkeys policy with
// a memory limit). Such a server can drop a lock unnoticed, and grant it again.
func AllowEviction() Option {
	return func(o *options) { o.allowEviction = true }
}

// WaitReplicas makes a claim count only once n replicas have it. While fewer
// answer, no lock can be taken. Zero keeps the default rule.
func WaitReplicas(n int) Option {
	return func(o *options) { o.waitReplicas = n }
}

// Sentinels names all the Sentinels that watch master. A claim that no replica
// has acknowledged then counts while a majority of them vouch for the master.
// Without it, a failover client whose master has lost its replicas takes no
// locks. The Backend does not close the clients.
func Sentinels(master string, clients ...*redis.SentinelClient) Option {
	return func(o *options) { o.master, o.sentinels = master, clients }
}
