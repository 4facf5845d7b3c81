package redislua

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/internal/shard"
)

const (
	witnessTimeout = time.Second
	// vouchedFor is how long a majority's word holds. It is far shorter than the
	// healing window with which a new master begins.
	vouchedFor = 250 * time.Millisecond
)

// A panel is those who elect a shard's master.
type panel interface {
	// identify returns a command that makes a master say who it is.
	identify() (redis.Cmder, func() (string, error))
	// poll returns nil if a majority name the master with this identity.
	poll(ctx context.Context, identity string) error
}

// witnesses asks a panel, and briefly remembers its approval.
type witnesses struct {
	panel

	mu       sync.Mutex
	identity string
	askedAt  time.Time
}

func (w *witnesses) vouch(identify func() (string, error)) error {
	identity, err := identify()
	if err != nil {
		return fmt.Errorf("no replica acknowledged the claim, and the master did not say who it is: %w", err)
	}
	w.mu.Lock()
	fresh := w.identity == identity && time.Since(w.askedAt) < vouchedFor
	w.mu.Unlock()
	if fresh {
		return nil
	}

	asked := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), witnessTimeout)
	defer cancel()
	if err := w.poll(ctx, identity); err != nil {
		return fmt.Errorf("no replica acknowledged the claim, and %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.identity, w.askedAt = identity, asked
	return nil
}

// tally returns nil as soon as a majority of the voters have said yes.
func tally(ctx context.Context, voters int, who string, votes <-chan bool) error {
	yes := 0
	for heard := 0; heard < voters && yes <= voters/2 && ctx.Err() == nil; heard++ {
		select {
		case vote := <-votes:
			yes += int(shard.Flag(vote))
		case <-ctx.Done():
		}
	}
	if yes <= voters/2 {
		return fmt.Errorf("only %d of %d %s vouch for this master", yes, voters, who)
	}
	return nil
}

type sentinels struct {
	master  string
	clients []*redis.SentinelClient
}

func (sentinels) identify() (redis.Cmder, func() (string, error)) {
	info := redis.NewStringCmd(context.Background(), "info", "server")
	return info, func() (string, error) { return shard.ParseInfo(info.Val())["run_id"], info.Err() }
}

func (s sentinels) poll(ctx context.Context, runID string) error {
	votes := make(chan bool, len(s.clients))
	for _, client := range s.clients {
		go func() {
			master, err := client.Master(ctx, s.master).Result()
			doubted := strings.Contains(master["flags"], "_down") || strings.Contains(master["flags"], "failover_in_progress")
			votes <- err == nil && master["runid"] == runID && !doubted
		}()
	}
	return tally(ctx, len(s.clients), "Sentinels", votes)
}

// masters are those of a Cluster, asked about the slot of one hash tag.
type masters struct {
	cluster *redis.ClusterClient
	tag     string
}

func (masters) identify() (redis.Cmder, func() (string, error)) {
	id := redis.NewStringCmd(context.Background(), "cluster", "myid")
	return id, id.Result
}

func (m masters) poll(ctx context.Context, nodeID string) error {
	var mu sync.Mutex
	var clients []*redis.Client
	err := m.cluster.ForEachMaster(ctx, func(_ context.Context, client *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		clients = append(clients, client)
		return nil
	})
	if err != nil {
		return errors.Join(errors.New("the Cluster's masters are unknown"), err)
	}
	votes := make(chan bool, len(clients))
	for _, client := range clients {
		go func() { votes <- m.names(ctx, client, nodeID) }()
	}
	if err := tally(ctx, len(clients), "Cluster masters", votes); err != nil {
		m.cluster.ReloadState(ctx)
		return err
	}
	return nil
}

func (m masters) names(ctx context.Context, voter *redis.Client, nodeID string) bool {
	pipe := voter.Pipeline()
	slot, ranges := pipe.ClusterKeySlot(ctx, m.tag), pipe.ClusterSlots(ctx)
	_, err := pipe.Exec(ctx)
	return err == nil && slices.ContainsFunc(ranges.Val(), func(r redis.ClusterSlot) bool {
		return int64(r.Start) <= slot.Val() && slot.Val() <= int64(r.End) && len(r.Nodes) > 0 && r.Nodes[0].ID == nodeID
	})
}
