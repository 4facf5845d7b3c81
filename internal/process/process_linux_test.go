package process_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/solocron/solocron/internal/process"
)

const patience = time.Minute

// scriptVariable makes the test binary stand in for a program that runs a script.
const scriptVariable = "PROCESS_TEST_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	cmd := process.Shell(script)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	err := process.Run(context.Background(), cmd, process.Options{Foreground: true})
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	fmt.Println("parent:", err, line)
}

// running is a script under Run whose output the test reads line by line.
type running struct {
	lines  *bufio.Scanner
	cancel context.CancelCauseFunc
	result chan error
}

func start(t *testing.T, script string, opts process.Options) *running {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	_ = reader.SetDeadline(time.Now().Add(patience))
	ctx, cancel := context.WithCancelCause(t.Context())
	r := &running{bufio.NewScanner(reader), cancel, make(chan error, 1)}
	opts.Output = writer
	go func() { r.result <- process.Run(ctx, process.Shell(script), opts) }()
	return r
}

func next(t *testing.T, lines *bufio.Scanner) string {
	t.Helper()
	if !lines.Scan() {
		t.Fatal("no more output:", lines.Err())
	}
	return strings.TrimSpace(lines.Text())
}

func (r *running) wait(t *testing.T) error {
	t.Helper()
	select {
	case err := <-r.result:
		return err
	case <-time.After(patience):
		t.Fatal("Run did not return")
		return nil
	}
}

func awaitDeath(t *testing.T, pid string) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || bytes.Contains(stat, []byte(") Z")) {
			return
		}
	}
	t.Fatalf("process %s lives on", pid)
}

func grace(d time.Duration) process.Options {
	return process.Options{Grace: func() time.Duration { return d }}
}

func TestTheExitStatusIsAsAShellGivesIt(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"exit 3": 3, "kill -s KILL $$": 137, "kill 0": 143} {
		err := process.Run(t.Context(), process.Shell(script), process.Options{})
		if exit, ok := errors.AsType[*process.ExitError](err); !ok || exit.Code != want {
			t.Errorf("%s: %v, want code %d", script, err, want)
		}
	}
	if err := process.Run(t.Context(), exec.Command("./no-such-program"), process.Options{Output: io.Discard}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing program: %v", err)
	}
}

func TestCancellingEndsTheChildrenWithoutUsingUpTheGrace(t *testing.T) {
	t.Parallel()
	r := start(t, "sleep 300 & echo $!; wait", grace(time.Hour))
	child := next(t, r.lines)
	r.cancel(io.ErrClosedPipe)
	if err := r.wait(t); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Run = %v, want the cause", err)
	}
	awaitDeath(t, child)
}

func TestAChildMayCleanUpAfterItsShellHasGone(t *testing.T) {
	t.Parallel()
	r := start(t, `(trap 'sleep 0.5; echo tidy; exit' TERM; echo ready; while :; do sleep 0.05; done) 2>/dev/null & wait`, grace(time.Hour))
	next(t, r.lines)
	r.cancel(nil)
	if line := next(t, r.lines); line != "tidy" || !errors.Is(r.wait(t), context.Canceled) {
		t.Errorf("the child said %q", line)
	}
}

func TestAGroupThatIgnoresSIGTERMIsKilled(t *testing.T) {
	t.Parallel()
	r := start(t, "trap '' TERM; sleep 300 & echo $!; wait", grace(50*time.Millisecond))
	child := next(t, r.lines)
	r.cancel(nil)
	_ = r.wait(t)
	awaitDeath(t, child)
}

func TestWhatACommandLeavesRunningIsEnded(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"sleep 300 & echo $!", "trap '' TERM; sleep 300 & echo $!"} {
		r := start(t, script, process.Options{})
		if err := r.wait(t); err != nil {
			t.Errorf("%s: %v", script, err)
		}
		awaitDeath(t, next(t, r.lines))
	}
}

func TestADaemonThatKeepsTheOutputDoesNotHoldUpTheRun(t *testing.T) {
	t.Parallel()
	r := start(t, `setsid sh -c 'echo $$; kill -s USR1 $1; exec sleep 300' - $$ & trap 'exit 0' USR1; while :; do sleep 0.05; done`, process.Options{})
	daemon, err := strconv.Atoi(next(t, r.lines))
	if err != nil {
		t.Fatal(err)
	}
	_ = r.wait(t)
	if err := syscall.Kill(daemon, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon was not left alone: %v", err)
	}
}

func TestSignalsArePassedOn(t *testing.T) {
	t.Parallel()
	signals := make(chan os.Signal)
	r := start(t, "trap 'exit 7' HUP; echo ready; while :; do sleep 0.05; done", process.Options{Signals: signals})
	next(t, r.lines)
	signals <- syscall.SIGHUP
	if exit, ok := errors.AsType[*process.ExitError](r.wait(t)); !ok || exit.Code != 7 {
		t.Errorf("exit = %v", exit)
	}
}

func parentOf(t *testing.T, script string) *exec.Cmd {
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), scriptVariable+"="+script)
	return parent
}

func TestTheGroupEndsWhenItsParentIsKilled(t *testing.T) {
	t.Parallel()
	parent := parentOf(t, "trap '' TERM HUP; sleep 0.2; sleep 300 & echo $$ $!; wait")
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := parent.StdoutPipe()
	if err := errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	pids := strings.Fields(next(t, bufio.NewScanner(output)))
	if err := syscall.Kill(-parent.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	awaitDeath(t, pids[0])
	awaitDeath(t, pids[1])
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	keyboard = os.NewFile(uintptr(fd), "ptmx")
	if terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	return keyboard, terminal
}

func TestACommandBorrowsTheTerminalAndGivesItBack(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openTerminal(t)
	if _, err := keyboard.WriteString("one\ntwo\n"); err != nil {
		t.Fatal(err)
	}
	parent := parentOf(t, `read -r line; echo "child: $line"`)
	parent.Stdin, parent.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	defer time.AfterFunc(patience, func() { _ = keyboard.Close() }).Stop()
	if output, err := parent.Output(); err != nil || !strings.HasPrefix(string(output), "child: one\nparent: <nil> two\n") {
		t.Errorf("output %q, %v", output, err)
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if err := process.Run(b.Context(), process.Shell(":"), process.Options{Output: io.Discard}); err != nil {
			b.Fatal(err)
		}
	}
}
