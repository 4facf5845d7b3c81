package etcd_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
)

// BenchmarkLockUnlock has 64 goroutines each lock and unlock a name of its own,
// on three members.
func BenchmarkLockUnlock(b *testing.B) {
	for name, newCycle := range map[string]func(*testing.B, *testserver.Etcd) func(name string) error{
		"solocron": ownCycle, "concurrency.Mutex": mutexCycle,
	} {
		cluster := testserver.StartEtcd(b, testserver.EtcdConfig{Members: 3})
		cycle := newCycle(b, cluster)
		b.Run(name, func(b *testing.B) {
			var begun atomic.Int64
			var workers sync.WaitGroup
			for worker := range 64 {
				workers.Go(func() {
					for begun.Add(1) <= int64(b.N) {
						if err := cycle(strconv.Itoa(worker)); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			workers.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "cycles/s")
		})
		for _, node := range cluster.Nodes {
			node.Kill()
		}
	}
}

func ownCycle(b *testing.B, cluster *testserver.Etcd) func(string) error {
	backend := etcd.New(connect(b, cluster))
	var holders atomic.Int64
	return func(name string) error {
		holder := fmt.Sprint("replica#", holders.Add(1))
		for _, op := range []driver.Op{acquire(name, holder, 30*time.Second), release(name, holder)} {
			if result := once(b, backend, op); result.Answer != driver.Applied {
				return fmt.Errorf("got %+v", result)
			}
		}
		return nil
	}
}

func mutexCycle(b *testing.B, cluster *testserver.Etcd) func(string) error {
	session, err := concurrency.NewSession(connect(b, cluster))
	must(b, err)
	return func(name string) error {
		mutex := concurrency.NewMutex(session, "mutex/"+name)
		if err := mutex.Lock(b.Context()); err != nil {
			return err
		}
		return mutex.Unlock(b.Context())
	}
}

// BenchmarkFirings does the store's work for 500 jobs that come due together, on
// three members: one replica claims and releases them, and another looks.
func BenchmarkFirings(b *testing.B) {
	const jobs = 500
	cluster := testserver.StartEtcd(b, testserver.EtcdConfig{Members: 3})
	first, second := etcd.New(connect(b, cluster)), etcd.New(connect(b, cluster))
	record, line := strings.Repeat("r", 70), strings.Repeat("l", 150)
	ops, versions := make([]driver.Op, jobs), make([]driver.Version, jobs)
	for firing := 0; b.Loop(); firing++ {
		holder := fmt.Sprint("replica#", firing)
		for i := range ops {
			ops[i] = writing(acquire(strconv.Itoa(i), holder, 30*time.Second), versions[i], record)
		}
		for i, claim := range all(b, first, driver.Applied, ops...) {
			ops[i] = writing(release(strconv.Itoa(i), holder), claim.Entry.Version, record, line)
			versions[i] = claim.Entry.Version.Next()
		}
		all(b, first, driver.Applied, ops...)
		for i := range ops {
			ops[i] = get(strconv.Itoa(i))
		}
		all(b, second, driver.Applied, ops...)
	}
	b.ReportMetric(float64(jobs*b.N)/b.Elapsed().Seconds(), "firings/s")
}
