//go:build unix

package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/internal/promises"
)

// A replica is one process of `scheduler run`.
type replica struct {
	t       testing.TB
	id      string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
	// diedAt is set once it has exited.
	diedAt  time.Time
	started time.Time
	// faults are the signals that it was sent.
	faults []promises.Fault
}

// program returns a command line of the program whose handler writes in dir.
func program(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), dirVariable+"="+dir, "GORACE=atexit_sleep_ms=0")
	_, err = cmd.StdinPipe() // it stays open until the command has been waited for
	must(t, err)
	return cmd
}

func startReplica(t testing.TB, dir, id string, args ...string) *replica {
	t.Helper()
	r := &replica{t: t, id: id, logPath: filepath.Join(dir, id+".log"), exited: make(chan struct{}), started: time.Now()}
	log, err := os.Create(r.logPath)
	must(t, err)
	defer log.Close()
	r.cmd = program(t, dir, append([]string{"run"}, args...)...)
	r.cmd.Stdout, r.cmd.Stderr = log, log
	must(t, r.cmd.Start())
	go func() {
		defer close(r.exited)
		_ = r.cmd.Wait() // its status is in ProcessState
		r.diedAt = time.Now()
	}()
	t.Cleanup(r.examine)
	return r
}

var crash = regexp.MustCompile(`(?ms)^(panic: |fatal error: |WARNING: DATA RACE).*`)

// examine ends the replica, and looks in its log for what no test expects.
func (r *replica) examine() {
	r.kill()
	log := r.log()
	if report := crash.FindString(log); report != "" {
		r.t.Errorf("%s: %.8000s", r.id, report)
	}
	if r.t.Failed() {
		var notable []string
		for line := range strings.Lines(log) {
			if !strings.Contains(line, `"run":`) {
				notable = append(notable, line)
			}
		}
		r.t.Logf("%s ended its log with:\n%s", r.id, strings.Join(notable[max(0, len(notable)-10):], ""))
	}
}

func (r *replica) log() string {
	log, err := os.ReadFile(r.logPath)
	must(r.t, err)
	return string(log)
}

func (r *replica) awaitLog(text string) {
	r.t.Helper()
	testserver.Await(r.t, fmt.Sprintf("%s to log %q", r.id, text), func() error {
		alive := r.alive()
		if log := r.log(); strings.Contains(log, text) {
			return nil
		} else if !alive {
			r.t.Fatalf("%s exited without logging %q:\n%.2000s", r.id, text, log)
		}
		return errNotYet
	})
}

func (r *replica) awaitJoined() {
	r.t.Helper()
	r.awaitLog(joined)
}

const joined = `"message":"joined"`

// joinedAt returns the zero time if the replica never did.
func (r *replica) joinedAt() time.Time {
	var entry struct{ Time time.Time }
	for line := range strings.Lines(r.log()) {
		if strings.Contains(line, joined) {
			must(r.t, json.Unmarshal([]byte(line), &entry))
			break
		}
	}
	return entry.Time
}

func (r *replica) alive() bool {
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

var faultOf = map[syscall.Signal]promises.Kind{
	syscall.SIGKILL: promises.Crash, syscall.SIGTERM: promises.Stop, syscall.SIGSTOP: promises.Freeze,
}

func (r *replica) signal(signal syscall.Signal) {
	r.t.Helper()
	if kind, isFault := faultOf[signal]; isFault && r.alive() {
		r.faults = append(r.faults, promises.Fault{Kind: kind, Replica: r.id, From: time.Now()})
	}
	if err := r.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		must(r.t, err)
	}
}

func (r *replica) kill() {
	r.signal(syscall.SIGKILL)
	<-r.exited
}

func (r *replica) freeze() { r.signal(syscall.SIGSTOP) }

func (r *replica) thaw() {
	r.signal(syscall.SIGCONT)
	r.faults[len(r.faults)-1].Until = time.Now()
}

// stop drains the replica.
func (r *replica) stop() {
	r.t.Helper()
	r.signal(syscall.SIGTERM)
	r.awaitExit()
}

func (r *replica) awaitExit() {
	r.t.Helper()
	await(r.t, r.id+" to exit", func() bool { return !r.alive() })
	if !r.cmd.ProcessState.Success() {
		r.t.Errorf("%s ended with %v", r.id, r.cmd.ProcessState)
	}
}

var errNotYet = errors.New("it has not happened")

func await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	testserver.Await(t, what, func() error {
		if happened() {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
		return errNotYet
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
