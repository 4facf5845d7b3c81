package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/cli/internal/view"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/schedule"
)

const progressInterval = 250 * time.Millisecond

type backfillFlags struct {
	from, to       string
	dryRun, noWait bool
}

func (a *app) backfillCommand() *cobra.Command {
	var flags backfillFlags
	command := a.asks(&cobra.Command{
		Use:   "backfill JOB --from TIME --to TIME",
		Short: "Run past firings, under their own IDs and times",
		Long: `Run past firings under their own IDs and times, oldest first, leaving out those
known to have succeeded. It shows progress, and exits 1 unless they all succeed.

A TIME is RFC 3339, or a date or a date and time in the job's zone. Both ends
are included, and a date alone is that day's first moment.`,
		Example: `  scheduler backfill nightly-report --from 2026-03-01 --to 2026-03-08 --dry-run
  scheduler backfill sync --from "2026-03-01 09:00" --to "2026-03-01 17:00"`,
		Args: takes("JOB"),
	})
	command.Flags().StringVar(&flags.from, "from", "", "the earliest `time`")
	command.Flags().StringVar(&flags.to, "to", "", "the latest `time`")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only list the firings")
	command.Flags().BoolVar(&flags.noWait, "no-wait", false, "return once it has begun")
	command.Args = cobra.MatchAll(command.Args, func(*cobra.Command, []string) error {
		_, err := flags.span(time.UTC)
		return err
	})
	return a.operates(command, func(ctx context.Context, cluster client.Operator, job string) error {
		return a.backfill(ctx, cluster, job, flags)
	})
}

func (f backfillFlags) span(zone *time.Location) (span client.Span, err error) {
	if f.from == "" || f.to == "" {
		return span, misusef("backfill needs both --from and --to")
	}
	if span.From, err = schedule.ParseTime(f.from, zone); err != nil {
		return span, misusef("--from: %w", err)
	}
	if span.To, err = schedule.ParseTime(f.to, zone); err != nil {
		return span, misusef("--to: %w", err)
	}
	span.DryRun = f.dryRun
	return span, nil
}

func (a *app) backfill(ctx context.Context, cluster client.Operator, job string, flags backfillFlags) error {
	before, err := cluster.Describe(ctx, job)
	if err != nil {
		return err
	}
	zone := view.Zone(&before.Job)
	span, err := flags.span(zone)
	if err != nil {
		return err
	}
	if span.To.Before(span.From) {
		return misusef("--to is before --from; swap them")
	}
	if err := a.confirmBackfill(ctx, cluster, job, span); err != nil {
		return err
	}
	plan, err := cluster.Backfill(ctx, job, span)
	if err != nil {
		return err
	}
	if err := a.print(plan, func() { view.Backfill(a.out, &plan, zone) }); err != nil || plan.DryRun || flags.noWait || len(plan.Firings) == 0 {
		return err
	}
	if err := a.followBackfill(ctx, cluster, job); err != nil {
		return fmt.Errorf("the backfill goes on, but its progress is not known: %w", err)
	}
	return a.sumUpBackfill(ctx, cluster, &plan, before.Now)
}

func (a *app) confirmBackfill(ctx context.Context, cluster client.Operator, job string, span client.Span) error {
	if span.DryRun || !a.willAsk() {
		return nil
	}
	span.DryRun = true
	plan, err := cluster.Backfill(ctx, job, span)
	if err != nil || len(plan.Firings) == 0 {
		return err
	}
	return a.confirm("Run %s of %q?", show.Count(len(plan.Firings), "past firing"), job)
}

func (a *app) followBackfill(ctx context.Context, cluster client.Operator, job string) error {
	a.notes.Line(show.Dim.Text("It goes on if you stop waiting; `" + a.name + " cancel` ends it."))
	defer a.notes.EndProgress()
	for shown := -1; ; time.Sleep(progressInterval) {
		detail, err := cluster.Describe(ctx, job)
		if err != nil || detail.Backfill == nil {
			return err
		}
		if progress := detail.Backfill; progress.Done != shown {
			shown = progress.Done
			a.notes.Progress(progress.Done, progress.Total)
		}
	}
}

// sumUpBackfill tells how the firings ended, as far as the history reaches back.
func (a *app) sumUpBackfill(ctx context.Context, cluster client.Operator, plan *client.BackfillPlan, began time.Time) error {
	page, err := cluster.Runs(ctx, client.RunQuery{Job: plan.Job, Limit: config.MaxHistoryRuns})
	if err != nil {
		return fmt.Errorf("the backfill has ended, but how is not known: %w", err)
	}
	outcomes := map[string]client.Run{}
	for _, run := range slices.Backward(page.Runs) {
		_, planned := slices.BinarySearchFunc(plan.Firings, run.ScheduledAt, time.Time.Compare)
		if planned && (run.FinishedAt == nil || !run.FinishedAt.Before(began)) {
			outcomes[run.ID] = run // a later attempt replaces an earlier
		}
	}
	counts := map[client.Status]int{}
	for _, run := range outcomes {
		if run.Attempt > 0 && run.ScheduledAt.Equal(plan.Firings[len(plan.Firings)-1]) { // its retries outlast the backfill
			if run, err = client.Await(ctx, cluster, plan.Job, run.ID); err != nil {
				return fmt.Errorf("the end of the last firing is not known: %w", err)
			}
		}
		counts[run.Status] += run.Count
	}
	view.Tally(a.notes, counts, len(plan.Firings))
	if delete(counts, client.Succeeded); len(counts) > 0 {
		return exitStatus(exitFailure)
	}
	return nil
}
