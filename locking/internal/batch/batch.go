// Package batch lets concurrent calls share round trips. A call is sent at once
// if nothing is under way. Whatever queues up meanwhile goes out together next,
// so no call waits for a batch to fill. A queue that is worth a round trip of its
// own does not wait for those under way, while they are few. Calls may therefore
// reach the store out of order. An idle Group has no goroutine.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// patience is how long a round trip may hold up the queue. After that the
	// queue moves on without it, so one dead connection delays nobody else.
	patience = 50 * time.Millisecond
	// maxOvertaken bounds the round trips that a store which hangs can collect.
	maxOvertaken = 8
	// A batch that is worth a round trip of its own does not wait for the last, so
	// that the callers and the store work at the same time.
	fullEnough = 20
)

// A Group sends requests of type Q in batches and hands back replies of type R.
type Group[Q, R any] struct {
	send              func([]Q) []R
	limit, maxSenders int
	// replies has channels that are empty and that no sender holds.
	replies sync.Pool

	mu        sync.Mutex
	queue     []call[Q, R]
	since     time.Time    // when the queue began to wait for the present round trip
	spare     []call[Q, R] // the room of a batch that is done, for the next queue
	queued    int          // the requests in the queue
	senders   int          // those of this turn
	turn      int          // changes when the senders are overtaken
	overtaken int
	timer     *time.Timer
	timing    bool
}

// A call from Do has a context and a channel. One from Go has a deadline and a function.
type call[Q, R any] struct {
	requests []Q
	ctx      context.Context
	done     chan []R
	deadline time.Time
	answer   func(R)
}

// New returns a Group that passes send at most limit requests at a time. Send
// returns one reply for each, in order, and must give up by itself on a store that
// hangs. Up to senders goroutines call it at once, and more if those are slow.
func New[Q, R any](limit, senders int, send func([]Q) []R) *Group[Q, R] {
	return &Group[Q, R]{send: send, limit: limit, maxSenders: senders, replies: sync.Pool{New: func() any { return make(chan []R, 1) }}}
}

// Do returns the replies to requests, or the error of ctx as soon as it ends.
// The requests may still be sent after that, so the caller must not change them.
func (g *Group[Q, R]) Do(ctx context.Context, requests []Q) ([]R, error) {
	if len(requests) <= g.limit {
		return g.do(ctx, requests)
	}
	all := make([]R, 0, len(requests))
	for part := range slices.Chunk(requests, g.limit) {
		replies, err := g.do(ctx, part)
		if err != nil {
			return nil, err
		}
		all = append(all, replies...)
	}
	return all, nil
}

func (g *Group[Q, R]) do(ctx context.Context, requests []Q) ([]R, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	g.mu.Lock()
	if g.senders == 0 && ctx.Done() == nil { // nothing can interrupt the caller, so it can do the work
		turn := g.turn
		g.senders++
		g.mu.Unlock()
		replies := g.send(requests)
		if calls := g.next(turn, nil); calls != nil {
			go g.drain(turn, calls)
		}
		return replies, nil
	}

	done := g.replies.Get().(chan []R)
	g.submit(call[Q, R]{ctx: ctx, requests: requests, done: done})
	g.mu.Unlock()
	select {
	case replies := <-done:
		g.replies.Put(done)
		return replies, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Go sends one request without waiting, and passes its reply to answer, which
// must not block. A request still queued at the deadline is dropped unanswered.
func (g *Group[Q, R]) Go(deadline time.Time, request Q, answer func(R)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.submit(call[Q, R]{deadline: deadline, requests: []Q{request}, answer: answer})
}

func (g *Group[Q, R]) submit(c call[Q, R]) {
	g.queue, g.queued = append(g.queue, c), g.queued+len(c.requests)
	if len(g.queue) > 1 && g.worthSending() {
		g.dropAbandoned()
	}
	switch {
	case g.worthSending():
		g.senders++
		go g.drain(g.turn, g.take())
	case len(g.queue) == 1:
		g.since = time.Now()
	}
	if len(g.queue) > 0 {
		g.checkIn(patience)
	}
}

func (g *Group[Q, R]) worthSending() bool {
	return len(g.queue) > 0 && g.senders == 0 || g.queued >= fullEnough && g.senders < g.maxSenders
}

// growStack makes room for a client library's frames in one step, while a new
// goroutine has hardly any to adjust.
//
//go:noinline
func growStack(at uint8) byte {
	var frame [8 << 10]byte
	return frame[at]
}

// drain sends calls, and then whatever has queued up, while the turn is its own.
func (g *Group[Q, R]) drain(turn int, calls []call[Q, R]) {
	growStack(0)
	for ; calls != nil; calls = g.next(turn, calls) {
		replies := g.send(join(calls))
		for _, c := range calls {
			n := len(c.requests)
			if c.done != nil {
				c.done <- replies[:n:n]
			} else {
				c.answer(replies[0])
			}
			replies = replies[n:]
		}
	}
}

func join[Q, R any](calls []call[Q, R]) []Q {
	if len(calls) == 1 {
		return calls[0].requests
	}
	size := 0
	for _, c := range calls {
		size += len(c.requests)
	}
	requests := make([]Q, 0, size)
	for _, c := range calls {
		requests = append(requests, c.requests...)
	}
	return requests
}

// next returns the sender's next batch, or nil if it is to stop.
func (g *Group[Q, R]) next(turn int, done []call[Q, R]) []call[Q, R] {
	clear(done)
	g.mu.Lock()
	defer g.mu.Unlock()
	if cap(done) > cap(g.spare) {
		g.spare = done[:0]
	}
	if turn != g.turn {
		g.overtaken--
		return nil
	}
	g.dropAbandoned()
	if g.senders--; !g.worthSending() {
		return nil
	}
	g.senders++
	return g.take()
}

func (g *Group[Q, R]) dropAbandoned() {
	if len(g.queue) == 0 {
		return
	}
	now := time.Now()
	g.queue = slices.DeleteFunc(g.queue, func(c call[Q, R]) bool {
		abandoned := c.ctx == nil && now.After(c.deadline) || c.ctx != nil && c.ctx.Err() != nil
		if abandoned {
			g.queued -= len(c.requests)
		}
		return abandoned
	})
}

func (g *Group[Q, R]) take() []call[Q, R] {
	n, size := 0, 0
	for ; n < len(g.queue) && size+len(g.queue[n].requests) <= g.limit; n++ {
		size += len(g.queue[n].requests)
	}
	calls := g.queue[:n]
	rest := g.queue[n:]
	g.queue, g.spare = g.spare, nil
	g.queue = append(g.queue, rest...)
	clear(rest)
	g.queued, g.since = g.queued-size, time.Now()
	return calls
}

func (g *Group[Q, R]) checkIn(wait time.Duration) {
	switch {
	case g.timing:
	case g.timer == nil:
		g.timer = time.AfterFunc(wait, g.overtake)
	default:
		g.timer.Reset(wait)
	}
	g.timing = true
}

// overtake starts a new sender if the queue has waited too long for the last.
func (g *Group[Q, R]) overtake() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timing = false
	g.dropAbandoned()
	if len(g.queue) == 0 {
		return
	}
	if left := patience - time.Since(g.since); left > 0 {
		g.checkIn(left)
		return
	}
	if g.overtaken < maxOvertaken {
		g.overtaken, g.senders = g.overtaken+g.senders, 1
		g.turn++
		go g.drain(g.turn, g.take())
	}
	g.checkIn(patience)
}
