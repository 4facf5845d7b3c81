package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/cli/internal/redisstore"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/config"
)

func (a *app) validateCommand() *cobra.Command {
	var allowUnset bool
	command := &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Check the file, and report every mistake with its line",
		Example: `  scheduler validate --config jobs.yaml
  scheduler validate jobs.yaml --allow-unset     in CI, where the secrets are not set`,
		Args: takes("[FILE]"),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				a.configPath = args[0]
			}
			return a.validate(allowUnset)
		},
	}
	command.Flags().BoolVar(&allowUnset, "allow-unset", false, "only warn of a ${...} that has no value")
	return a.printsData(command)
}

type validation struct {
	Valid    bool             `json:"valid"`
	Jobs     int              `json:"jobs"`
	Errors   []config.Problem `json:"errors"`
	Warnings []config.Problem `json:"warnings"`
}

func (a *app) validate(allowUnset bool) error {
	if err := a.addBuiltins(); err != nil {
		return err
	}
	file, err := a.load(config.Options{Handlers: a.handlers, AllowUnset: allowUnset})
	if err == nil {
		if mistake := cmp.Or(a.checkStoreType(file.Store.Type), redisstore.CheckParameters(file.Store)); mistake != nil {
			err = config.Problems{{File: a.configPath, Message: file.Secrets.Redact(mistake.Error())}}
		}
	}
	if problems, ok := errors.AsType[config.Problems](err); ok && a.format.json {
		return errors.Join(err, a.out.JSON(validation{Errors: problems, Warnings: []config.Problem{}}))
	}
	if err != nil {
		return err
	}
	a.warnOf(file.Warnings)
	result := validation{Valid: true, Jobs: len(file.Table.Jobs), Errors: []config.Problem{}, Warnings: show.List(file.Warnings)}
	return a.print(result, func() { a.out.Linef("%s is valid: %s", a.configPath, show.Count(result.Jobs, "job")) })
}

func (a *app) warnOf(problems []config.Problem) {
	for _, problem := range problems {
		a.warn(problem.String())
	}
}

func (a *app) warn(text string) { a.notes.Line(show.Yellow.Text("warning: "), text) }
