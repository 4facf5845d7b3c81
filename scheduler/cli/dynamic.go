package cli

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/view"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/config"
)

func (a *app) applyCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Create or update dynamic jobs, which are kept in the store",
		Long: `Create or update dynamic jobs, which are kept in the store.

FILE has a jobs key, a list of jobs or one job, in YAML or JSON, and may be - for
stdin. Nothing in it is expanded. Nothing is written unless every job is valid.`,
		Example: `  scheduler apply reminders.yaml --dry-run
  scheduler apply reminders.yaml`,
		Args:              takes("FILE"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would change")
	return a.operates(command, func(ctx context.Context, cluster client.Operator, path string) error {
		file, err := a.readJobs(path)
		if err != nil {
			return err
		}
		apply := cluster.Apply
		if dryRun {
			apply = cluster.Diff
		}
		applied, err := apply(ctx, file.Jobs...)
		if err != nil {
			return err
		}
		for _, warning := range applied.Warnings {
			a.warn(warning)
		}
		return a.print(applied, func() { view.Applied(a.out, &applied) })
	})
}

func (a *app) readJobs(path string) (*config.JobFile, error) {
	if err := a.addBuiltins(); err != nil {
		return nil, err
	}
	name, data, err := readInput(path, config.MaxFileSize)
	if err != nil {
		return nil, err
	}
	file, err := config.ReadJobs(name, bytes.NewReader(data), a.handlers)
	if err == nil {
		a.warnOf(file.Warnings)
	}
	return file, err
}

func (a *app) deleteCommand() *cobra.Command {
	return a.operates(a.asks(&cobra.Command{
		Use:        "delete JOB",
		SuggestFor: []string{"remove", "rm"},
		Short:      "Remove a dynamic job; an active run goes on",
		Example:    `  scheduler delete remind-42`,
		Args:       takes("JOB"),
	}), func(ctx context.Context, cluster client.Operator, job string) error {
		if err := a.confirm("Delete %q?", job); err != nil {
			return err
		}
		return a.acknowledge(cluster.Delete(ctx, job))
	})
}
