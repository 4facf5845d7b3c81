package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

type lockScenario struct {
	label
	store      func(testing.TB) store
	rivals     []library
	goroutines int
	// contended gives each goroutine a client of its own, and all one name to hold for 1 ms.
	contended bool
	// cancellable passes a context that could end, as most callers do.
	cancellable bool
}

var redisRivals = []library{redsyncLocks, bsmLocks, rueidisLocks}

var lockScenarios = []lockScenario{
	{label: label{"alone", "alone"}, store: oneRedis, rivals: redisRivals, goroutines: 1},
	{label: label{"alone-cancellable", "alone, cancellable context"}, store: oneRedis, rivals: redisRivals, goroutines: 1, cancellable: true},
	{label: label{"own-names", "64 goroutines, own names"}, store: oneRedis, rivals: redisRivals, goroutines: 64},
	{label: label{"own-names-cancellable", "64 goroutines, cancellable context"}, store: oneRedis, rivals: redisRivals, goroutines: 64, cancellable: true},
	{label: label{"one-name", "16 clients, one name held 1 ms"}, store: oneRedis, rivals: redisRivals, goroutines: 16, contended: true},
	{label: label{"redlock", "64 goroutines, RedLock on 5"}, store: fiveNodes, rivals: []library{redsyncLocks}, goroutines: 64},
	{label: label{"etcd", "64 goroutines, etcd on 3"}, store: etcdCluster, rivals: []library{etcdMutexes}, goroutines: 64},
}

// A round is one library's turn in a scenario.
type round struct {
	perSecond   float64
	longestWait time.Duration
}

const roundsPerRepeat = 3

// patience is how long after its end a round is given up. A deadline on the
// context would change what is measured.
const patience = 10 * time.Second

func (b *bench) locks(scenarios []lockScenario) {
	length := b.window / 5
	b.table(fmt.Sprintf("Lock and unlock. The libraries take turns, for %d rounds of %s each, so no wait is much longer than that. "+
		"The rate is the median round's, and the wait the longest of all. Above 1, solocron is ahead of that library.", roundsPerRepeat*b.repeats, length),
		"Scenario", "Library", "Per second", "Longest wait ms", "solocron's rate", "solocron's wait")
	for _, s := range scenarios {
		b.attempt(s.title, func(tb testing.TB) {
			libraries := append([]library{ourLocks}, s.rivals...)
			results := s.takeTurns(tb, libraries, roundsPerRepeat*b.repeats, length)
			for i, r := range results {
				rateLead, waitLead := "", ""
				if i > 0 {
					rateLead, waitLead = ratio(results[0].perSecond, r.perSecond), ratio(r.longestWait, results[0].longestWait)
				}
				b.row(s.title, libraries[i].name, figure(r.perSecond), millis(r.longestWait), rateLead, waitLead)
			}
		})
	}
}

// takeTurns returns the result of each library, on one store.
func (s lockScenario) takeTurns(tb testing.TB, libraries []library, turns int, length time.Duration) (results []round) {
	store, clients, rounds := s.store(tb), make([][]locker, len(libraries)), make([][]round, len(libraries))
	for i, library := range libraries {
		clients[i] = slices.Repeat([]locker{library.connect(tb, store)}, s.goroutines)
		for own := 1; s.contended && own < s.goroutines; own++ {
			clients[i][own] = library.connect(tb, store)
		}
		s.play(tb, library, clients[i], length/10) // to connect, and load scripts
	}
	for range turns {
		for i, library := range libraries {
			runtime.GC() // of the last library's garbage
			rounds[i] = append(rounds[i], s.play(tb, library, clients[i], length))
		}
	}
	for _, own := range rounds {
		results = append(results, round{
			median(own, func(r round) float64 { return r.perSecond }),
			worst(own, func(r round) time.Duration { return r.longestWait }),
		})
	}
	return results
}

// play has a goroutine for each client lock and unlock in a loop.
func (s lockScenario) play(tb testing.TB, library library, clients []locker, length time.Duration) round {
	cycles, waits, ends := make([]int, len(clients)), make([]time.Duration, len(clients)), make([]time.Duration, len(clients))
	prefix, began := library.name, time.Now()
	// A stalled waiter is called off, and does not count against its library.
	mayStall := s.contended && library.stalls()
	var group errgroup.Group
	for i, cycle := range clients {
		group.Go(func() error {
			name, holdFor := fmt.Sprint(prefix, "-", i), time.Duration(0)
			if s.contended {
				name, holdFor = prefix, time.Millisecond
			}
			ctx := context.Background()
			if s.cancellable || mayStall {
				var cancel context.CancelFunc
				ctx, cancel = context.WithCancel(ctx)
				defer cancel()
				if mayStall {
					defer time.AfterFunc(length+time.Second, cancel).Stop()
				}
			}
			var asked time.Time
			hold := func() {
				cycles[i], waits[i] = cycles[i]+1, max(waits[i], time.Since(asked))
				time.Sleep(holdFor)
			}
			for asked = time.Now(); ends[i] < length; ends[i] = asked.Sub(began) {
				if err := cycle(ctx, name, hold); err != nil && ctx.Err() != nil {
					return nil
				} else if err != nil {
					return err
				}
				asked = time.Now()
			}
			return nil
		})
	}
	ended := make(chan error, 1)
	go func() { ended <- group.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			tb.Fatalf("%s: %v", prefix, err)
		}
	case <-time.After(length + patience):
		tb.Fatalf("%s: a client was still waiting %s after the round", prefix, patience)
	}
	return round{float64(sum(cycles)) / slices.Max(ends).Seconds(), slices.Max(waits)}
}
