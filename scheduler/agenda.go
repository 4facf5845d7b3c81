package scheduler

import (
	"container/heap"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// An agenda says which jobs to look at when. Jobs that fire together share a
// bucket, so a burst costs one heap operation.
type agenda struct {
	buckets map[state.Time][]*job
	times   minHeap[state.Time]
}

func newAgenda() agenda {
	return agenda{
		buckets: map[state.Time][]*job{},
		times:   minHeap[state.Time]{less: func(a, b state.Time) bool { return a < b }},
	}
}

// add sets the time at which a job wakes. Its earlier entry is left to lapse.
func (a *agenda) add(j *job, at state.Time) {
	if j.wake == at {
		return
	}
	bucket, exists := a.buckets[at]
	if !exists {
		a.times.push(at)
	}
	j.wake, a.buckets[at] = at, append(bucket, j)
}

// next returns the earliest time on the agenda, or zero.
func (a *agenda) next() state.Time {
	if a.times.Len() == 0 {
		return 0
	}
	return a.times.items[0]
}

// wakeDue wakes the jobs whose time has come.
func (a *agenda) wakeDue(now state.Time, wake func(*job)) {
	for at := a.next(); at != 0 && at <= now; at = a.next() {
		for _, j := range a.buckets[a.times.pop()] {
			if j.wake == at {
				j.wake = 0
				wake(j)
			}
		}
		delete(a.buckets, at)
	}
}

// A minHeap adapts a slice to container/heap.
type minHeap[T any] struct {
	items []T
	less  func(a, b T) bool
}

func (h *minHeap[T]) push(item T) { heap.Push(h, item) }
func (h *minHeap[T]) pop() T      { return heap.Pop(h).(T) }

func (h *minHeap[T]) Len() int           { return len(h.items) }
func (h *minHeap[T]) Less(i, j int) bool { return h.less(h.items[i], h.items[j]) }
func (h *minHeap[T]) Swap(i, j int)      { h.items[i], h.items[j] = h.items[j], h.items[i] }
func (h *minHeap[T]) Push(item any)      { h.items = append(h.items, item.(T)) }

func (h *minHeap[T]) Pop() any {
	last := len(h.items) - 1
	item := h.items[last]
	clear(h.items[last:])
	h.items = h.items[:last]
	return item
}
