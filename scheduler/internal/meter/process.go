package meter

import (
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"
)

var started = time.Now()

// processFamilies have the names that Prometheus's client gives them.
func processFamilies() []Family {
	return append([]Family{
		{Name: "go_info", Help: "The version of Go.", Kind: Gauge, Labels: []string{"version"}, Series: []Series{{Labels: []string{runtime.Version()}, Value: 1}}},
		ofRuntime(Gauge, "go_goroutines", "Goroutines that exist.", "/sched/goroutines:goroutines"),
		ofRuntime(Gauge, "go_threads", "Threads that the runtime owns.", "/sched/threads/total:threads"),
		ofRuntime(Gauge, "go_memstats_heap_alloc_bytes", "Bytes of the heap in objects.", "/memory/classes/heap/objects:bytes"),
		ofRuntime(Counter, "go_memstats_alloc_bytes_total", "Bytes ever allocated on the heap.", "/gc/heap/allocs:bytes"),
		ofRuntime(Gauge, "go_memstats_sys_bytes", "Bytes that the runtime has mapped.", "/memory/classes/total:bytes"),
		single(Gauge, "process_start_time_seconds", "When the process started, in Unix time.", float64(started.UnixMilli())/1000),
	}, kernelFamilies()...)
}

func ofRuntime(kind Kind, name, help, key string) Family {
	sample := []metrics.Sample{{Name: key}}
	metrics.Read(sample)
	return single(kind, name, help, float64(sample[0].Value.Uint64()))
}

// kernelFamilies returns nothing where there is no /proc like Linux's.
func kernelFamilies() (families []Family) {
	const userTime, systemTime, resident, ticksPerSecond = 14, 15, 24, 100 // as in proc(5)
	stat, _ := os.ReadFile("/proc/self/stat")
	// The second field is the program's name in brackets, which may hold anything.
	fields := strings.Fields(string(stat)[strings.LastIndex(string(stat), ")")+1:])
	field := func(n int) float64 {
		value, _ := strconv.ParseFloat(fields[n-3], 64) // the kernel writes numbers
		return value
	}
	if len(fields) >= resident {
		families = append(families,
			single(Counter, "process_cpu_seconds_total", "User and system CPU time spent.", (field(userTime)+field(systemTime))/ticksPerSecond),
			single(Gauge, "process_resident_memory_bytes", "Resident memory.", field(resident)*float64(os.Getpagesize())))
	}
	if open, err := os.ReadDir("/proc/self/fd"); err == nil {
		families = append(families, single(Gauge, "process_open_fds", "Open file descriptors.", float64(len(open))))
	}
	return families
}
