package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/cli/internal/view"
	"github.com/solocron/solocron/scheduler/client"
)

const defaultRunsShown = 20

func (a *app) listCommand() *cobra.Command {
	var (
		query client.JobQuery
		wide  bool
	)
	command := &cobra.Command{
		Use:        "list",
		SuggestFor: []string{"jobs", "status"},
		Short:      "List the jobs, soonest first, with their last results",
		Example: `  scheduler list --config jobs.yaml
  scheduler list --server http://scheduler:8080 --problems`,
		Args: takes(),
	}
	command.Flags().StringVar(&query.Search, "search", "", "only jobs with this `text` in their name, description or handler")
	command.Flags().BoolVar(&query.Problems, "problems", false, "only jobs that need attention")
	command.Flags().BoolVar(&wide, "wide", false, "add the expression, the exact time, the handler and the replica")
	addChoice(command, &query.State, "state", "only jobs in one state", client.States()...)
	addChoice(command, &query.Sort, "sort", "the order", client.SortNext, client.SortName, client.SortLast, client.SortState)
	return a.operates(command, func(ctx context.Context, cluster client.Operator, _ string) error {
		page, err := cluster.Jobs(ctx, query)
		if err != nil {
			return err
		}
		empty := "No job matches."
		if query == (client.JobQuery{Sort: query.Sort}) {
			empty = "There are no jobs. A file's jobs appear once a replica has run with it, in this namespace."
		}
		return printList(a, page.Jobs, empty, func() { view.Jobs(a.out, page.Jobs, time.Now(), wide) })
	})
}

func (a *app) describeCommand() *cobra.Command {
	return a.operates(&cobra.Command{
		Use:        "describe JOB",
		SuggestFor: []string{"show", "why"},
		Short:      "Tell all about a job, and why it did not run",
		Example:    `  scheduler describe nightly-report`,
		Args:       takes("JOB"),
	}, func(ctx context.Context, cluster client.Operator, job string) error {
		detail, err := cluster.Describe(ctx, job)
		if err != nil {
			return err
		}
		return a.print(detail, func() { view.Detail(a.out, &detail) })
	})
}

func (a *app) runsCommand() *cobra.Command {
	var (
		query client.RunQuery
		full  bool
	)
	command := &cobra.Command{
		Use:        "runs [JOB]",
		SuggestFor: []string{"history", "logs"},
		Short:      "List what became of each firing, newest first",
		Example: `  scheduler runs
  scheduler runs nightly-report --status failed --limit 1 --full`,
		Args: takes("[JOB]"),
	}
	command.Flags().IntVarP(&query.Limit, "limit", "n", 0, "how many to list (default: 20, or 100 as JSON)")
	command.Flags().StringVar(&query.Replica, "replica", "", "only runs on the replica with this `ID`")
	command.Flags().BoolVar(&full, "full", false, "show each run's ID, token, whole error and output")
	addChoice(command, &query.Status, "status", "only runs with one status", client.Statuses()...)
	return a.operates(command, func(ctx context.Context, cluster client.Operator, job string) error {
		switch {
		case query.Limit < 1 && command.Flags().Changed("limit"):
			return misusef("--limit %d is out of range; use 1 or more", query.Limit)
		case query.Limit == 0 && !a.format.json:
			query.Limit = defaultRunsShown
		}
		query.Job = job
		return a.runs(ctx, cluster, query, full)
	})
}

func (a *app) runs(ctx context.Context, cluster client.Operator, query client.RunQuery, full bool) error {
	page, err := cluster.Runs(ctx, query)
	if err != nil {
		return err
	}
	err = printList(a, page.Runs, "No runs are recorded that match.", func() {
		if full {
			view.FullRuns(a.out, page.Runs, time.Now())
		} else {
			view.Runs(a.out, page.Runs, time.Now(), query.Job == "")
		}
	})
	if page.Partial {
		a.warn("only the most recently active jobs were searched; name a job to search all of its history")
	}
	if page.More && a.out.Terminal && !a.format.json {
		a.notes.Line(show.Dim.Text("There are older ones; raise --limit to see them."))
	}
	return err
}

// printList prints items as JSON or with asText. If there are none it tells a person so.
func printList[T any](a *app, items []T, empty string, asText func()) error {
	if len(items) == 0 {
		asText = func() { a.notes.Line(empty) }
	}
	return a.print(show.List(items), asText)
}
