package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/cli/internal/logs"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/internal/notify"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// signalEcho is how soon a second signal is taken for a copy of the first.
	// timeout(1) and its like signal a process, and then its group.
	signalEcho = 50 * time.Millisecond
	// hangupLead is how long before its terminal closes a process may get SIGHUP,
	// from the shell or the emulator. No other signal follows.
	hangupLead = 10 * time.Second
)

// A service is this process's replicas, and all that serves them. run and dev
// set its file, store and port, and then call prepare and run.
type service struct {
	app    *app
	source *source
	file   *config.Config
	store  driver.Backend
	port   net.Listener // nil if there is none
	// interactive makes it stop when its terminal closes, even with no SIGHUP.
	interactive bool

	signals  chan os.Signal
	log      zerolog.Logger
	hooks    []func(scheduler.Event)
	replicas []*scheduler.Scheduler
	closers  []func()
}

func (a *app) newService() (*service, error) {
	s := &service{app: a, source: newSource(a), signals: make(chan os.Signal, 4)}
	signal.Notify(s.signals, syscall.SIGHUP) // the terminal may close while the file loads
	return s, a.addBuiltins()
}

func (s *service) onClose(closer func()) {
	if closer != nil {
		s.closers = append(s.closers, closer)
	}
}

func (s *service) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

// prepare makes a replica for each ID, and opens what they need.
func (s *service) prepare(ctx context.Context, ids ...string) error {
	s.log = logs.New(s.file.Log, s.app.secrets)
	logWarnings(s.log, s.file)
	s.greetStore(ctx)
	for _, open := range s.app.dependencies {
		closeThem, err := open(s.log.WithContext(ctx))
		if err != nil {
			return fmt.Errorf("opening the handlers' dependencies: %w", err)
		}
		s.onClose(closeThem)
	}
	if len(s.file.Notify) > 0 {
		notifier := notify.New(s.file, s.log)
		s.hooks = append(s.hooks, notifier.Observe)
		s.onClose(notifier.Close)
	}
	if s.port == nil {
		return s.addReplicas(ids)
	}
	server, err := s.adminServer()
	if err != nil {
		return err
	}
	if err := s.addReplicas(ids); err != nil {
		return err
	}
	s.serve(server)
	return nil
}

// greetStore makes first contact while the table is still being compiled. A new
// store takes no claims until a little after that, which a large table then need not wait for.
func (s *service) greetStore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	var greeting sync.WaitGroup
	greeting.Go(func() { _, _ = s.store.Status(ctx) }) // the replica reports a store's faults
	s.onClose(func() {
		cancel()
		greeting.Wait()
	})
}

func (s *service) addReplicas(ids []string) error {
	options := scheduler.FromConfig(s.file, s.store, s.app.handlers)
	options.Version, options.Logger, options.Hooks = s.app.version, s.log, s.hooks
	for _, options.ID = range ids {
		replica, err := scheduler.New(options)
		if err != nil {
			return err
		}
		s.replicas = append(s.replicas, replica)
	}
	s.file.Table, s.file.Warnings = spec.Table{}, nil // the replicas keep a smaller form
	return nil
}

// run returns once every replica has drained.
func (s *service) run(ctx context.Context) error {
	debug.FreeOSMemory() // reading a file takes several times the memory of running it
	draining, drain := context.WithCancel(ctx)
	defer drain()
	ctx, stop := context.WithCancel(ctx)
	var helpers, replicas sync.WaitGroup
	defer helpers.Wait()
	defer stop()

	signal.Notify(s.signals, os.Interrupt, syscall.SIGTERM)
	helpers.Go(func() { s.obey(ctx, drain) })
	helpers.Go(func() { s.source.watch(draining, s.log, s.replicas) })
	errs := make([]error, len(s.replicas))
	for i, replica := range s.replicas {
		replicas.Go(func() {
			errs[i] = replica.Run(draining)
			drain()
		})
	}
	replicas.Wait()
	return errors.Join(errs...)
}

// obey drains on the first signal, and cancels the runs on the second.
func (s *service) obey(ctx context.Context, drain func()) {
	got := s.awaitStop(ctx)
	if got == nil {
		return
	}
	first := time.Now()
	s.log.Info().Stringer("signal", got).Msg("stopping once the active runs end; a second signal cancels them")
	drain()
	for {
		select {
		case <-ctx.Done():
			return
		case got := <-s.signals:
			if got != syscall.SIGHUP && time.Since(first) > signalEcho {
				for _, replica := range s.replicas {
					replica.Abort()
				}
			}
		}
	}
}

// awaitStop returns the signal to stop for, or nil if ctx ends. SIGHUP is one
// only if the terminal closes; otherwise it asks for a reload.
func (s *service) awaitStop(ctx context.Context) os.Signal {
	for hungUp := (time.Time{}); ; {
		var again <-chan time.Time
		if s.interactive || time.Since(hungUp) < hangupLead {
			if s.terminalClosed() {
				return syscall.SIGHUP
			}
			again = time.After(pollInterval)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-again:
		case got := <-s.signals:
			if got != syscall.SIGHUP {
				return got
			}
			hungUp = time.Now()
		}
	}
}

func (s *service) terminalClosed() bool { return s.app.notes.Terminal && !show.New(os.Stderr).Terminal }

func logWarnings(log zerolog.Logger, file *config.Config) {
	for _, warning := range file.Warnings {
		log.Warn().Msg(warning.String())
	}
}
