package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/schedule"
)

const maxExplained = 10_000

type explainFlags struct {
	timezone, from string
	dialect        schedule.Dialect
	count          int
}

func (a *app) explainCommand() *cobra.Command {
	var flags explainFlags
	command := &cobra.Command{
		Use:   "explain EXPR",
		Short: "Say a schedule in English, with its next times",
		Example: `  scheduler explain "30 2 * * MON-FRI" --timezone Europe/Berlin
  scheduler explain "0 0 12 ? * 6#3" --dialect quartz --from 2030-01-01 --count 12`,
		Args:              takes("EXPR"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(_ *cobra.Command, args []string) error { return a.explain(args[0], flags) },
	}
	command.Flags().StringVar(&flags.timezone, "timezone", "UTC", "the IANA `zone` that it is read in")
	command.Flags().StringVar(&flags.from, "from", "", "list firings after this `time` (default: now)")
	command.Flags().IntVar(&flags.count, "count", 5, "how many firings to list")
	addChoice(command, &flags.dialect, "dialect", "how to read cron fields, if not as inferred", schedule.Unix, schedule.Quartz, schedule.Spring)
	return a.printsData(command)
}

func (f explainFlags) parse(now time.Time) (options schedule.Options, from time.Time, err error) {
	options.Dialect = f.dialect
	if f.count < 0 || f.count > maxExplained {
		return options, from, misusef("--count %d is out of range; use 0-%d", f.count, maxExplained)
	}
	if options.Zone, err = schedule.LoadZone(f.timezone); err != nil {
		return options, from, misusef("--timezone: %w", err)
	}
	if f.from == "" {
		return options, now, nil
	}
	if from, err = schedule.ParseTime(f.from, options.Zone); err != nil {
		return options, from, misusef("--from: %w", err)
	}
	return options, from, nil
}

type explanation struct {
	Description string      `json:"description"`
	Next        []time.Time `json:"next"`
	Warnings    []string    `json:"warnings"`
}

func (a *app) explain(expr string, flags explainFlags) error {
	now := time.Now()
	options, from, err := flags.parse(now)
	if err != nil {
		return err
	}
	timetable, err := schedule.Parse([]string{expr}, options)
	if err != nil && (timetable == nil || !errors.Is(err, schedule.ErrNever)) {
		return err
	}
	result := explanation{Description: timetable.Describe(), Next: []time.Time{}, Warnings: show.List(timetable.Warnings(from))}
	if err != nil {
		result.Warnings = []string{err.Error()}
	}
	for at := timetable.Next(from); !at.IsZero() && len(result.Next) < flags.count; at = timetable.Next(at) {
		result.Next = append(result.Next, at)
	}
	err = a.print(result, func() {
		a.out.Line(show.Bold.Text(result.Description))
		table := a.out.Table()
		for _, at := range result.Next {
			table.Row("", show.Date(at), show.Dim.Text(show.Relative(at, now)))
		}
		table.Print()
	})
	for _, warning := range result.Warnings {
		a.warn(warning)
	}
	return err
}
