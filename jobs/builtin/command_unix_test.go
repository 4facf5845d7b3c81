//go:build unix

package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/jobs/jobstest"
)

func command(t *testing.T, opts builtin.Options, args any) jobstest.Result {
	return jobstest.Run(t.Context(), registry(opts), jobstest.Job{
		Handler: builtin.Command, Args: args, Name: "it's $(x)", Attempt: 2, Token: 9,
		ScheduledAt: time.Date(2027, 3, 1, 9, 0, 0, 0, time.FixedZone("", 3600)),
	})
}

func TestACommandGetsItsFolderInputAndEnvironment(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "sub"), 0o700), os.WriteFile(filepath.Join(dir, "sub", "hi"), []byte("#!/bin/sh\necho hi\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[jobstest.YAML]string{
		`run: echo "$SOLOCRON_JOB|$SOLOCRON_SCHEDULED_AT|$SOLOCRON_ATTEMPT|$SOLOCRON_TOKEN|$SOLOCRON_REPLICA"`: "it's $(x)|2027-03-01T08:00:00Z|2|9|test\n",
		`run: echo "$SOLOCRON_RUN_ID"`:              "it%27s%20$%28x%29@2027-03-01T08:00:00Z\n",
		`run: echo a; echo b >&2; echo c`:           "a\nb\nc\n",
		`run: [echo, $HOME, "*", 007]`:              "$HOME * 007\n",
		`run: sub/hi`:                               "hi\n",
		`{run: [./hi], dir: sub}`:                   "hi\n",
		`{run: cat, stdin: fed}`:                    "fed",
		`run: cat`:                                  "",
		`{run: echo $A$HOME, env: {A: 1, HOME: 2}}`: "12\n",
	} {
		if result := command(t, builtin.Options{Dir: dir}, args); result.Output != want || result.Err != nil {
			t.Errorf("%s: %q, %v; want %q", args, result.Output, result.Err, want)
		}
	}
}

func TestACommandThatFailsSaysHow(t *testing.T) {
	for want, args := range map[string]builtin.CommandArgs{
		"exit status 3":                {Run: builtin.CommandLine{Script: "exit 3"}},
		"126 (not executable)":         {Run: builtin.CommandLine{Script: "touch plain; ./plain 2>/dev/null"}},
		"127 (command not found)":      {Run: builtin.CommandLine{Script: "./absent 2>/dev/null"}},
		"executable file not found":    {Run: builtin.CommandLine{Argv: []string{"no-such-program"}}},
		`dir "absent" is not a folder`: {Run: builtin.CommandLine{Script: "true"}, Dir: "absent"},
	} {
		if result := command(t, builtin.Options{Dir: t.TempDir()}, args); !strings.Contains(fmt.Sprint(result.Err), want) {
			t.Errorf("got %v, want %s", result.Err, want)
		}
	}
}

func TestSecretsAreNotInherited(t *testing.T) {
	t.Setenv("T_PASSWORD", "hunter22")
	t.Setenv("T_URL", "redis://:hunter22@host")
	t.Setenv("T_SHORT", "bin")
	t.Setenv("T_OTHER", "cabinet")
	opts := builtin.Options{Secrets: func() []string { return []string{"hunter22", "bin"} }}
	result := command(t, opts, jobstest.YAML(`run: env | grep -e ^T_ -e ^PATH= | cut -d= -f1 | sort`))
	if result.Output != "PATH\nT_OTHER\n" {
		t.Errorf("the command saw %q, %v", result.Output, result.Err)
	}
}

func TestAFloodOfOutputCostsLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := command(t, builtin.Options{}, jobstest.YAML("run: head -c 268435456 /dev/zero; echo end"))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
		t.Errorf("256 MiB of output took %d bytes", allocated)
	}
	if len(result.Output) != jobs.MaxOutput || !strings.HasSuffix(result.Output, "end\n") || result.Err != nil {
		t.Errorf("kept %d bytes; %v", len(result.Output), result.Err)
	}
}

func TestUnreadInputDoesNotHoldUpTheRun(t *testing.T) {
	args := builtin.CommandArgs{Run: builtin.CommandLine{Script: "exec 3<&0; sleep 300 <&3 &"}, Stdin: strings.Repeat("x", 1<<20)}
	if result := command(t, builtin.Options{}, args); result.Err != nil {
		t.Error(result.Err)
	}
}

type shortLease struct{ jobs.Host }

func (shortLease) Grace() time.Duration { return 200 * time.Millisecond }

// The script outlives SIGTERM, and says so if it is still there after four seconds.
func TestACommandIsKilledBeforeItsLockCanPass(t *testing.T) {
	const script = `trap 'sleep 4; echo survived' TERM; echo ready; while :; do sleep 0.05; done 2>/dev/null`
	handler, err := registry(builtin.Options{}).Bind(builtin.Command, map[string]string{"run": script})
	if err != nil {
		t.Fatal(err)
	}
	for _, cause := range []error{jobs.ErrLockLost, jobs.ErrTimeout} {
		run, done := &jobs.Run{Host: shortLease{}}, make(chan error)
		ctx, cancel := context.WithCancelCause(t.Context())
		go func() { done <- handler(ctx, run) }()
		awaitOutput(t, run, "ready")
		cancel(cause)
		if err := <-done; !errors.Is(err, cause) || strings.Contains(run.OutputTail(), "survived") {
			t.Errorf("after %q: %v, with output %q", cause, err, run.OutputTail())
		}
	}
}

func awaitOutput(t *testing.T, run *jobs.Run, text string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(run.OutputTail(), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no %q in %q", text, run.OutputTail())
		}
	}
}
