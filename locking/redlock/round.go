package redlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

const (
	// grace is how long the other nodes get once a majority has answered.
	grace = 50 * time.Millisecond
	// roundTimeout is how long a majority gets.
	roundTimeout = driver.CallTimeout
)

var (
	errNoAnswer   = errors.New("no answer in time")
	errSittingOut = errors.New("sitting out a lease after a restart")
)

// A node is one of the independent servers.
type node struct {
	*shard.Shard
	name string
	// suspect is whether its last answer was an error or late. It is then still
	// asked, but not waited for.
	suspect atomic.Bool
	// sittingOut is whether its last vote did not count for that reason. Its
	// answer then does not end the wait for a majority.
	sittingOut atomic.Bool
}

// An outcome is one node's answer.
type outcome[T any] struct {
	value T
	err   error
}

// gather has start ask each node, and waits for the answers: those of a
// majority until the timeout, and briefly for the rest.
func gather[T any](ctx context.Context, nodes []*node, timeout time.Duration, start func(i int, answer func(T, error))) []outcome[T] {
	type numbered struct {
		outcome[T]
		node int
	}
	began := time.Now()
	arrivals := make(chan numbered, len(nodes))
	outcomes := make([]outcome[T], len(nodes))
	for i, n := range nodes {
		outcomes[i].err = errNoAnswer
		start(i, func(value T, err error) {
			n.suspect.Store(err != nil && !errors.Is(err, context.Canceled))
			arrivals <- numbered{outcome[T]{value, err}, i}
		})
	}
	awaited := func(i int) bool { return outcomes[i].err == errNoAnswer } //nolint:errorlint // never wrapped

	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for heard, good := 0, 0; heard < len(nodes); heard++ {
		if good >= majority(len(nodes)) && len(arrivals) == 0 && !anyIndex(len(nodes), func(i int) bool { return awaited(i) && !nodes[i].suspect.Load() }) {
			break
		}
		select {
		case a := <-arrivals:
			if outcomes[a.node] = a.outcome; a.err != nil || nodes[a.node].sittingOut.Load() {
				continue
			}
			if good++; good == majority(len(nodes)) && len(arrivals) < len(nodes)-heard-1 {
				timer.Reset(max(grace, time.Since(began)))
			}
		case <-timer.C:
			for len(arrivals) > 0 { // it may be this process that was slow
				a := <-arrivals
				outcomes[a.node] = a.outcome
			}
			for i, n := range nodes {
				n.suspect.CompareAndSwap(false, awaited(i))
			}
			return outcomes
		case <-ctx.Done():
			return outcomes
		}
	}
	return outcomes
}

func anyIndex(n int, matches func(int) bool) bool {
	for i := range n {
		if matches(i) {
			return true
		}
	}
	return false
}

// A vote is one node's answer in a round. It counts if err is nil.
type vote struct {
	replica
	head *shard.Head // nil if the node did not answer
	code shard.Code
	// fresh is whether it was applied, and not as a repeat.
	fresh bool
	// took is how long the round took, and so how far apart the nodes' times may be.
	took time.Duration
	err  error
}

func (v *vote) is(code shard.Code) bool { return v.err == nil && v.code == code }

// A poll is the outcome of a round.
type poll struct {
	votes []*vote
	// err is set unless a majority of the votes count.
	err     error
	epoch   int64
	healing bool
}

func (p *poll) count(code shard.Code) int {
	return count(p.votes, func(v *vote) bool { return v.is(code) })
}

func (p *poll) carried() bool { return p.count(shard.Applied) >= majority(len(p.votes)) }

func (p *poll) state() *state {
	replicas := make([]*replica, 0, 8)
	for _, v := range p.votes {
		if v.err == nil {
			replicas = append(replicas, &v.replica)
		}
	}
	s := merge(replicas, len(p.votes))
	s.outlived = !s.mayBeHeld && !s.released && p.epoch > firstEpoch && slices.ContainsFunc(p.votes, func(v *vote) bool {
		return v.err == nil && v.version == s.version && v.deadline <= standingOf(v.head).began
	})
	return &s
}

// send puts a request to every node, and returns their votes. It is sent even
// if ctx has ended.
func (b *Backend) send(ctx context.Context, key driver.Key, r *request, urgent bool) []*vote {
	command, began := r.command(key), time.Now()
	outcomes := gather(ctx, b.nodes, roundTimeout, func(i int, answer func(shard.Reply, error)) {
		b.nodes[i].Go(began.Add(roundTimeout), urgent, command, func(reply shard.Reply) { answer(reply, reply.Err) })
	})
	votes, room := make([]*vote, len(outcomes)), make([]vote, len(outcomes))
	took := time.Since(began)
	for i, o := range outcomes {
		v := &room[i]
		v.took = took
		if votes[i], v.err = v, o.err; o.err == nil {
			v.head, v.code, v.fresh = o.value.Head, o.value.Code, o.value.Code == shard.Applied
			if v.code == shard.Repeated {
				v.code = shard.Applied
			}
			v.replica, v.err = parseReplica(o.value.Stored, v.head.Now)
		}
		if v.is(shard.Outbid) {
			b.clock.observe(max(v.promise, int64(v.head.LastToken)+1))
		}
	}
	return votes
}

// shortfall returns the error for answers of which too few count, or nil.
func (b *Backend) shortfall(ctx context.Context, errOf func(i int) error) error {
	var errs []error
	for i, n := range b.nodes {
		if err := errOf(i); err != nil {
			errs = append(errs, nodeError{n.name, err})
		}
	}
	counted := len(b.nodes) - len(errs)
	switch {
	case counted >= majority(len(b.nodes)):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	err := fmt.Errorf("%d of %d RedLock nodes count, which is no majority", counted, len(b.nodes))
	for _, cause := range errs {
		err = fmt.Errorf("%w; %w", err, cause)
	}
	return err
}

type nodeError struct {
	node string
	err  error
}

func (e nodeError) Error() string { return e.node + ": " + e.err.Error() }
func (e nodeError) Unwrap() error { return e.err }
