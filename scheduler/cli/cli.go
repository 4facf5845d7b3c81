// Package cli is the whole command line, for a program with handlers of its own.
//
// Data goes to stdout and everything else to stderr. The exit status is 0 for
// success, 1 for failure and 2 for misuse. The store's password and the admin
// token are in no log line and no error, and text from users cannot send control
// codes to a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/config"
)

const (
	exitFailure = 1
	exitMisuse  = 2
)

// Main runs the command that the process's arguments name, with these handlers
// and the built-in ones, and exits. It takes over the process: its signals, and
// the global settings of zerolog and of go-redis's logger.
func Main(handlers *jobs.Registry, options ...Option) {
	if handlers == nil {
		handlers = jobs.NewRegistry()
	}
	a := &app{
		name:     strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"),
		version:  builtVersion(),
		handlers: handlers.Clone(),
		stores:   map[config.StoreType]StoreOpener{},
		out:      show.New(os.Stdout),
		notes:    show.New(os.Stderr),
	}
	if token := os.Getenv(tokenVariable); token != "" {
		a.secrets = config.Secrets{token}
	}
	for _, option := range options {
		option(a)
	}
	command, err := a.root().ExecuteContextC(context.Background())
	os.Exit(a.report(command, err))
}

// app is what the commands share.
type app struct {
	name, version string
	handlers      *jobs.Registry
	dependencies  []func(context.Context) (func(), error)
	stores        map[config.StoreType]StoreOpener

	configPath    string
	server, token string
	yes           bool
	format        outputFormat
	secrets       config.Secrets
	out, notes    *show.Printer
	// understood is set once cobra has accepted the command line.
	understood bool
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   a.name,
		Short: "Run one table of jobs on many replicas, each firing on exactly one",
		Example: a.named(`  scheduler dev                          try it, with no Redis
  scheduler run --config jobs.yaml       start a replica
  scheduler list --config jobs.yaml      see how the jobs are doing`),
		Version:       a.version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&a.configPath, "config", "c", os.Getenv(configVariable), "the YAML `file` (or "+configVariable+")")
	a.addGroup(root, "Run jobs:", a.devCommand(), a.runCommand(), a.lockCommand())
	root.PersistentFlags().StringVar(&a.server, "server", "", "operate the cluster through this replica's admin `URL` (or "+serverVariable+")")
	root.PersistentFlags().StringVar(&a.token, "token", "", "that server's admin `token` (or "+tokenVariable+", which others cannot see in ps)")
	a.addGroup(root, "Look at a cluster:", a.listCommand(), a.describeCommand(), a.runsCommand(), a.replicasCommand(), a.locksCommand(), a.doctorCommand())
	a.addGroup(root, "Give it orders:", a.triggerCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.resetCommand(),
		a.backfillCommand(), a.applyCommand(), a.deleteCommand())
	a.addGroup(root, "Work offline:", a.validateCommand(), a.explainCommand(), a.importCommand(), a.versionCommand())
	return root
}

func (a *app) addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		run := command.RunE
		command.GroupID, command.Example = title, a.named(command.Example)
		command.RunE = func(command *cobra.Command, args []string) error {
			a.understood = true
			return errors.Join(run(command, args), a.out.Err())
		}
		root.AddCommand(command)
	}
}

// named puts the program's own name into examples.
func (a *app) named(examples string) string {
	return strings.ReplaceAll(examples, " scheduler ", " "+a.name+" ")
}

// misuse is a mistake in the command line.
type misuse struct{ error }

func misusef(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

// exitStatus ends the program with nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// report prints the outcome of a command and returns the exit status.
func (a *app) report(command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		for _, problem := range problems {
			a.notes.Line(problem.String())
		}
		a.notes.Line(show.Red.Text(show.Count(len(problems), "mistake")))
		return exitFailure
	}
	a.notes.Block(show.Red.Text("error: "), a.secrets.Redact(err.Error()))
	if _, ok := errors.AsType[misuse](err); ok || !a.understood {
		a.notes.Linef("See '%s --help'.", command.CommandPath())
		return exitMisuse
	}
	return exitFailure
}
