//go:build linux

package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/cli"
)

// The two programs under test. stock is cmd/scheduler. custom is this binary,
// acting as a user's program with handlers of its own and without etcd.
var stock, custom string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "billing" {
		billing()
	}
	dir, err := os.MkdirTemp("", "solocron-cli")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := buildPrograms(dir); err != nil {
		log.Panic(err)
	}
	if err := flag.Set("test.parallel", "8"); err != nil { // these tests mostly wait
		log.Panic(err)
	}
	m.Run()
}

func buildPrograms(dir string) error {
	stock, custom = filepath.Join(dir, "scheduler"), filepath.Join(dir, "billing")
	args := []string{"build", "-buildvcs=false", "-ldflags=-w", "-o", stock}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "../../cmd/scheduler")...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	self, err := os.Executable()
	return errors.Join(err, os.Symlink(self, custom))
}

func billing() {
	type invoiceArgs struct {
		Customer string `yaml:"customer"`
	}
	handlers := jobs.NewRegistry()
	jobs.Register(handlers, "invoice", func(_ context.Context, run *jobs.Run, args invoiceArgs) error {
		_, err := fmt.Fprintln(run.Output(), "invoiced", args.Customer)
		return err
	})
	jobs.RegisterFunc(handlers, "leak", func(context.Context) error {
		return jobs.Permanent(fmt.Errorf("cannot log in with %s", os.Getenv("PASSWORD")))
	})
	jobs.RegisterFunc(handlers, "hang", func(context.Context) error { select {} })
	cli.Main(handlers, cli.Version("1.2.3"), cli.Dependencies(func(context.Context) (func(), error) {
		if os.Getenv("DATABASE_DOWN") != "" {
			return nil, errors.New("the database is down")
		}
		fmt.Fprintln(os.Stderr, "database opened")
		return func() { fmt.Fprintln(os.Stderr, "database closed") }, nil
	}))
}

// A shell is a folder and an environment in which to run a program.
type shell struct {
	*testing.T
	program, dir, stdin string
	env                 []string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	return shell{T: t, program: stock, dir: t.TempDir(), env: []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}}
}

func (s shell) with(variables ...string) shell {
	s.env = slices.Concat(s.env, variables)
	return s
}

func (s shell) using(program string) shell {
	s.program = program
	return s
}

func (s shell) fed(stdin string) shell {
	s.stdin = stdin
	return s
}

// onRedis starts a Redis, and names a file that has it and the given text.
func (s shell) onRedis(text string) (shell, *testserver.Redis) {
	server := testserver.StartRedis(s.T)
	s.write("jobs.yaml", storeSection+text)
	return s.with("SOLOCRON_CONFIG=jobs.yaml", "REDIS_URL="+server.URL()), server
}

const storeSection = "store: {url: \"${REDIS_URL}\"}\n"

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) write(name, text string) {
	s.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.check(os.WriteFile(s.path(name), []byte(text), 0o600))
}

// stream is output that can be read while it is written.
type stream struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

type process struct {
	shell
	cmd            *exec.Cmd
	stdout, stderr stream
	exited         chan struct{}
	keyboard       *os.File // of its terminal, if it has one
	copying        sync.WaitGroup
}

func (s shell) prepare(args ...string) *process {
	p := &process{shell: s, cmd: exec.Command(s.program, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.WaitDelay = s.dir, s.env, time.Minute
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(s.stdin), &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return p
}

func (p *process) launch() *process {
	p.Helper()
	started := make(chan error)
	go func() {
		defer close(p.exited)
		runtime.LockOSThread() // Pdeathsig is sent when the thread that forked ends
		defer runtime.UnlockOSThread()
		started <- p.cmd.Start()
		_ = p.cmd.Wait() // exits reads the status
		p.copying.Wait()
	}()
	p.check(<-started)
	p.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have exited
		<-p.exited
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			p.Error(p)
		}
	})
	return p
}

func (s shell) start(args ...string) *process { return s.prepare(args...).launch() }

// replica returns once it has joined.
func (s shell) replica(id string) *process {
	s.Helper()
	return s.start("run", "--id", id).logs(`"joined"`)
}

func (s shell) run(status int, args ...string) *process {
	s.Helper()
	return s.start(args...).exits(status)
}

func (p *process) String() string {
	return fmt.Sprintf("%q\nstdout:\n%s\nstderr:\n%s", p.cmd.Args[1:], &p.stdout, &p.stderr)
}

func (p *process) wait() int {
	p.Helper()
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.Fatalf("it has not exited: %s", p)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) exits(status int) *process {
	p.Helper()
	if got := p.wait(); got != status {
		p.Fatalf("exit status %d, want %d: %s", got, status, p)
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.check(p.cmd.Process.Signal(signal))
	return p
}

// prints waits until stdout matches each pattern, and logs until stderr does.
func (p *process) prints(patterns ...string) *process {
	p.Helper()
	return p.await(&p.stdout, patterns)
}

func (p *process) logs(patterns ...string) *process {
	p.Helper()
	return p.await(&p.stderr, patterns)
}

func (p *process) await(output *stream, patterns []string) *process {
	p.Helper()
	for _, pattern := range patterns {
		testserver.Await(p.T, pattern, func() error {
			var over bool
			select {
			case <-p.exited:
				over = true
			default:
			}
			if regexp.MustCompile(pattern).MatchString(output.String()) {
				return nil
			}
			if over {
				p.Fatalf("%s without %s: %s", p.cmd.ProcessState, pattern, p)
			}
			return errors.New(p.String())
		})
	}
	return p
}

func (p *process) lacks(texts ...string) {
	p.Helper()
	for _, text := range texts {
		if strings.Contains(p.stdout.String()+p.stderr.String(), text) {
			p.Errorf("it shows %q: %s", text, p)
		}
	}
}

// eventually repeats a command until its stdout matches.
func (s shell) eventually(pattern string, args ...string) {
	s.Helper()
	testserver.Await(s.T, pattern, func() error {
		p := s.start(args...)
		if p.wait(); !regexp.MustCompile(pattern).MatchString(p.stdout.String()) {
			return errors.New(p.String())
		}
		return nil
	})
}

// decode runs a command with -o json.
func decode[T any](s shell, status int, args ...string) (data T) {
	s.Helper()
	p := s.run(status, append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(p.stdout.String()), &data); err != nil {
		s.Fatalf("%v: %s", err, p)
	}
	return data
}

// gets waits until a page has a status, and returns it.
func (s shell) gets(url string, status int) (page string) {
	s.Helper()
	testserver.Await(s.T, url, func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if page = string(body); response.StatusCode != status {
			return fmt.Errorf("status %d, want %d: %s", response.StatusCode, status, page)
		}
		return err
	})
	return page
}
