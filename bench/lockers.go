package main

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
	"github.com/solocron/solocron/locking/redislua"
	"github.com/solocron/solocron/locking/redlock"
)

// A locker is one client of a lock library. It waits for the lock, calls hold, and unlocks.
type locker func(ctx context.Context, name string, hold func()) error

type library struct {
	name    string
	connect func(testing.TB, store) locker
}

// stalls reports whether a waiter can miss a release, and then wait for ever.
func (l library) stalls() bool { return l.name == rueidisLocks.name }

// The rivals are set up to do well: a connection for each goroutine, and a
// retry after 5 ms where they poll.
const (
	poolSize   = 64
	retryDelay = 5 * time.Millisecond
)

func redisClients(tb testing.TB, s store) (clients []redis.UniversalClient) {
	for _, addr := range s.addrs {
		client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: poolSize})
		tb.Cleanup(func() { client.Close() })
		clients = append(clients, client)
	}
	return clients
}

func etcdClient(tb testing.TB, s store) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: s.addrs, Logger: zap.NewNop()})
	must(tb, err)
	tb.Cleanup(func() { client.Close() })
	return client
}

func backendOf(tb testing.TB, s store) driver.Backend {
	switch s.kind {
	case "etcd":
		return etcd.New(etcdClient(tb, s))
	case "redlock":
		return redlock.New(redisClients(tb, s)...)
	default:
		return redislua.New(redisClients(tb, s)[0])
	}
}

var ourLocks = library{solocron, func(tb testing.TB, s store) locker {
	locks := locking.New(backendOf(tb, s))
	return func(ctx context.Context, name string, hold func()) error {
		lock, err := locks.Lock(ctx, name)
		if err != nil {
			return err
		}
		hold()
		return lock.Unlock()
	}
}}

var redsyncLocks = library{"redsync", func(tb testing.TB, s store) locker {
	var pools []redsyncredis.Pool
	for _, client := range redisClients(tb, s) {
		pools = append(pools, goredis.NewPool(client))
	}
	locks := redsync.New(pools...)
	return func(ctx context.Context, name string, hold func()) error {
		mutex := locks.NewMutex(name, redsync.WithExpiry(locking.DefaultLease), redsync.WithTries(math.MaxInt), redsync.WithRetryDelay(retryDelay))
		if err := mutex.LockContext(ctx); err != nil {
			return err
		}
		hold()
		if freed, err := mutex.UnlockContext(ctx); !freed {
			return err
		}
		return nil
	}
}}

var bsmLocks = library{"redislock", func(tb testing.TB, s store) locker {
	locks, options := redislock.New(redisClients(tb, s)[0]), &redislock.Options{RetryStrategy: redislock.LinearBackoff(retryDelay)}
	return func(ctx context.Context, name string, hold func()) error {
		lock, err := locks.Obtain(ctx, name, locking.DefaultLease, options)
		if err != nil {
			return err
		}
		hold()
		return lock.Release(ctx)
	}
}}

var rueidisLocks = library{"rueidislock", func(tb testing.TB, s store) locker {
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: rueidis.ClientOption{InitAddress: s.addrs}, KeyMajority: 1, NoLoopTracking: true,
	})
	must(tb, err)
	tb.Cleanup(locks.Close)
	return func(ctx context.Context, name string, hold func()) error {
		_, release, err := locks.WithContext(ctx, name)
		if err != nil {
			return err
		}
		hold()
		release()
		return nil
	}
}}

var etcdMutexes = library{"concurrency.Mutex", func(tb testing.TB, s store) locker {
	session, err := concurrency.NewSession(etcdClient(tb, s))
	must(tb, err)
	return func(ctx context.Context, name string, hold func()) error {
		mutex := concurrency.NewMutex(session, name)
		if err := mutex.Lock(ctx); err != nil {
			return err
		}
		hold()
		return mutex.Unlock(ctx)
	}
}}
