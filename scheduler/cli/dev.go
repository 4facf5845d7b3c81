package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/config"
)

const usualDevPort = 8080

func (a *app) devCommand() *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "dev",
		Short: "Try three replicas and the dashboard, with no Redis",
		Long: `Run three replicas and the dashboard in one process, on a private store in memory.

With no file it runs the example. With one, it runs that file's jobs for real and
reloads them as you edit, but leaves its store, admin and notify sections unused.`,
		Example: `  scheduler dev
  scheduler dev --config jobs.yaml`,
		Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.dev(command.Context(), port, !command.Flags().Changed("port"))
		},
	}
	command.Flags().Uint16Var(&port, "port", usualDevPort, "the dashboard's `port` on 127.0.0.1; 0 for any that is free")
	return command
}

func (a *app) dev(ctx context.Context, port uint16, anyPortWillDo bool) error {
	s, err := a.newService()
	if err != nil {
		return err
	}
	defer s.close()
	s.interactive = true
	if s.file, err = s.source.loadOrExample(); err != nil {
		return err
	}
	if s.port, err = listenOnLoopback(port); err != nil && anyPortWillDo {
		s.port, err = listenOnLoopback(0)
	}
	if err != nil {
		return fmt.Errorf("opening the dashboard's port: %w", err)
	}
	token := rand.Text()
	a.secrets = append(a.secrets, token)
	s.store, s.file.Admin.Token, s.file.Notify = memory.New(), token, nil
	if err := s.prepare(ctx, "replica-1", "replica-2", "replica-3"); err != nil {
		return err
	}
	a.welcome("http://"+s.port.Addr().String(), token)
	return s.run(ctx)
}

func (s *source) loadOrExample() (*config.Config, error) {
	if s.app.configPath == "" {
		return config.Parse("config.example.yaml", []byte(solocron.ExampleConfig), config.Options{Handlers: s.app.handlers, StoreOptional: true})
	}
	return s.load(config.Options{StoreOptional: true})
}

func listenOnLoopback(port uint16) (net.Listener, error) {
	return net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
}

func (a *app) welcome(server, token string) {
	a.notes.Line()
	a.notes.Line("  Three replicas are sharing the jobs, on a store in memory. Ctrl-C stops them.")
	a.notes.Line()
	a.notes.Line("  ", show.Bold.Text("Dashboard     "), show.Cyan.Text(server+"/#token="+token))
	a.notes.Line("  ", show.Bold.Text("Command line  "), fmt.Sprintf("export %s=%s %s=%s", serverVariable, server, tokenVariable, token))
	a.notes.Line("                ", a.name, " list")
	a.notes.Line()
}
