package redislua_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
	"github.com/solocron/solocron/locking/redislua"
)

func serverCPU(b *testing.B, server *testserver.Redis) float64 {
	info := shard.ParseInfo(server.Admin.Info(b.Context(), "cpu").Val())
	user, _ := strconv.ParseFloat(info["used_cpu_user"], 64)
	system, _ := strconv.ParseFloat(info["used_cpu_sys"], 64)
	return user + system
}

// BenchmarkFirings does what the scheduler does for 333 firings: a claim, a
// release with a line of history, and a second replica's look.
func BenchmarkFirings(b *testing.B) {
	server := testserver.StartRedis(b)
	backend := redislua.New(server.Client())
	status, err := backend.Status(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	record, lines := bytes.Repeat([]byte("r"), 70), []driver.Line{{Data: bytes.Repeat([]byte("l"), 40)}}
	ops := make([]driver.Op, 333)
	for i := range ops {
		ops[i] = driver.Op{
			Key: driver.Key{Space: "default/jobs", Name: fmt.Sprint("job-", i)}, Lease: 30 * time.Second,
			Match: true, Epoch: status.Epoch, Write: driver.Replace, Record: record, Keep: 100,
		}
	}
	step := func(kind driver.Kind, holder string, lines []driver.Line) {
		for i := range ops {
			ops[i].Kind, ops[i].Holder, ops[i].Append = kind, holder, lines
		}
		for i, result := range backend.Apply(b.Context(), ops) {
			if ops[i].Version = result.Entry.Version; result.Answer != driver.Applied {
				b.Fatal(result)
			}
		}
	}
	b.ReportAllocs()
	before := serverCPU(b, server)
	for n := 0; b.Loop(); n++ {
		holder := fmt.Sprint("replica-1#ABCDEFGHIJ", n)
		step(driver.Acquire, holder, nil)
		step(driver.Release, holder, lines)
		step(driver.Get, "", nil)
	}
	b.ReportMetric((serverCPU(b, server)-before)*1e6/float64(b.N*len(ops)), "redis-µs/firing")
}

func BenchmarkLoneLock(b *testing.B) {
	server := testserver.StartRedis(b)
	backend := redislua.New(server.Client())
	for name, ctx := range map[string]context.Context{"background": context.Background(), "cancellable": b.Context()} {
		b.Run(name, func(b *testing.B) {
			ops := []driver.Op{{Key: driver.Key{Space: "locks", Name: "lone"}, Holder: "holder", Lease: time.Minute}}
			b.ReportAllocs()
			before := serverCPU(b, server)
			for b.Loop() {
				for _, ops[0].Kind = range []driver.Kind{driver.Acquire, driver.Release} {
					if result := backend.Apply(ctx, ops)[0]; result.Answer != driver.Applied {
						b.Fatal(result)
					}
				}
			}
			b.ReportMetric((serverCPU(b, server)-before)*1e6/float64(b.N), "redis-µs/op")
		})
	}
}

func BenchmarkLocksFrom64Goroutines(b *testing.B) {
	server := testserver.StartRedis(b)
	locker := locking.New(redislua.New(server.Client()))
	var goroutines atomic.Int32
	b.ReportAllocs()
	b.SetParallelism(64 / runtime.GOMAXPROCS(0))
	before := serverCPU(b, server)
	b.RunParallel(func(pb *testing.PB) {
		for name := fmt.Sprint(goroutines.Add(1)); pb.Next(); {
			lock, err := locker.Lock(context.Background(), name)
			if err == nil {
				err = lock.Unlock()
			}
			if err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric((serverCPU(b, server)-before)*1e6/float64(b.N), "redis-µs/op")
	b.Log(server.Admin.Info(b.Context(), "commandstats").Val())
}
