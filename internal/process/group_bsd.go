//go:build unix && !linux

package process

import "syscall"

// dieWithParent leaves it all to the reaper, for want of a parent-death signal.
func dieWithParent(*syscall.SysProcAttr) {}

// hasLiveMember need not tell zombies apart, since init waits for orphans here.
func hasLiveMember(int) bool { return true }
