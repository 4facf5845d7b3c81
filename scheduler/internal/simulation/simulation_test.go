package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/scheduler/internal/promises"
)

var (
	seeds  = flag.Uint64("seeds", 300, "how many seeds to run")
	first  = flag.Uint64("first", 1, "the first seed to run")
	replay = flag.Uint64("seed", 0, "run this seed alone, and print all that happens")
)

// hangAfter is real time. A goroutine that never waits stops the fake clock for good.
const hangAfter = 2 * time.Minute

func TestPromisesHoldUnderFaults(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // goroutines then take turns in much the same order
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	from, count := *first, *seeds
	if *replay != 0 {
		from, count = *replay, 1
	}
	for seed := from; seed < from+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { try(t, seed) })
	}
}

func try(t *testing.T, seed uint64) {
	cryptotest.SetGlobalRandom(t, seed)
	hang := time.AfterFunc(hangAfter, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("seed %d hangs", seed))
	})
	defer hang.Stop()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, seed)
		trace := w.play()
		violations, err := promises.Check(trace)
		if err != nil {
			t.Fatal(err)
		}
		if len(violations) > 0 {
			t.Errorf("seed %d broke %d promises; replay it with -seed %d -v\n%s", seed, len(violations), seed, w.tell(trace, violations))
		} else if *replay != 0 {
			t.Log(w.tell(trace, nil))
		}
	})
}
