// Package parallel spreads computing over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do with 0 to n-1, in no order, and returns once all are done. A
// core takes so many at a time, so that no more than those need no goroutine.
func Each(n, atATime int, do func(i int)) {
	var taken atomic.Int64
	work := func() {
		for {
			end := int(taken.Add(int64(atATime)))
			if end-atATime >= n {
				return
			}
			for i := end - atATime; i < min(end, n); i++ {
				do(i)
			}
		}
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	for range min(runtime.GOMAXPROCS(0)-1, (n-1)/atATime) {
		helpers.Go(work)
	}
	work()
}
