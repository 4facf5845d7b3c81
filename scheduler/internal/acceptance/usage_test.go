//go:build unix

package acceptance

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/promises"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// longEnough is when the pools of connections and memory have filled, so that nothing should grow.
const longEnough = 5 * time.Minute

const storeBytes = "store_bytes_less_history"

// gauges must stay flat, but for so much noise. All but storeBytes are metrics of the spared replica.
var gauges = map[string]float64{
	"go_goroutines": 20, "process_open_fds": 10, "go_memstats_next_gc_bytes": 1 << 20, "process_resident_memory_bytes": 2 << 20,
	storeBytes: 8 << 10,
}

// A sample has the gauges at one moment.
type sample map[string]float64

func (c *chaos) sample() {
	c.t.Helper()
	response, err := http.Get("http://" + c.admin + "/metrics")
	must(c.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(c.t, err)
	now := sample{storeBytes: float64(c.victim.size())}
	for line := range strings.Lines(string(page)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); gauges[name] > 0 {
			now[name], err = strconv.ParseFloat(value, 64)
			must(c.t, err)
		}
	}
	if len(now) != len(gauges) {
		c.t.Fatalf("of %v, the metrics have only %v", gauges, now)
	}
	c.samples = append(c.samples, now)
}

// report logs what was done, and the median of each gauge in each third of the
// run. In a long one, the last may be a tenth above the second, and the noise.
func (c *chaos) report() {
	c.t.Helper()
	outcomes := map[state.Status]int{}
	for _, stored := range c.mustRead() {
		for _, outcome := range stored.History {
			outcomes[outcome.Status] += outcome.Count
		}
	}
	kept, err := promises.ReadStore(c.t.Context(), c.store.backend, "")
	must(c.t, err)
	for name, stored := range kept {
		if most := driver.Lanes * 2 * c.historyRuns; len(stored.History) > most { // a store trims now and then
			c.t.Errorf("%s has %d lines of history, want at most %d", name, len(stored.History), most)
		}
	}
	c.t.Logf("%d faults, %d replicas, %d calls; in the history: %v", c.struck, len(c.replicas), len(c.calls), outcomes)
	for _, name := range slices.Sorted(maps.Keys(gauges)) {
		var thirds [3]float64
		for i := range thirds {
			thirds[i] = median(c.samples[i*len(c.samples)/3:(i+1)*len(c.samples)/3], name)
		}
		c.t.Logf("%s by thirds: %.0f", name, thirds)
		if *chaosFor >= longEnough && thirds[2] > 1.1*thirds[1]+gauges[name] {
			c.t.Errorf("%s grows", name)
		}
	}
}

func median(samples []sample, name string) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, s[name])
	}
	slices.Sort(values)
	return values[len(values)/2]
}
