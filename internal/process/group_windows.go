package process

import (
	"os"
	"os/exec"
	"syscall"
)

// Shell returns the command that runs script in the system's shell.
func Shell(script string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + script + `"`} // it has its own rules for quotes
	return cmd
}

// group is only the command itself: Windows has neither process groups nor SIGTERM.
type group struct{ leader *os.Process }

func newGroup(*exec.Cmd, bool) (*group, error) { return &group{}, nil }

func (g *group) adopt(leader *os.Process) { g.leader = leader }
func (g *group) signal(s os.Signal)       { _ = g.leader.Signal(s) }
func (g *group) terminate()               { g.signal(os.Kill) }
func (g *group) alive() bool              { return false } // so Run kills the leader at once
func (g *group) close()                   {}
