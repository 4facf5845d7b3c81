// Package batch lets concurrent calls share round trips. A call is sent at once
// if nothing is under way. Whatever queues up meanwhile goes out together next,
// so no call waits for a batch to fill. An idle Group has no goroutine.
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
)

// A Group sends requests of type Q in batches and hands back replies of type R.
type Group[Q, R any] struct {
	send  func([]Q) []R
	limit int

	mu        sync.Mutex
	queue     []call[Q, R]
	spare     []call[Q, R] // the room of a batch that is done, for the next queue
	busy      bool
	turn      int // changes when the sender is overtaken
	overtaken int
	timer     *time.Timer
	timing    bool
}

// A call from Do has a context, and one from Go a deadline.
type call[Q, R any] struct {
	ctx      context.Context
	deadline time.Time
	queued   time.Time
	requests []Q
	answer   func([]R)
}

// New returns a Group that passes send at most limit requests at a time. Send
// returns one reply for each, in order. It may be called concurrently, and must
// give up by itself on a store that hangs.
func New[Q, R any](limit int, send func([]Q) []R) *Group[Q, R] {
	return &Group[Q, R]{send: send, limit: limit}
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
	if !g.busy && ctx.Done() == nil { // nothing can interrupt the caller, so it can do the work
		turn := g.turn
		g.busy = true
		g.mu.Unlock()
		replies := g.send(requests)
		if calls := g.next(turn, nil); calls != nil {
			go g.drain(turn, calls)
		}
		return replies, nil
	}

	done := make(chan []R, 1)
	g.submit(call[Q, R]{ctx: ctx, requests: requests, answer: func(replies []R) { done <- replies }})
	g.mu.Unlock()
	select {
	case replies := <-done:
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
	g.submit(call[Q, R]{deadline: deadline, requests: []Q{request}, answer: func(replies []R) { answer(replies[0]) }})
}

func (g *Group[Q, R]) submit(c call[Q, R]) {
	if !g.busy {
		g.busy = true
		go g.drain(g.turn, []call[Q, R]{c})
		return
	}
	c.queued = time.Now()
	g.queue = append(g.queue, c)
	g.checkIn(patience)
}

// drain sends calls, and then whatever has queued up, while the turn is its own.
func (g *Group[Q, R]) drain(turn int, calls []call[Q, R]) {
	for ; calls != nil; calls = g.next(turn, calls) {
		replies := g.send(join(calls))
		for _, c := range calls {
			n := len(c.requests)
			c.answer(replies[:n:n])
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
	if len(g.queue) == 0 {
		g.busy = false
		return nil
	}
	return g.take()
}

func (g *Group[Q, R]) dropAbandoned() {
	if len(g.queue) == 0 {
		return
	}
	now := time.Now()
	g.queue = slices.DeleteFunc(g.queue, func(c call[Q, R]) bool {
		if c.ctx == nil {
			return now.After(c.deadline)
		}
		return c.ctx.Err() != nil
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
	if left := patience - time.Since(g.queue[0].queued); left > 0 {
		g.checkIn(left)
		return
	}
	if g.overtaken < maxOvertaken {
		g.overtaken++
		g.turn++
		go g.drain(g.turn, g.take())
	}
	g.checkIn(patience)
}
