package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/cli/internal/logs"
	"github.com/solocron/solocron/scheduler/config"
)

func (a *app) runCommand() *cobra.Command {
	var id string
	command := &cobra.Command{
		Use:   "run",
		Short: "Run one replica",
		Args:  takes(),
		RunE:  func(command *cobra.Command, _ []string) error { return a.run(command.Context(), id) },
	}
	command.Flags().StringVar(&id, "id", "", "the replica's `name` in logs and history (default: host-pid)")
	return command
}

func (a *app) run(ctx context.Context, id string) error {
	if err := a.addBuiltins(); err != nil {
		return err
	}
	file, err := a.load(config.Options{Handlers: a.handlers})
	if err != nil {
		return err
	}
	log := logs.New(file.Log, a.secrets)
	for _, warning := range file.Warnings {
		log.Warn().Msg(warning.String())
	}
	store, closeStore, err := a.openStore(file)
	if err != nil {
		return err
	}
	defer closeStore()
	for _, open := range a.dependencies {
		closeThem, err := open(log.WithContext(ctx))
		if err != nil {
			return fmt.Errorf("opening the handlers' dependencies: %w", err)
		}
		if closeThem != nil {
			defer closeThem()
		}
	}
	options := scheduler.FromConfig(file, store, a.handlers)
	options.ID, options.Version, options.Logger = id, a.version, log
	replica, err := scheduler.New(options)
	if err != nil {
		return err
	}
	debug.FreeOSMemory()
	return replica.Run(untilSignal(ctx, log, replica.Abort))
}

func untilSignal(ctx context.Context, log zerolog.Logger, abort func()) context.Context {
	ctx, drain := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		log.Info().Stringer("signal", <-signals).Msg("stopping once the runs have ended; a second signal cancels them")
		drain()
		<-signals
		abort()
	}()
	return ctx
}
