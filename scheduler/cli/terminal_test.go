//go:build linux

package cli_test

import (
	"io"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal starts a program whose screen is the process's stdout, and types ahead.
func (s shell) onTerminal(args ...string) *process {
	s.Helper()
	return s.withTerminal(true, args...)
}

// withTerminal sends SIGHUP on closing only to a program that leads the terminal's session.
func (s shell) withTerminal(leads bool, args ...string) *process {
	s.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	s.check(err)
	s.Cleanup(func() { keyboard.Close() })
	raw, err := keyboard.SyscallConn() // Fd would keep Close from ending a read
	s.check(err)
	var number uint32
	s.check(raw.Control(func(fd uintptr) {
		s.check(unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0))
		number, err = unix.IoctlGetUint32(int(fd), unix.TIOCGPTN)
		s.check(err)
	}))
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|unix.O_NOCTTY, 0)
	s.check(err)
	defer terminal.Close()
	_, err = keyboard.WriteString(s.stdin)
	s.check(err)

	p := s.prepare(args...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = terminal, terminal, terminal
	p.keyboard, p.cmd.SysProcAttr.Setsid, p.cmd.SysProcAttr.Setctty = keyboard, true, leads
	p.copying.Go(func() { _, _ = io.Copy(&p.stdout, keyboard) }) // it fails once the program has exited
	return p.launch()
}

func TestOutputCannotSendCodesToATerminal(t *testing.T) {
	s, _ := newShell(t).onRedis(`jobs:
  - {name: loud, schedule: "@every 1s", handler: command, args: {run: 'printf "\033]0;title\007\302\233 2J"; exit 1'}}
  - {name: chatty, schedule: "@every 1s", handler: log, args: {message: "\e]0;title\a"}}
`)
	plain := s.with("NO_COLOR=1")
	codes := []string{"\x1b", "\a", "\u009b"}
	plain.onTerminal("run", "--id", "a").prints(`\d\d:\d\d:\d\d\.\d{3} ERR a loud: failed .*duration=<?[\d.]+m?s .*\\x1b\]0;title`, `chatty: \\x1b`).lacks(codes...)
	for _, args := range [][]string{{"runs"}, {"runs", "--full"}, {"runs", "-o", "json"}, {"describe", "loud"}} {
		plain.onTerminal(args...).exits(0).prints(`title`).lacks(codes...)
	}
	s.onTerminal("runs", "loud").exits(0).prints("\x1b\\[31mfailed")
}

func TestOnlyAHangupOfItsTerminalStopsDev(t *testing.T) {
	s := newShell(t)
	s.write("jobs.yaml", ticking("tick"))
	dev := s.onTerminal("dev", "--config", "jobs.yaml", "--port", "0").prints(`joined`)
	dev.signal(unix.SIGHUP).prints(`(?s)reloaded.*succeeded`).lacks("stopping")
	s.check(dev.keyboard.Close())
	dev.exits(0)
}

func TestDevStopsWhenItsTerminalClosesWithNoSignal(t *testing.T) {
	s := newShell(t)
	dev := s.withTerminal(false, "dev", "--port", "0").prints(`joined`)
	s.check(dev.keyboard.Close())
	dev.exits(0)
}

func TestAReplicaStopsIfItsTerminalClosesJustAfterTheHangup(t *testing.T) {
	s, _ := newShell(t).onRedis("jobs: []\n")
	replica := s.withTerminal(false, "run").prints(`joined`).signal(unix.SIGHUP).prints(`reloaded`)
	s.check(replica.keyboard.Close())
	replica.exits(0)
}

func TestLockLendsItsCommandTheTerminal(t *testing.T) {
	s, _ := newShell(t).onRedis("")
	s.fed("typed\n").onTerminal("lock", "x", "--", "sh", "-c", `read word; echo "got $word"`).exits(0).prints(`got typed`)
}

func TestDeleteAsksOnATerminal(t *testing.T) {
	s, _ := newShell(t).onRedis("")
	s.fed(`[{name: a, schedule: "@daily", handler: log}, {name: b, schedule: "@daily", handler: log}]`).run(0, "apply", "-")
	s.fed("\n").onTerminal("delete", "a").exits(1).prints(`Delete "a"\? \[y/N\]`)
	s.fed("y\n").onTerminal("delete", "a").exits(0)
	s.onTerminal("delete", "b", "--yes").exits(0)
	s.run(0, "list", "-o", "json").prints(`^\[\]\n$`)
}
