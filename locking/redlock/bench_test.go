package redlock_test

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/go-redsync/redsync/v4"
	pools "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/probe"
	"github.com/solocron/solocron/locking/redlock"
)

func BenchmarkLocksFrom64Goroutines(b *testing.B) {
	nodes := testserver.StartNodes(b, 5)
	locker := locking.New(redlock.New(clients(nodes)...))
	var all []pools.Pool
	for _, client := range clients(nodes) {
		all = append(all, goredis.NewPool(client))
	}
	for name, lockAndUnlock := range map[string]func(string) error{
		"redlock": func(name string) error {
			lock, err := locker.Lock(b.Context(), name)
			if err != nil {
				return err
			}
			return lock.Unlock()
		},
		"redsync": func(name string) error {
			mutex := redsync.New(all...).NewMutex(name)
			if err := mutex.Lock(); err != nil {
				return err
			}
			_, err := mutex.Unlock()
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			var goroutines atomic.Int32
			b.SetParallelism(64 / runtime.GOMAXPROCS(0))
			b.RunParallel(func(pb *testing.PB) {
				for own := fmt.Sprint(goroutines.Add(1)); pb.Next(); {
					if err := lockAndUnlock(own); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}

// BenchmarkFirings claims, releases and reads 300 jobs.
func BenchmarkFirings(b *testing.B) {
	backend := redlock.New(clients(testserver.StartNodes(b, 5))...)
	ops := make([]driver.Op, 300)
	for n := 0; b.Loop(); n++ {
		for _, kind := range []driver.Kind{driver.Acquire, driver.Release, driver.Get} {
			for i := range ops {
				ops[i] = probe.Writing(probe.Op(kind, fmt.Sprint(i), fmt.Sprint(n)), ops[i].Version, "record")
			}
			for i, result := range backend.Apply(b.Context(), ops) {
				if ops[i].Version = result.Entry.Version; result.Answer != driver.Applied {
					b.Fatal(result)
				}
			}
		}
	}
	b.ReportMetric(float64(b.N*len(ops))/b.Elapsed().Seconds(), "firings/s")
}
