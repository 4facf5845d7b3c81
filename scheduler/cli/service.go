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

// signalEcho is how soon a second signal is taken for a copy of the first.
// timeout(1) and its like signal a process, and then its group.
const signalEcho = 50 * time.Millisecond

// A service is this process's replicas, and all that serves them. run and dev
// set its file, store and port, and then call prepare and run.
type service struct {
	app    *app
	source *source
	file   *config.Config
	store  driver.Backend
	port   net.Listener // nil if there is none

	log      zerolog.Logger
	hooks    []func(scheduler.Event)
	replicas []*scheduler.Scheduler
	closers  []func()
}

func (a *app) newService() (*service, error) {
	return &service{app: a, source: newSource(a)}, a.addBuiltins()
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
	server := s.adminServer()
	if err := s.addReplicas(ids); err != nil {
		return err
	}
	s.serve(server)
	return nil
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

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	helpers.Go(func() { s.obey(ctx, signals, drain) })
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
func (s *service) obey(ctx context.Context, signals <-chan os.Signal, drain func()) {
	var first time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case got := <-signals:
			if got == syscall.SIGHUP && (!first.IsZero() || !s.terminalClosed()) { // it only asks for a reload
				continue
			}
			if first.IsZero() {
				first = time.Now()
				s.log.Info().Stringer("signal", got).Msg("stopping once the active runs end; a second signal cancels them")
				drain()
			} else if time.Since(first) > signalEcho {
				for _, replica := range s.replicas {
					replica.Abort()
				}
			}
		}
	}
}

func (s *service) terminalClosed() bool { return s.app.notes.Terminal && !show.New(os.Stderr).Terminal }

func logWarnings(log zerolog.Logger, file *config.Config) {
	for _, warning := range file.Warnings {
		log.Warn().Msg(warning.String())
	}
}
