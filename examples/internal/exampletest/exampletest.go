// Package exampletest runs an example's program from its tests, as a user would
// from a shell. The test binary stands in for the program, so nothing is built.
package exampletest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
)

const asProgram = "SOLOCRON_TEST_AS_PROGRAM"

// Main is the body of TestMain. In a process that a Shell started, it calls program.
func Main(m *testing.M, program func()) {
	if os.Getenv(asProgram) != "" {
		program()
		return
	}
	m.Run()
}

// A Shell runs the program in a copy of the example's folder.
type Shell struct {
	// Dir is that copy.
	Dir string
	t   *testing.T
	env []string
}

// New starts a Redis, and returns a Shell whose REDIS_URL names it.
func New(t *testing.T) Shell {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	env := []string{asProgram + "=1", "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "REDIS_URL=" + testserver.StartRedis(t).URL()}
	return Shell{Dir: dir, t: t, env: env}
}

// With returns a Shell that has more variables, each as NAME=VALUE.
func (s Shell) With(variables ...string) Shell {
	s.env = append(s.env[:len(s.env):len(s.env)], variables...)
	return s
}

func (s Shell) command(args []string) *exec.Cmd {
	s.t.Helper()
	program, err := os.Executable()
	if err != nil {
		s.t.Fatal(err)
	}
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.Dir, s.env
	return cmd
}

// Start leaves the program running. When the test ends it gets SIGTERM, and must exit 0.
func (s Shell) Start(args ...string) {
	s.t.Helper()
	cmd := s.command(args)
	cmd.Stderr = s.t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		if err := cmd.Wait(); !cmd.ProcessState.Success() {
			s.t.Errorf("%q: %v", args, err)
		}
	})
}

// Run fails the test unless the program exits with a status, having printed a
// match for pattern.
func (s Shell) Run(status int, pattern string, args ...string) {
	s.t.Helper()
	if err := s.check(status, pattern, args); err != nil {
		s.t.Fatal(err)
	}
}

// Await runs the program until it succeeds and prints a match for pattern.
func (s Shell) Await(pattern string, args ...string) {
	s.t.Helper()
	testserver.Await(s.t, pattern, func() error { return s.check(0, pattern, args) })
}

func (s Shell) check(status int, pattern string, args []string) error {
	cmd := s.command(args)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == status && regexp.MustCompile(pattern).Match(output) {
		return nil
	}
	return errors.Join(err, fmt.Errorf("%q: want status %d and %#q, got:\n%s", args, status, pattern, output))
}
