package notify

import (
	"slices"
	"sync"
)

const (
	maxWaiting = 10_000 // alerts for one webhook
	maxPerPost = 500
)

// A queue holds one webhook's alerts, and counts those that it will never get.
type queue struct {
	filled chan struct{}

	mu      sync.Mutex
	waiting []*alert
	dropped int
}

func newQueue() *queue { return &queue{filled: make(chan struct{}, 1)} }

func (q *queue) add(a *alert) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == maxWaiting {
		q.dropped++
		return
	}
	q.waiting = append(q.waiting, a)
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

// take returns the oldest alerts, if there are any, and how many were dropped
// since it last returned some.
func (q *queue) take() (alerts []*alert, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.waiting), maxPerPost)
	if n == 0 {
		return nil, 0
	}
	alerts, dropped = slices.Clone(q.waiting[:n]), q.dropped
	q.waiting, q.dropped = slices.Delete(q.waiting, 0, n), 0
	return alerts, dropped
}

func (q *queue) drop(count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropped += count
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}
