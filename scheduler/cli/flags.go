package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/internal/duration"
	"github.com/solocron/solocron/internal/suggest"
)

// outputFormat is the value of -o.
type outputFormat struct{ json bool }

func (f *outputFormat) Type() string { return "format" }

func (f *outputFormat) String() string {
	if f.json {
		return "json"
	}
	return "text"
}

func (f *outputFormat) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("use text or json")
	}
	f.json = value == "json"
	return nil
}

// printsData gives a command the -o flag.
func (a *app) printsData(command *cobra.Command) *cobra.Command {
	command.Flags().VarP(&a.format, "output", "o", "text or json")
	offer(command, "output", "text", "json")
	return command
}

// print writes data as JSON, or calls asText.
func (a *app) print(data any, asText func()) error {
	if a.format.json {
		return a.out.JSON(data)
	}
	asText()
	return nil
}

// offer names a flag's values for shell completion.
func offer(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// span is a flag for a positive duration, written as in the file.
type span time.Duration

func (s *span) Type() string { return "duration" }

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return duration.Format(time.Duration(*s))
}

func (s *span) Set(text string) error {
	length, err := duration.Parse(text)
	if err == nil && length <= 0 {
		return errors.New("must be more than zero")
	}
	*s = span(length)
	return err
}

// takes checks the number of arguments against their names. The last may be
// optional, as in "[JOB]".
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s needs %s", command.Name(), names[len(args)])
		case len(args) > 0 && len(names) == 0:
			return fmt.Errorf("%s takes no argument, but got %q", command.Name(), args[0])
		case len(args) > len(names):
			return fmt.Errorf("%s takes only %s, but got %d arguments; put quotes around one that has spaces or * in it",
				command.Name(), strings.Join(names, " "), len(args))
		}
		return nil
	}
}

// choice is a flag with a fixed set of values.
type choice[T ~string] struct {
	value   *T
	choices []T
}

func addChoice[T ~string](command *cobra.Command, value *T, name, usage string, choices ...T) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	command.Flags().Var(choice[T]{value, choices}, name, usage+": "+strings.Join(names, ", "))
	offer(command, name, names...)
}

func (c choice[T]) Type() string   { return "word" }
func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Set(text string) error {
	if hint := suggest.Choice(T(text), c.choices); hint != "" {
		return errors.New("it " + hint)
	}
	*c.value = T(text)
	return nil
}
