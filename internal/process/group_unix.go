//go:build unix

package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// reaperScript learns the group, then waits on a pipe that only this process
// can write to. However this process dies, the pipe closes.
const reaperScript = `trap '' HUP INT TERM; read -r group && { read -r _; kill -s KILL -- "-$group"; }`

// Shell returns the command that runs script in the system's shell.
func Shell(script string) *exec.Cmd { return exec.Command("/bin/sh", "-c", script) }

// group is a command's process group, and the reaper that stands by to kill it.
type group struct {
	id          int
	reaper      *exec.Cmd
	lifeline    io.WriteCloser
	hasTerminal bool
}

// newGroup starts the reaper first, so that the command is never without one.
func newGroup(cmd *exec.Cmd, foreground bool) (*group, error) {
	g := &group{reaper: Shell(reaperScript)}
	g.reaper.Env, g.reaper.Dir = []string{}, "/"
	g.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // to survive a kill of our own group
	var err error
	if g.lifeline, err = g.reaper.StdinPipe(); err == nil {
		err = g.reaper.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("commands need /bin/sh to watch over them: %w", err)
	}
	if g.hasTerminal = foreground && inForeground(); g.hasTerminal {
		// The command inherits this. Suspended, it would hang with the terminal in its hands.
		signal.Ignore(syscall.SIGTSTP)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Foreground: g.hasTerminal, Ctty: syscall.Stdin}
	dieWithParent(cmd.SysProcAttr)
	return g, nil
}

func inForeground() bool {
	owner, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // it cannot fail for ourselves
	return err == nil && owner == own
}

func (g *group) adopt(leader *os.Process) {
	g.id = leader.Pid
	_, _ = fmt.Fprintln(g.lifeline, g.id) // it fails only if someone has killed the reaper
}

func (g *group) signal(s os.Signal) {
	if number, ok := s.(syscall.Signal); ok {
		_ = syscall.Kill(-g.id, number) // the group may be gone already
	}
}

func (g *group) terminate() {
	g.signal(syscall.SIGTERM)
	g.signal(syscall.SIGCONT) // a stopped process could not act on it
}

func (g *group) alive() bool { return syscall.Kill(-g.id, 0) == nil && hasLiveMember(g.id) }

// close is called after the leader has been waited for.
func (g *group) close() {
	_ = g.reaper.Process.Kill() // before its pipe closes: the group's number may be reused
	_ = g.reaper.Wait()
	// As process 1 of a container we inherit the group's orphans, and must bury them.
	for g.id != 0 {
		if pid, _ := syscall.Wait4(-g.id, nil, syscall.WNOHANG, nil); pid <= 0 {
			break
		}
	}
	if g.hasTerminal {
		signal.Ignore(syscall.SIGTTOU) // which taking the terminal back would raise
		own, _ := unix.Getpgid(0)
		_ = unix.IoctlSetPointerInt(syscall.Stdin, unix.TIOCSPGRP, own)
	}
}
