package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/config"
)

func (a *app) runCommand() *cobra.Command {
	var id string
	command := &cobra.Command{
		Use:   "run",
		Short: "Run one replica",
		Long: `Run one replica. Start as many as you like with the same file.

SIGTERM or Ctrl-C lets the active runs end, and a second one cancels them.
SIGHUP or a change to the file reloads its jobs.`,
		Example: `  scheduler run --config jobs.yaml
  scheduler run --config jobs.yaml --id web-1`,
		Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error { return a.run(command.Context(), id) },
	}
	command.Flags().StringVar(&id, "id", "", "the replica's `name` in logs and history (default: host-pid)")
	return command
}

func (a *app) run(ctx context.Context, id string) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log reader that dies must not take the runs with it
	s, err := a.newService()
	if err != nil {
		return err
	}
	defer s.close()
	if s.file, err = s.source.load(config.Options{}); err != nil {
		return err
	}
	store, closeStore, err := a.openStore(s.file)
	if err != nil {
		return err
	}
	s.onClose(closeStore)
	s.store = store
	if address := s.file.Admin.Listen; address != "" {
		if s.port, err = net.Listen("tcp", address); err != nil {
			return fmt.Errorf("admin.listen: %w; give each replica on a host its own port", err)
		}
	}
	if err := s.prepare(ctx, id); err != nil {
		return err
	}
	return s.run(ctx)
}
