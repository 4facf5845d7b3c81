// Package testserver starts real servers on loopback for tests and benchmarks,
// and breaks them on request. Each ends with its test and, on Linux, with the
// test binary if that is killed. A missing program fails the test.
package testserver

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"
)

const host = "127.0.0.1"

// patience bounds every wait. It is long because test machines are busy.
const patience = time.Minute

// FreeAddr reserves a loopback TCP address until the test ends, also while
// nothing listens on it.
//
// The port is below the range that the kernel hands out by itself. Other test
// binaries keep off it because this one holds the UDP port of the same number.
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	var addr string
	Await(tb, "a free port", func() error {
		addr = net.JoinHostPort(host, strconv.Itoa(12000+rand.IntN(20000)))
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return errors.Join(err, claim.Close())
		}
		tb.Cleanup(func() { claim.Close() })
		return listener.Close()
	})
	return addr
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// Await calls check until it returns nil, and fails the test if that takes a minute.
func Await(tb testing.TB, what string, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// A process is a server program that can be killed and started again.
type process struct {
	tb      testing.TB
	command []string
	logPath string
	running *os.Process
	exited  chan struct{}
}

// newProcess prepares a command whose output goes to a file in dir.
func newProcess(tb testing.TB, dir string, command ...string) *process {
	p := &process{tb: tb, command: command, logPath: filepath.Join(dir, "server.log")}
	tb.Cleanup(p.Kill)
	return p
}

// start runs the command and waits until ready returns nil.
func (p *process) start(ready func() error) {
	p.tb.Helper()
	log, err := os.Create(p.logPath)
	must(p.tb, err)
	defer log.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		runtime.LockOSThread() // the parent, to the kernel, is the thread that forked
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	must(p.tb, <-started)
	p.running, p.exited = cmd.Process, exited
	Await(p.tb, p.command[0]+" to start", func() error {
		select {
		case <-exited:
			output, _ := os.ReadFile(p.logPath)
			p.tb.Fatalf("%s exited:\n%s", p.command[0], output)
		default:
		}
		return ready()
	})
}

// Kill ends the server as a crash does. It does nothing to one that is down.
func (p *process) Kill() {
	if p.running != nil {
		_ = p.running.Kill()
		<-p.exited
		p.running = nil
	}
}

// Freeze suspends the server. Its connections stay open and get no answers.
func (p *process) Freeze() {
	p.tb.Helper()
	must(p.tb, p.running.Signal(stopSignal))
}

// Thaw resumes a frozen server.
func (p *process) Thaw() {
	p.tb.Helper()
	must(p.tb, p.running.Signal(continueSignal))
}
