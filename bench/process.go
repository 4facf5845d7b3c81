package main

import (
	"os"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// processes are measured together. They are given by their IDs.
type processes []int

// children returns the processes that this one has started and that still run.
func children(tb testing.TB) (found processes) {
	all, err := procfs.AllProcs()
	must(tb, err)
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() {
			found = append(found, process.PID)
		}
	}
	return found
}

// cpu is the time that they have spent on a core, in user and kernel mode.
func (p processes) cpu(tb testing.TB) (total time.Duration) {
	for _, pid := range p {
		// This is clock_getcpuclockid(3). The counts in /proc/PID/stat move only every 10 ms.
		const schedulerClock = 2
		var spent unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &spent); err != nil {
			tb.Fatalf("process %d has ended: %v", pid, err)
		}
		total += time.Duration(spent.Nano())
	}
	return total
}

// rss is the resident memory of the largest, in bytes.
func (p processes) rss(tb testing.TB) int {
	return worst(p, func(pid int) int {
		process, err := procfs.NewProc(pid)
		must(tb, err)
		stat, err := process.Stat()
		must(tb, err)
		return stat.ResidentMemory()
	})
}
