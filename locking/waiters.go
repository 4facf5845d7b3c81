package locking

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

const (
	// maxInLine is how many of a Locker's waiters for one name stand in the
	// store's line. The rest queue here, so a crowd costs the store no more.
	maxInLine = 64
	// linger is how long the subscription outlasts the last waiter.
	linger = 200 * time.Millisecond
)

// waiters passes the store's hints, from one subscription, to a Locker's calls.
type waiters struct {
	watcher driver.Watcher // nil if the store gives no hints
	space   string

	mu       sync.Mutex
	byName   map[string][]*waiter // in order of arrival
	watching int                  // how many of them need the subscription
	stop     context.CancelFunc   // nil while there is none
	idle     *time.Timer
}

// A waiter is guarded by waiters.mu.
type waiter struct {
	holder string
	// Most calls never sleep, so until one does, early stands in for its channel.
	woken           chan struct{}
	early, watching bool
}

func (w *waiter) wake() {
	w.early = true
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// woken returns the channel that receives when it may be the waiter's turn.
func (ws *waiters) woken(w *waiter) <-chan struct{} {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.woken == nil {
		if w.woken = make(chan struct{}, 1); w.early {
			w.wake()
		}
	}
	return w.woken
}

func newWaiters(backend driver.Backend, space string) *waiters {
	watcher, _ := backend.(driver.Watcher)
	return &waiters{watcher: watcher, space: space, byName: map[string][]*waiter{}}
}

// join comes before a call's first attempt, so that it misses no hint: a
// subscription that begins later wakes everyone. A waiter that is not yet in
// line is woken when there is room.
func (ws *waiters) join(w *waiter, name, holder string) (inLine bool) {
	w.holder = holder
	ws.mu.Lock()
	defer ws.mu.Unlock()
	queue := ws.byName[name]
	ws.byName[name] = append(queue, w)
	return len(queue) < maxInLine
}

func (ws *waiters) leave(w *waiter, name string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.watching {
		if ws.watching--; ws.watching == 0 {
			ws.idle = time.AfterFunc(linger, ws.unwatch)
		}
	}
	queue := ws.byName[name]
	if len(queue) == 1 {
		delete(ws.byName, name)
		return
	}
	place := slices.Index(queue, w)
	queue = slices.Delete(queue, place, place+1)
	ws.byName[name] = queue
	if place < maxInLine && len(queue) >= maxInLine {
		queue[maxInLine-1].wake()
	}
}

// watch makes sure of the subscription, and reports whether there can be one.
func (ws *waiters) watch(w *waiter) bool {
	if ws.watcher == nil {
		return false
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !w.watching {
		w.watching = true
		ws.watching++
	}
	if ws.idle != nil {
		ws.idle.Stop()
	}
	if ws.stop == nil {
		var ctx context.Context
		ctx, ws.stop = context.WithCancel(context.Background())
		go ws.relay(ws.watcher.Watch(ctx, ws.space))
	}
	return true
}

func (ws *waiters) unwatch() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.watching == 0 && ws.stop != nil {
		ws.stop()
		ws.stop = nil
	}
}

func (ws *waiters) relay(hints <-chan driver.Hint) {
	for hint := range hints {
		ws.mu.Lock()
		if hint.Name != "" {
			wake(ws.byName[hint.Name], hint.Next)
		} else {
			for _, queue := range ws.byName {
				wake(queue, "")
			}
		}
		ws.mu.Unlock()
	}
}

// wake wakes the waiter whose turn it is, or all in line if that is not known.
func wake(queue []*waiter, next string) {
	for _, w := range queue[:min(len(queue), maxInLine)] {
		if next == "" || next == w.holder {
			w.wake()
		}
	}
}
