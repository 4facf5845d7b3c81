package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/internal/importer"
	"github.com/solocron/solocron/scheduler/schedule"
)

func (a *app) importCommand() *cobra.Command {
	var options importer.Options
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn Quartz's jobs or a crontab into a file",
		Long: `Turn Quartz's XML, a CSV of Quartz's tables or a crontab into a file, on stdout.
Whatever needs a person is listed on stderr. FILE may be - for stdin.`,
		Example: `  scheduler import quartz_data.xml --timezone Europe/Berlin > jobs.yaml
  crontab -l | scheduler import - --timezone UTC > jobs.yaml`,
		Args: takes("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := schedule.LoadZone(options.Timezone); err != nil {
				return misusef("--timezone: %w", err)
			}
			return a.importFile(args[0], options)
		},
	}
	command.Flags().StringVar(&options.Timezone, "timezone", "", "the IANA `zone` of the JVM or host, for schedules that name none")
	addChoice(command, &options.Format, "format", "the kind of source, if not as detected", importer.XML, importer.CSV, importer.Crontab, importer.SystemCrontab)
	return command
}

func (a *app) importFile(path string, options importer.Options) error {
	name, data, err := readInput(path, importer.MaxSize)
	if err != nil {
		return err
	}
	result, err := importer.Convert(name, data, options)
	if errors.Is(err, importer.ErrNoTimezone) {
		return misuse{err}
	}
	if err != nil {
		return err
	}
	a.out.Raw(string(result.YAML))
	for _, note := range result.Notes {
		a.notes.Line(config.Problem{File: name, Line: note.Line, Message: note.Text})
	}
	a.notes.Linef("Imported %s, with %s to check.", show.Count(result.Jobs, "job"), show.Count(len(result.Notes), "note"))
	return nil
}
