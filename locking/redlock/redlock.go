// Package redlock keeps locks on a majority of independent Redis servers, so
// that a minority can fail without a pause. redsync takes, extends and frees
// each lock, over pools that batch the calls of all goroutines.
//
// Exclusion holds while the nodes' clocks run at about the same rate, and a node
// that restarts is not counted for the longest lease. Tokens and records need no
// clock: each key is a register in the manner of Paxos, whose ballots are the
// tokens, so a write that reached only a minority never outranks a later one. A
// Get may still show such a write, whose own answer was Unknown.
//
// Nodes should be durable (appendonly yes). Once there is no majority without
// nodes that have restarted, a new epoch begins, as package driver describes.
package redlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

// minLease leaves room for two slow rounds. A shorter lease is granted if it has
// not run out by the time that a majority has it.
const minLease = time.Second

// Options are the settings of a Backend. The zero value has the defaults.
type Options struct {
	// LongestLease is the longest lease that any client of the nodes uses, and so
	// how long a node that restarted is not counted. The default is 30 s. An
	// operation with a longer lease goes by its own.
	LongestLease time.Duration
	// AllowEviction accepts nodes that may evict any key (an allkeys policy with
	// a memory limit). Such a node can drop a lock unnoticed.
	AllowEviction bool
}

// A Backend is a [driver.Backend], [driver.Watcher] and [driver.Checker].
type Backend struct {
	nodes   []*node
	sitOut  time.Duration
	refusal error
	clock   clock
	healer  chan struct{} // held while an epoch is begun
	heads   heads
}

// New returns a Backend with the default Options.
func New(clients ...redis.UniversalClient) *Backend { return Options{}.New(clients...) }

// New returns a Backend with one client for each node, usually three or five.
// It does not contact them, never closes them, and has no goroutine while idle.
// If one server is given twice, every call fails with [driver.ErrUnsafe].
func (o Options) New(clients ...redis.UniversalClient) *Backend {
	b := &Backend{sitOut: cmp.Or(max(o.LongestLease, 0), 30*time.Second), healer: make(chan struct{}, 1)}
	if len(clients) == 0 {
		b.refusal = fmt.Errorf("%w: RedLock needs a client for each node, and got none", driver.ErrUnsafe)
	}
	for i, client := range clients {
		n := &node{name: fmt.Sprint("node ", i+1)}
		if plain, ok := client.(*redis.Client); ok && plain.Options().Addr != shard.FailoverAddr {
			n.name = plain.Options().Addr
		}
		if slices.ContainsFunc(b.nodes, func(other *node) bool { return other.name == n.name || other.Client == client }) {
			b.refusal = fmt.Errorf("%w: %s is given twice; RedLock needs independent servers", driver.ErrUnsafe, n.name)
		}
		b.refusal = cmp.Or(b.refusal, shard.Usable(client))
		const senders = 1 // the nodes already work side by side, and more would only make the batches smaller
		n.Shard = shard.New(shard.Config{Client: client, Tag: "redlock", Lua: nodeLua, Senders: senders, AllowEviction: o.AllowEviction, Swept: b.collect})
		b.nodes = append(b.nodes, n)
	}
	return b
}

// Watch implements [driver.Watcher]. Each hint comes once from each node.
func (b *Backend) Watch(ctx context.Context, space string) <-chan driver.Hint {
	clients := make([]redis.UniversalClient, len(b.nodes))
	for i, n := range b.nodes {
		clients[i] = n.Client
	}
	return shard.Watch(ctx, space, clients...)
}

// Check implements [driver.Checker]. It fails only if no node answers.
func (b *Backend) Check(ctx context.Context) ([]driver.Finding, error) {
	p, err := b.survey(ctx, driver.Key{})
	switch {
	case errors.Is(err, driver.ErrUnsafe):
		return []driver.Finding{shard.Finding(driver.Unsafe, "nodes", "%v", err)}, nil
	case p == nil || count(p.votes, func(v *vote) bool { return v.head != nil }) == 0:
		return nil, err
	}
	findings := []driver.Finding{quorumFinding(count(p.votes, func(v *vote) bool { return v.err == nil }), len(p.votes))}
	for i, n := range b.nodes {
		var info shard.Info
		err := p.votes[i].err
		if p.votes[i].head != nil {
			var infoErr error
			info, infoErr = n.Info(ctx)
			err = cmp.Or(infoErr, err)
		}
		if err != nil {
			findings = append(findings, shard.Finding(driver.Warning, "node", "%s: %v", n.name, err))
		}
		if p.votes[i].head == nil {
			continue
		}
		for _, finding := range info.Findings(n.AllowEviction) {
			finding.Detail = n.name + ": " + finding.Detail
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

func quorumFinding(counted, nodes int) driver.Finding {
	switch quorum := majority(nodes); {
	case counted < quorum:
		return shard.Finding(driver.Failing, "quorum", "%d of %d nodes count, and a lock needs %d", counted, nodes, quorum)
	case counted == quorum:
		return shard.Finding(driver.Warning, "quorum", "%d of %d nodes count, so one more failure stops all locks", counted, nodes)
	}
	return shard.Finding(driver.OK, "quorum", "%d of %d nodes count", counted, nodes)
}
