package batch_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking/internal/batch"
)

const senders = 3

// A store echoes requests after as many milliseconds as the first of them says.
type store struct {
	mu      sync.Mutex
	batches [][]int
}

func (s *store) send(requests []int) []int {
	s.mu.Lock()
	s.batches = append(s.batches, requests)
	s.mu.Unlock()
	time.Sleep(time.Duration(requests[0]) * time.Millisecond)
	return slices.Clone(requests)
}

// run runs a test in fake time, and checks the batches that it caused.
func run(t *testing.T, limit int, want [][]int, test func(*testing.T, *batch.Group[int, int])) {
	synctest.Test(t, func(t *testing.T) {
		s := &store{}
		test(t, batch.New(limit, senders, s.send))
		time.Sleep(time.Hour)
		s.mu.Lock()
		defer s.mu.Unlock()
		if !slices.EqualFunc(s.batches, want, slices.Equal) {
			t.Errorf("sent %v, want %v", s.batches, want)
		}
	})
}

func start(ctx context.Context, t *testing.T, g *batch.Group[int, int], requests ...int) {
	go func() {
		if replies, err := g.Do(ctx, requests); err != nil || !slices.Equal(replies, requests) {
			t.Errorf("%v got %v, %v", requests, replies, err)
		}
	}()
	synctest.Wait()
}

func TestCallsThatQueueUpShareARoundTripUpToTheLimit(t *testing.T) {
	run(t, 3, [][]int{{5}, {1, 2, 3}, {4}}, func(t *testing.T, g *batch.Group[int, int]) {
		start(context.Background(), t, g, 5)
		start(t.Context(), t, g, 1, 2)
		start(context.Background(), t, g, 3)
		start(t.Context(), t, g, 4)
	})
}

func TestABigCallIsSplit(t *testing.T) {
	run(t, 2, [][]int{{1, 2}, {3, 4}, {5}}, func(t *testing.T, g *batch.Group[int, int]) {
		start(t.Context(), t, g, 1, 2, 3, 4, 5)
	})
}

func TestAnAbandonedCallReturnsAtOnceAndIsNotSent(t *testing.T) {
	run(t, 9, [][]int{{10}}, func(t *testing.T, g *batch.Group[int, int]) {
		start(t.Context(), t, g, 10)
		began := time.Now()
		g.Go(began.Add(time.Millisecond), 2, func(int) { t.Error("a request was sent after its deadline") })
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := g.Do(ctx, []int{1}); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestARoundTripThatHangsIsOvertaken(t *testing.T) {
	run(t, 9, [][]int{{60_000}, {1}, {2}}, func(t *testing.T, g *batch.Group[int, int]) {
		start(context.Background(), t, g, 60_000)
		for _, call := range []struct {
			request int
			within  time.Duration
		}{{1, 100 * time.Millisecond}, {2, 2 * time.Millisecond}} {
			began := time.Now()
			if _, err := g.Do(t.Context(), []int{call.request}); err != nil || time.Since(began) > call.within {
				t.Errorf("request %d got %v after %v", call.request, err, time.Since(began))
			}
		}
	})
}

// full returns a call that is worth a round trip of its own.
func full(takes int) []int { return slices.Repeat([]int{takes}, batch.FullEnough) }

func TestAFullBatchDoesNotWaitWhileFewAreUnderWay(t *testing.T) {
	want := append(slices.Repeat([][]int{full(10)}, senders), full(1))
	run(t, 100, want, func(t *testing.T, g *batch.Group[int, int]) {
		began := time.Now()
		for range senders {
			go func() {
				if _, err := g.Do(t.Context(), full(10)); err != nil || time.Since(began) != 10*time.Millisecond {
					t.Errorf("a full batch got %v after %v", err, time.Since(began))
				}
			}()
		}
		synctest.Wait()
		if _, err := g.Do(t.Context(), full(1)); err != nil || time.Since(began) != 11*time.Millisecond {
			t.Errorf("one batch too many got %v after %v", err, time.Since(began))
		}
	})
}

func TestAnAbandonedCallDoesNotGoOutWithAFullBatch(t *testing.T) {
	run(t, 100, [][]int{{10}, full(1)}, func(t *testing.T, g *batch.Group[int, int]) {
		start(t.Context(), t, g, 10)
		g.Go(time.Now(), 2, func(int) { t.Error("a request was sent after its deadline") })
		time.Sleep(time.Millisecond)
		start(t.Context(), t, g, full(1)...)
	})
}
