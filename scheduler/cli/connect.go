package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

const connectTimeout = 4 * time.Second

// A connection is the admin API: a server's, or one in this process over the file's store.
type connection struct {
	*admin.Remote
	close func()
	// store is nil for a server.
	store driver.Backend
	urls  []string
}

// connect lets a flag win over a variable, and otherwise the server over the file.
func (a *app) connect(command *cobra.Command) (*connection, error) {
	server := a.server
	if server == "" && !command.Flags().Changed("config") {
		server = os.Getenv(serverVariable)
	}
	switch {
	case server != "":
		return a.connectToServer(server)
	case a.configPath != "":
		return a.connectToStore()
	}
	return nil, misusef("no cluster is named; give --config FILE or --server URL, or set %s or %s", configVariable, serverVariable)
}

func (a *app) connectToServer(server string) (*connection, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: connectTimeout,
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
	}
	remote, err := admin.NewRemote(server, admin.RemoteOptions{Token: cmp.Or(a.token, os.Getenv(tokenVariable)), Transport: transport})
	if err != nil {
		return nil, misuse{err}
	}
	return &connection{Remote: remote, close: transport.CloseIdleConnections}, nil
}

func (a *app) connectToStore() (*connection, error) {
	file, text, err := a.loadStoreSettings()
	if err != nil {
		return nil, err
	}
	store, closeStore, err := a.openStore(file)
	if err != nil {
		return nil, err
	}
	remote := admin.InProcess(a.newClient(store, file, func() spec.Table { return a.readTable(text) }))
	return &connection{Remote: remote, close: closeStore, store: store, urls: file.Store.URLs}, nil
}

func (a *app) newClient(store driver.Backend, file *config.Config, table func() spec.Table) client.Operator {
	return client.New(store, client.Options{Namespace: file.Namespace, LoadTable: table, HistoryRuns: file.History.Runs, Handlers: a.handlers})
}

// readTable returns the file's jobs, which stand in for those of replicas that are down.
func (a *app) readTable(text []byte) spec.Table {
	file, err := config.Parse(a.configPath, text, config.Options{AllowUnset: true})
	if err != nil {
		a.warn(a.configPath + " has mistakes, so only its store is used; `" + a.name + " validate` lists them")
		return spec.Table{}
	}
	return file.Table
}

// reach finds a store that hangs sooner than an operation, which may be long, could.
func (c *connection) reach(ctx context.Context) error {
	if c.store == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := c.store.Status(ctx)
	if err == nil || errors.Is(err, driver.ErrUnsafe) {
		return nil
	}
	var hosts []string
	for _, address := range c.urls {
		if u, err := url.Parse(address); err == nil {
			hosts = append(hosts, cmp.Or(u.Host, u.Path))
		}
	}
	return fmt.Errorf("the store at %s did not answer: %w", strings.Join(hosts, ", "), err)
}
