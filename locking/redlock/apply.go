package redlock

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

const (
	// maxTries bounds the attempts at an operation that others keep interrupting.
	maxTries = 8
	// maxWorkers bounds the operations of one call that are under way at once.
	maxWorkers = 256
)

var (
	errTooSlow = errors.New("the nodes took longer to answer than the lease lasts")
	errPartial = errors.New("the change reached only some of the nodes")
)

// Apply implements [driver.Backend].
func (b *Backend) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	if err := cmp.Or(b.refusal, shard.Validate(ops)); err != nil {
		return driver.Failed(len(ops), err)
	}
	results, urgent := make([]driver.Result, len(ops)), shard.Urgent(ops)
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(ops); i = int(taken.Add(1)) - 1 {
			results[i] = (&operation{Backend: b, ctx: ctx, op: &ops[i], urgent: urgent}).run()
		}
	}
	var workers sync.WaitGroup
	for range min(len(ops), maxWorkers) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return results
}

// An operation is one Op on its way through the rounds.
type operation struct {
	*Backend
	ctx    context.Context
	op     *driver.Op
	urgent bool

	tries int
	lead  time.Duration // given to its ballots once it has been outbid
	begun bool          // some node has stored its write, or its release
}

func unknown(err error) driver.Result { return driver.Result{Err: err} }

// leavesMark reports whether others can build on a part of the operation, which
// then cannot be called refused.
func (o *operation) leavesMark() bool {
	return o.op.Write != driver.NoWrite || o.op.Kind == driver.Release
}

func (o *operation) run() driver.Result {
	if !o.op.Epoch.IsZero() {
		o.clock.sawEpoch(o.op.Epoch.UnixMicro())
	}
	for ; o.ctx.Err() == nil; o.tries++ {
		began := time.Now()
		result := o.attempt()
		switch {
		case o.begun && result.Answer == driver.Refused:
			return unknown(errPartial)
		case result.Err == nil || !errors.Is(result.Err, errAgain) || o.tries == maxTries:
			return result
		}
		took := min(time.Since(began), grace)
		o.lead = 2 * took
		select { // at random, so that one of several rivals gets ahead
		case <-time.After(rand.N(took*time.Duration(o.tries) + 1)):
		case <-o.ctx.Done():
		}
	}
	return unknown(o.ctx.Err())
}

func (o *operation) attempt() driver.Result {
	switch o.op.Kind {
	case driver.Acquire:
		return o.acquire()
	case driver.Renew, driver.Release:
		return o.advance()
	}
	p := o.ask(&request{verb: peek})
	switch {
	case p.err != nil:
		return unknown(p.err)
	case o.op.Kind == driver.Get:
		return driver.Result{Answer: driver.Applied, Entry: p.state().view()}
	}
	o.clock.observe(int64(o.op.Version.Token))
	return o.amend(p, len(o.op.Record) > 0, func(p *poll) decision { return decideRestore(o.op, p.state(), p.healing) })
}

func (o *operation) ask(r *request) *poll {
	return o.assess(o.ctx, o.send(o.ctx, o.op.Key, r, o.urgent), o.op.Lease)
}

// amend carries out what decide makes of the state, in the two rounds of Paxos.
// The poll that it is given spares them if there is nothing to store. One that
// leaves the lock in doubt does not: the promise stops one-round renewals, whose
// repeats would keep a minority's lock alive, and the doubt with it.
func (o *operation) amend(p *poll, marks bool, decide func(*poll) decision) driver.Result {
	if d := decide(p); d.next == nil && !errors.Is(d.result.Err, errUndecided) {
		return d.result
	}
	for _, v := range p.votes {
		o.clock.observe(v.promise)
	}
	ballot := o.clock.ballot(o.lead)
	p = o.ask(&request{verb: promise, ballot: ballot, marks: marks})
	if p.err != nil || !p.carried() {
		return unknown(cmp.Or(p.err, errAgain))
	}
	d := decide(p)
	if d.next == nil {
		return d.result
	}
	return o.store(d, p.state(), ballot)
}

// store has the nodes accept a decision, under a ballot that a majority has promised.
func (o *operation) store(d decision, s *state, ballot int64) driver.Result {
	next := d.next
	if s.record == "" {
		next.born = ballot
	}
	r := &request{
		verb: accept, ballot: ballot, notify: o.op.Notify, marks: s.durable || next.record != "", lease: d.lease,
		version: next.version, holder: next.author, flag: next.released, record: next.links.join(next.record), number: next.born,
	}
	if d.logs && o.op.Write == driver.Replace {
		r.write, r.lines, r.keep = driver.Replace, next.links.stamp(o.op.Append), o.op.Keep
	}
	p := o.ask(r)
	if p.err != nil || !p.carried() {
		o.begun = o.begun || o.leavesMark() && p.count(shard.Outbid) < len(p.votes)
		return unknown(cmp.Or(p.err, errAgain))
	}
	if r.marks && d.lease != keepLock {
		o.heads.note(o.op.Key, next.version, next.links, d.lease > 0 && next.record != "")
	}
	if r.marks && next.record == "" && d.lease <= 0 {
		o.forget(p, ballot)
	}
	return d.result
}

// forget drops a deletion if every node has it. Until then it must stay, to
// outrank the record on a node that missed it.
func (o *operation) forget(p *poll, ballot int64) {
	if count(p.votes, func(v *vote) bool { return v.is(shard.Applied) && (v.ballot == 0 || v.ballot == ballot) }) == len(p.votes) {
		o.send(o.ctx, o.op.Key, &request{verb: forget, ballot: ballot}, false)
	}
}

// collect is called for a key that has no lock or record on some node. It brings
// all nodes to one value, which lets them forget a deletion that one had missed.
func (b *Backend) collect(key driver.Key) {
	if count(b.nodes, func(n *node) bool { return n.suspect.Load() }) > 0 {
		return
	}
	o := &operation{Backend: b, ctx: context.Background(), op: &driver.Op{Key: key}}
	if p := o.ask(&request{verb: peek}); p.count(shard.Applied) == len(p.votes) && p.err == nil {
		o.amend(p, false, func(p *poll) decision {
			if s := p.state(); s.durable && !s.mayBeHeld {
				return decision{next: &s.value, lease: keepLock}
			}
			return decision{}
		})
	}
}
