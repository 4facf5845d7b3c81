package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	connectTimeout    = 3 * time.Second
	completionTimeout = 2 * time.Second
)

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
		cluster, disconnect, err := a.connect(command)
		if err != nil {
			return err
		}
		defer disconnect()
		err = do(client.WithBy(command.Context(), whoAmI()), cluster, cmp.Or(args...))
		if errors.Is(err, admin.ErrUnauthorized) {
			return fmt.Errorf("%w\ngive the server's admin.token with --token or %s", err, tokenVariable)
		}
		return err
	}
	return a.printsData(command)
}

// connect returns the API of --server, or one in this process over the file's
// store. A flag wins over a variable, and otherwise the server over the file.
func (a *app) connect(command *cobra.Command) (cluster client.Operator, disconnect func(), err error) {
	server := a.server
	if server == "" && !command.Flags().Changed("config") {
		server = os.Getenv(serverVariable)
	}
	if server != "" {
		cluster, err = a.remote(server)
		return cluster, func() {}, err
	}
	if a.configPath == "" {
		return nil, nil, misusef("no cluster is named; give --config FILE or --server URL, or set %s or %s", configVariable, serverVariable)
	}
	file, data, err := a.loadStoreSettings()
	if err != nil {
		return nil, nil, err
	}
	store, disconnect, err := a.openStore(file)
	if err != nil {
		return nil, nil, err
	}
	return admin.InProcess(a.newClient(store, file, a.readTable(data))), disconnect, nil
}

func (a *app) newClient(store driver.Backend, file *config.Config, table spec.Table) client.Operator {
	return client.New(store, client.Options{Namespace: file.Namespace, Table: table, HistoryRuns: file.History.Runs, Handlers: a.handlers})
}

// readTable returns the file's jobs, which stand in for those of replicas that are down.
func (a *app) readTable(data []byte) spec.Table {
	file, err := config.Parse(a.configPath, data, config.Options{AllowUnset: true})
	if err != nil {
		a.warn(a.configPath + " has mistakes, so only its store is used; `" + a.name + " validate` lists them")
		return spec.Table{}
	}
	return file.Table
}

func (a *app) remote(server string) (client.Operator, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: connectTimeout,
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
	}
	remote, err := admin.NewRemote(server, admin.RemoteOptions{Token: cmp.Or(a.token, os.Getenv(tokenVariable)), Transport: transport})
	if err != nil {
		return nil, misuse{err}
	}
	return remote, nil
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
	cluster, disconnect, err := a.connect(command)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer disconnect()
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
