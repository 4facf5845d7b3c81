// Package redislua keeps locks in Redis or Valkey: one server, a master under
// Sentinel, or a Cluster. Each batch of operations is one Lua script.
//
// It keeps the guarantees of package driver, by the server's clock, for as long
// as the server keeps its data. When it does not (FLUSHALL, a restart, a
// promoted replica), the next script notices before it grants anything, and
// holders get a window in which to restore their locks. A lock whose holder
// cannot reach the store in that window can be granted again.
package redislua

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

// clusterTags hash to the middle of each twelfth of a Cluster's slots, which 2,
// 3, 4, 6 or 12 masters share evenly. They are part of the stored format.
var clusterTags = []string{"117", "126", "58", "116", "200", "145", "115", "177", "146", "260", "176", "147"}

// A Backend is a [driver.Backend], [driver.Watcher] and [driver.Checker].
type Backend struct {
	client  redis.UniversalClient
	options options
	shards  []*shard.Shard
	epoch   atomic.Int64 // the latest that Status has returned
	refusal error
}

// New returns a Backend on client, which may have default options and which it
// never closes. It does not contact the server, and has no goroutine while idle.
func New(client redis.UniversalClient, opts ...Option) *Backend {
	b := &Backend{client: client, refusal: shard.Usable(client)}
	for _, opt := range opts {
		opt(&b.options)
	}
	const senders = 2 // one batch in Redis, and one on its way there or back
	config := shard.Config{Client: client, Lua: applyLua, Senders: senders, AllowEviction: b.options.allowEviction}
	tags := []string{"0"}
	if asCluster(client) != nil {
		tags = clusterTags
	}
	for _, config.Tag = range tags {
		config.Judge = newJudge(&b.options, config)
		b.shards = append(b.shards, shard.New(config))
	}
	return b
}

// asCluster returns client if it is that of a Redis Cluster. The same type, with
// ClusterSlots set, is also a failover client that can read from replicas.
func asCluster(client redis.UniversalClient) *redis.ClusterClient {
	if cluster, ok := client.(*redis.ClusterClient); ok && cluster.Options().ClusterSlots == nil {
		return cluster
	}
	return nil
}

func (b *Backend) place(key driver.Key) int {
	return int(xxhash.Sum64String(key.Name) % uint64(len(b.shards)))
}

// askAll asks every shard at once, and returns their answers in order.
func askAll[T any](b *Backend, ask func(*shard.Shard) (T, error)) ([]T, error) {
	if b.refusal != nil {
		return nil, b.refusal
	}
	answers := make([]T, len(b.shards))
	var group errgroup.Group
	for i, s := range b.shards[1:] {
		group.Go(func() (err error) {
			answers[i+1], err = ask(s)
			return err
		})
	}
	first, err := ask(b.shards[0])
	if rest := group.Wait(); err == nil {
		answers[0], err = first, rest
	}
	return answers, err
}

// List implements [driver.Backend]. An entry that is damaged is listed with its
// bytes as the record, for the caller to report.
func (b *Backend) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	scans, err := askAll(b, func(s *shard.Shard) ([]shard.Page, error) { return s.Scan(ctx, space) })
	if err != nil {
		return nil, err
	}
	pages, size := slices.Concat(scans...), 0
	for _, page := range pages {
		size += len(page.Fields) / 2
	}
	listed := make(map[string]driver.Entry, size)
	for _, page := range pages {
		for field := range slices.Chunk(page.Fields, 2) {
			if stored, err := shard.ParseEntry(field[1]); err != nil {
				listed[field[0]] = driver.Entry{Record: []byte(field[1])}
			} else if entry := stored.View(page.Now); entry.Holder != "" || entry.Record != nil {
				listed[field[0]] = entry
			}
		}
	}
	return listed, nil
}

// Log implements [driver.Backend].
func (b *Backend) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	return b.shards[b.place(key)].Log(ctx, key, lane, limit)
}

// Status implements [driver.Backend]. On a Cluster it has the latest epoch and
// the earliest clock, and fails unless every master that has a shard answers.
func (b *Backend) Status(ctx context.Context) (driver.Status, error) {
	heads, err := askAll(b, func(s *shard.Shard) (*shard.Head, error) { return s.Status(ctx) })
	if err != nil {
		return driver.Status{}, err
	}
	now, epoch, healing := heads[0].Now, int64(0), false
	for _, head := range heads {
		now, epoch, healing = min(now, head.Now), max(epoch, head.Epoch), healing || head.Within(driver.HealingWindow)
	}
	for _, s := range b.shards {
		s.Outdate(epoch)
	}
	b.epoch.Store(epoch)
	return driver.Status{Now: time.UnixMicro(now), Epoch: time.UnixMicro(epoch), Healing: healing}, nil
}

// TimesOut implements [driver.SelfTimer].
func (b *Backend) TimesOut() bool {
	_, plain := b.client.(*redis.Client)
	return plain
}

// Watch implements [driver.Watcher]. Each watch has a connection of its own.
func (b *Backend) Watch(ctx context.Context, space string) <-chan driver.Hint {
	return shard.Watch(ctx, space, b.client)
}
