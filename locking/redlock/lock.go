package redlock

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-redsync/redsync/v4"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

// acquire takes the lock on a majority, and then stores the new value. A lock
// with no record that every node grants needs only the first round.
func (o *operation) acquire() driver.Result {
	op := o.op
	r := &request{
		verb: take, holder: op.Holder, lease: op.Lease, wait: op.Wait, marks: op.Write == driver.Replace,
		flag: op.Write == driver.NoWrite && op.Lease > 0 && !op.Match && !op.Notify,
	}
	var p *poll
	var reset bool
	mutex := session{
		lock: func() func(int) bool {
			r.ballot = o.clock.ballot(o.lead)
			p = o.ask(r)
			reset = p.healing || !op.Epoch.IsZero() && p.epoch > op.Epoch.UnixMicro()
			return func(i int) bool { return p.err == nil && !reset && p.votes[i].is(shard.Applied) }
		},
		script: func() func(int) bool {
			o.undo(r, p)
			return func(int) bool { return true }
		},
	}.mutex(len(o.nodes), op.Key.Name, op.Holder, cmp.Or(max(op.Lease, 0), time.Hour))

	switch err := mutex.TryLock(); {
	case p.err != nil:
		return unknown(p.err)
	case reset:
		return driver.Result{Answer: driver.Reset}
	case err != nil:
		return o.denied(p)
	case r.flag && count(p.votes, func(v *vote) bool { return v.is(shard.Applied) && !v.durable && !v.locked }) == len(p.votes):
		return driver.Result{Answer: driver.Applied, Entry: driver.Entry{Version: driver.Version{Token: uint64(r.ballot)}}}
	}
	s := p.state()
	d := decideAcquire(op, s, r.ballot)
	if d.next == nil {
		_, _ = mutex.Unlock()
		return d.result
	}
	result := o.store(d, s, r.ballot)
	if result.Answer == driver.Applied && time.Now().After(mutex.Until()) {
		return unknown(errTooSlow)
	}
	return result
}

// denied explains a take that did not carry.
func (o *operation) denied(p *poll) driver.Result {
	s, granted := p.state(), p.count(shard.Applied)
	switch {
	case p.carried():
		return unknown(errTooSlow)
	case granted+p.count(shard.Outbid) >= majority(len(p.votes)):
		return unknown(errAgain)
	case s.mayBeHeld && s.author == o.op.Holder:
		return unknown(errUndecided)
	case granted > 0 && !s.mayBeHeld && o.tries < 2: // rivals may have split the nodes
		return unknown(errAgain)
	}
	return refuse(s).result
}

// undo gives back what a take got. A waiter joins every node's line with the
// lowest ticket that any has for it, so that all agree on the order.
func (o *operation) undo(took *request, p *poll) {
	tickets := make([]int64, len(p.votes))
	lowest := took.ballot
	for i, v := range p.votes {
		if v.head != nil {
			tickets[i] = cmp.Or(v.ticket(took.holder, v.head.Now), took.ballot)
			lowest = min(lowest, tickets[i])
		}
	}
	if anyIndex(len(p.votes), func(i int) bool {
		v := p.votes[i]
		return v.head == nil || v.code != shard.Refused || took.wait > 0 && tickets[i] != lowest
	}) {
		r := &request{verb: undo, holder: took.holder, ballot: took.ballot, wait: took.wait, number: lowest}
		ctx, cancel := context.WithCancel(o.ctx)
		defer cancel()
		if errors.Is(p.err, errNoAnswer) { // send it, but do not wait for those nodes again
			cancel()
		}
		o.send(ctx, o.op.Key, r, o.urgent)
	}
}

// advance renews or releases. That takes one round while a majority has the
// holder's last value, and nobody has bid for the key since.
func (o *operation) advance() driver.Result {
	op := o.op
	r := &request{verb: renew, write: op.Write, notify: op.Notify, holder: op.Holder, lease: op.Lease, version: op.Version}
	decide := func(p *poll) decision { return decideAdvance(op, p.state(), p.healing, o.begun) }
	var next links
	if op.Write == driver.Replace {
		last, known := o.heads.get(op.Key, op.Version)
		if !known {
			return o.readAndAmend(decide)
		}
		next = last.after(op.Append, op.Version.Next())
		r.record, r.lines, r.keep = next.join(string(op.Record)), next.stamp(op.Append), op.Keep
	}
	var p *poll
	var ballot int64
	mutex := session{script: func() func(int) bool {
		p = o.ask(r)
		for _, v := range p.votes {
			if v.head != nil && v.code == shard.Applied && o.leavesMark() {
				ballot, o.begun = max(ballot, v.ballot), o.begun || v.fresh
			}
		}
		return func(i int) bool { // a write counts only under one ballot
			return p.err == nil && p.votes[i].is(shard.Applied) && (op.Write == driver.NoWrite || p.votes[i].ballot == ballot)
		}
	}}.mutex(len(o.nodes), op.Key.Name, op.Holder, cmp.Or(max(op.Lease, 0), time.Hour))

	finish := mutex.Extend
	if op.Kind == driver.Release {
		r.verb, finish = release, mutex.Unlock
	}
	done, err := finish()
	switch {
	case p.err != nil:
		return unknown(p.err)
	case errors.Is(err, redsync.ErrExtendFailed): // applied, though the lease is over by now, as its holder can tell
	case !done:
		return o.amend(p, op.Write == driver.Replace, decide)
	case op.Kind == driver.Renew && op.Write == driver.NoWrite && p.count(shard.Refused) > 0:
		o.amend(p, false, decide) // spread the lock to the nodes that lack it
	case op.Kind == driver.Release && op.Write == driver.Delete:
		o.forget(p, ballot)
	}
	if op.Write != driver.NoWrite {
		o.heads.note(op.Key, op.Version.Next(), next, op.Kind == driver.Renew && op.Write == driver.Replace)
	}
	return applied
}

// readAndAmend is the slow way to replace a record, for a client that does not know its links.
func (o *operation) readAndAmend(decide func(*poll) decision) driver.Result {
	p := o.ask(&request{verb: peek})
	if p.err != nil {
		return unknown(p.err)
	}
	return o.amend(p, true, decide)
}
