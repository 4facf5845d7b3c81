package locking_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/locking/redislua"
)

func BenchmarkLockAndUnlock(b *testing.B) {
	for _, store := range []struct {
		name    string
		backend driver.Backend
	}{{"memory", memory.New()}, {"redis", redislua.New(testserver.StartRedis(b).Client())}} {
		for _, goroutines := range []int{1, 64} {
			b.Run(store.name+"/"+strconv.Itoa(goroutines), func(b *testing.B) {
				b.ReportAllocs()
				locker := locking.New(store.backend)
				var group sync.WaitGroup
				for i := range goroutines {
					group.Go(func() { cycle(b, locker, strconv.Itoa(i), (b.N+i)/goroutines) })
				}
				group.Wait()
			})
		}
	}
}

func cycle(b *testing.B, locker *locking.Locker, name string, times int) {
	for range times {
		lock, err := locker.Lock(context.Background(), name)
		if err == nil {
			err = lock.Unlock()
		}
		if err != nil {
			b.Error(err)
			return
		}
	}
}
