package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// dieWithParent covers the moment between the fork and the reaper hearing of it.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// hasLiveMember tells processes from zombies, which stay in their group for
// ever in a container whose process 1 does not wait for orphans.
func hasLiveMember(group int) bool {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return true
	}
	zombies := false
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if id, err := syscall.Getpgid(pid); err != nil || id != group {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The state follows the name, which is in brackets and may hold anything.
		if err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z")) {
			return true
		}
		zombies = true
	}
	return !zombies // with no member in sight, /proc hides them or they have just gone
}
