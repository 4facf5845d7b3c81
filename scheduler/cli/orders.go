package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/cli/internal/view"
	"github.com/solocron/solocron/scheduler/client"
)

// acknowledge prints the answer to an order.
func (a *app) acknowledge(ack client.Ack, err error) error {
	if err != nil {
		return err
	}
	return a.print(ack, func() { a.out.Line(ack.Message) })
}

func (a *app) triggerCommand() *cobra.Command {
	var wait bool
	command := &cobra.Command{
		Use:   "trigger JOB",
		Short: "Run a job once more, now, even if it is paused",
		Example: `  scheduler trigger nightly-report
  scheduler trigger nightly-report --wait`,
		Args: takes("JOB"),
	}
	command.Flags().BoolVar(&wait, "wait", false, "wait for the run and its retries, show the output, and exit 1 unless it succeeds")
	return a.operates(command, func(ctx context.Context, cluster client.Operator, job string) error {
		ack, err := cluster.Trigger(ctx, job)
		if err != nil || !wait {
			return a.acknowledge(ack, err)
		}
		return a.await(ctx, cluster, ack)
	})
}

func (a *app) await(ctx context.Context, cluster client.Operator, ack client.Ack) error {
	a.notes.Line(show.Dim.Text("Waiting for " + ack.RunID + ". It goes on if you stop waiting."))
	run, err := client.Await(ctx, cluster, ack.Job, ack.RunID)
	if err != nil {
		return fmt.Errorf("the run was triggered, but its end is not known: %w", err)
	}
	if err := a.print(run, func() { a.out.Block(show.Styled{}, run.Output) }); err != nil {
		return err
	}
	view.Outcome(a.notes, &run)
	if run.Status != client.Succeeded {
		return exitStatus(exitFailure)
	}
	return nil
}

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:     "pause JOB",
		Short:   "Stop a job's firings and retries; an active run goes on",
		Example: `  scheduler pause nightly-report --reason "the database is being moved"`,
		Args:    takes("JOB"),
	}
	command.Flags().StringVar(&reason, "reason", "", "`text` that tells the next operator why")
	return a.operates(command, func(ctx context.Context, cluster client.Operator, job string) error {
		return a.acknowledge(cluster.Pause(ctx, job, reason))
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.operates(&cobra.Command{
		Use:        "resume JOB",
		SuggestFor: []string{"unpause"},
		Short:      "Let a paused job fire again, from now",
		Example:    `  scheduler resume nightly-report`,
		Args:       takes("JOB"),
	}, func(ctx context.Context, cluster client.Operator, job string) error {
		return a.acknowledge(cluster.Resume(ctx, job))
	})
}

func (a *app) cancelCommand() *cobra.Command {
	var force bool
	command := a.asks(&cobra.Command{
		Use:        "cancel JOB",
		SuggestFor: []string{"kill", "stop"},
		Short:      "End a job's active and waiting runs",
		Example: `  scheduler cancel nightly-report
  scheduler cancel nightly-report --force     if its handler will not return`,
		Args: takes("JOB"),
	})
	command.Flags().BoolVar(&force, "force", false, "abandon the handler and free the lock at once")
	return a.operates(command, func(ctx context.Context, cluster client.Operator, job string) error {
		if force {
			if err := a.confirm("The next run of %q may overlap a handler that is still working. Free its lock?", job); err != nil {
				return err
			}
		}
		return a.acknowledge(cluster.Cancel(ctx, job, force))
	})
}

func (a *app) resetCommand() *cobra.Command {
	return a.operates(&cobra.Command{
		Use:     "reset JOB",
		Short:   "Start a job's schedule from now",
		Long:    "Start a job's schedule from now, as after a wrong clock has moved it into the future.",
		Example: `  scheduler reset nightly-report`,
		Args:    takes("JOB"),
	}, func(ctx context.Context, cluster client.Operator, job string) error {
		return a.acknowledge(cluster.Reset(ctx, job))
	})
}
