package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/internal/process"
	"github.com/solocron/solocron/internal/secret"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/scheduler/spec"
)

// signalBase plus a signal's number is the status of a process that it ended.
const signalBase = 128

type lockFlags struct {
	wait, lease span
	noWait      bool
}

func (a *app) lockCommand() *cobra.Command {
	flags := lockFlags{lease: span(locking.DefaultLease)}
	command := &cobra.Command{
		Use:   "lock NAME -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock across the cluster",
		Long: `Run a command while holding a lock across the cluster, as flock does on one machine.

The command gets its fencing token in SOLOCRON_TOKEN. Signals are passed on to it,
and its exit status becomes this one's. If the lock is lost, it is stopped.`,
		Example: `  scheduler lock migrate -- ./migrate.sh
  scheduler lock --no-wait backup -- sh -c 'pg_dump shop | gzip > shop.gz'`,
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() != 1 || len(args) < 2 || args[0] == "" {
				return errors.New("lock needs NAME -- COMMAND, as in: lock migrate -- ./migrate.sh")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return a.lock(command.Context(), args[0], args[1:], flags)
		},
	}
	command.Flags().Var(&flags.wait, "wait", "give up after this long (default: no limit)")
	command.Flags().BoolVar(&flags.noWait, "no-wait", false, "give up at once if the lock is taken")
	command.Flags().Var(&flags.lease, "lease", "how long the lock outlasts this process if it is killed")
	command.MarkFlagsMutuallyExclusive("wait", "no-wait")
	return command
}

func (a *app) lock(ctx context.Context, name string, argv []string, flags lockFlags) error {
	lease := time.Duration(flags.lease)
	if lease < spec.MinLease {
		return misusef("--lease %s is too short; use at least %s", lease, spec.MinLease)
	}
	if _, err := exec.LookPath(argv[0]); err != nil { // before a wait that may be long
		return err
	}
	file, _, err := a.loadStoreSettings()
	if err != nil {
		return err
	}
	store, closeStore, err := a.openStore(file)
	if err != nil {
		return err
	}
	defer closeStore()

	signals := make(chan os.Signal, len(passedSignals))
	for _, passed := range passedSignals {
		if !signal.Ignored(passed) { // as under nohup
			signal.Notify(signals, passed)
		}
	}
	options := []locking.LockOption{locking.Lease(lease)}
	if flags.noWait || flags.wait > 0 {
		options = append(options, locking.Wait(time.Duration(flags.wait)))
	}
	lock, err := lockUnlessSignalled(ctx, locking.New(store, locking.Namespace(file.Namespace)), name, options, signals)
	if err != nil {
		return err
	}
	// The holder is told with a fifth of its lease left.
	grace := func() time.Duration { return min(lease/10, process.DefaultGrace) }
	err = process.Run(lock.Context(), a.lockedCommand(argv, lock), process.Options{Signals: signals, Foreground: true, Grace: grace})
	return a.finishLocked(lock, err)
}

// lockUnlessSignalled leaves no place in line behind if a signal ends the wait.
func lockUnlessSignalled(ctx context.Context, locker *locking.Locker, name string, options []locking.LockOption, signals <-chan os.Signal) (lock *locking.Lock, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if lock, err = locker.Lock(ctx, name, options...); err != nil {
			cancel(err)
		}
	}()
	select {
	case <-done:
		return lock, err
	case got := <-signals:
		cancel(nil)
		if <-done; err == nil {
			_ = lock.Unlock() // at worst its lease frees it
		}
		return nil, exitStatus(signalBase + got.(syscall.Signal))
	}
}

func (a *app) lockedCommand(argv []string, lock *locking.Lock) *exec.Cmd {
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return secret.In(value, a.secrets)
	})
	command.Env = append(command.Env, "SOLOCRON_TOKEN="+strconv.FormatUint(lock.Token(), 10))
	return command
}

// finishLocked frees the lock, and returns what the command's result means for this process.
func (a *app) finishLocked(lock *locking.Lock, result error) error {
	switch err := lock.Unlock(); {
	case errors.Is(result, locking.ErrLost):
		return fmt.Errorf("the command was stopped: %w", result)
	case errors.Is(err, locking.ErrLost):
		return fmt.Errorf("the command may have run without its lock: %w", err)
	case err != nil:
		a.warn(a.secrets.Redact(err.Error()) + "; the lock is free once its lease ends")
	}
	if exit, failed := errors.AsType[*process.ExitError](result); failed {
		return exitStatus(exit.Code)
	}
	return result
}
