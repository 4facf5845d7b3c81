package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/client"
)

const completionTimeout = 2 * time.Second

// diagnoses is the annotation of a command that goes on when the store does not answer.
const diagnoses = "diagnoses"

// An operation is the body of an operator's command. job is its first argument, if it has one.
type operation func(ctx context.Context, cluster client.Operator, job string) error

// operates gives a command the flags that find a cluster, and runs do on it.
func (a *app) operates(command *cobra.Command, do operation) *cobra.Command {
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	if strings.Contains(command.Use, "JOB") {
		command.ValidArgsFunction = a.completeJob
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] == "" {
			return misusef("the argument is empty; is a variable unset?")
		}
		cluster, err := a.connect(command)
		if err != nil {
			return err
		}
		defer cluster.close()
		ctx := client.WithBy(command.Context(), whoAmI())
		if err := cluster.reach(ctx); err != nil {
			if command.Annotations[diagnoses] == "" {
				return err
			}
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, connectTimeout/2)
			defer cancel()
		}
		err = do(ctx, cluster, cmp.Or(args...))
		if errors.Is(err, admin.ErrUnauthorized) {
			return fmt.Errorf("%w\ngive the server's admin.token with --token or %s", err, tokenVariable)
		}
		return err
	}
	return a.printsData(command)
}

// whoAmI names the operator in pauses and history.
func whoAmI() string {
	name := "someone"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}

// completeJob offers the cluster's jobs. It has no way to show an error.
func (a *app) completeJob(command *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	cluster, err := a.connect(command)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer cluster.close()
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	page, _ := cluster.Jobs(ctx, client.JobQuery{Search: typed, Sort: client.SortName})
	for _, job := range page.Jobs {
		if strings.HasPrefix(job.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(show.Clean(job.Name), show.Clean(job.ScheduleText)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// asks gives a command the --yes flag, for confirm.
func (a *app) asks(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask first; it asks only on a terminal")
	return command
}

func (a *app) willAsk() bool { return !a.yes && a.notes.Terminal && show.New(os.Stdin).Terminal }

// confirm returns nil if the answer is yes, or if there is nobody to ask.
func (a *app) confirm(format string, args ...any) error {
	if !a.willAsk() {
		return nil
	}
	a.notes.Raw(a.notes.Paint(fmt.Sprintf(format, args...), " [y/N] "))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	a.notes.Line("Nothing was changed.")
	return exitStatus(exitFailure)
}
