// Package process runs a command so that nothing of it outlives the call.
//
// On Unix the command leads a process group of its own. The whole group ends
// when the command does, when the context does, and when this process dies,
// even by SIGKILL. Only a process that leaves the group, as setsid does,
// escapes. On Windows only the command itself is ended.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const (
	// DefaultGrace is the time between SIGTERM and SIGKILL if Options gives none.
	DefaultGrace = 5 * time.Second

	// strayGrace is that time for what a finished command left running.
	strayGrace = time.Second
	// settle bounds the waits that normally take no time at all.
	settle = 250 * time.Millisecond
	poll   = 20 * time.Millisecond
)

// Options are the parts of a run that an exec.Cmd cannot express.
type Options struct {
	// Output, if set, gets stdout and stderr as one stream. Otherwise the Cmd's
	// own are used, and should be files or nil.
	Output io.Writer
	// Grace returns how long after SIGTERM the group is killed. It is asked only
	// once the context has ended, so it can depend on the cause.
	Grace func() time.Duration
	// Signals are passed on to the group.
	Signals <-chan os.Signal
	// Foreground lends the command the terminal, if this process has it on stdin.
	Foreground bool
}

// ExitError is a command that did not succeed.
type ExitError struct {
	// Code is the exit status as a shell gives it: 128 + n after signal n.
	Code int

	text string
}

func (e *ExitError) Error() string { return e.text }

// Run starts cmd, which must not come from exec.CommandContext, and returns once
// its group is gone. If ctx ends first, the group gets SIGTERM, then SIGKILL,
// and the error is the context's cause. A command that fails is an [ExitError].
func Run(ctx context.Context, cmd *exec.Cmd, opts Options) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if opts.Output != nil {
		finish, err := capture(cmd, opts.Output)
		if err != nil {
			return err
		}
		defer finish()
	}
	g, err := newGroup(cmd, opts.Foreground)
	if err != nil {
		return err
	}
	defer g.close()
	exited, err := start(cmd, g)
	if err != nil {
		return err
	}
	for {
		select {
		case signal := <-opts.Signals:
			g.signal(signal)
		case err := <-exited:
			stop(g, func() time.Duration {
				if ctx.Err() != nil {
					return min(strayGrace, opts.grace())
				}
				return strayGrace
			})
			return exitError(err)
		case <-ctx.Done():
			stop(g, opts.grace)
			_ = cmd.Process.Kill() // in case it has moved to another group
			<-exited
			return context.Cause(ctx)
		}
	}
}

func (o Options) grace() time.Duration {
	if o.Grace == nil {
		return DefaultGrace
	}
	return o.Grace()
}

// start holds on to the thread that forks, because Linux sends the parent-death
// signal when that thread ends, not only when the process does.
func start(cmd *exec.Cmd, g *group) (<-chan error, error) {
	cmd.WaitDelay = settle // a stray may hold stdin open
	started, exited := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if err == nil {
			g.adopt(cmd.Process)
		}
		started <- err
		if err == nil {
			exited <- cmd.Wait()
		}
	}()
	return exited, <-started
}

// stop asks whatever is left of the group to end, and then makes it.
func stop(g *group, grace func() time.Duration) {
	if !g.alive() {
		return
	}
	g.terminate()
	await(g, grace)
	g.signal(os.Kill) // also if it looks empty: a fork can slip past the look
	await(g, func() time.Duration { return settle })
}

func await(g *group, limit func() time.Duration) {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, poll) {
		left := limit() - time.Since(began)
		if left <= 0 || !g.alive() {
			return
		}
		time.Sleep(min(pause, left))
	}
}

// capture copies the command's output to w. The pipe is ours, not the Cmd's, so
// that it stays open for children that outlive the command while they clean up.
func capture(cmd *exec.Cmd, w io.Writer) (finish func(), err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("making a pipe for the output: %w", err)
	}
	cmd.Stdout, cmd.Stderr = writer, writer
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(w, reader) // it ends at EOF, or when finish closes the pipe
	}()
	return func() {
		_ = writer.Close()
		select {
		case <-copied:
		case <-time.After(4 * settle): // a process that left the group still has the pipe
		}
		_ = reader.Close()
		<-copied
	}, nil
}

func exitError(err error) error {
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	case !failed:
		return err
	}
	code := exit.ExitCode()
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal())
	}
	return &ExitError{code, exit.Error()}
}
