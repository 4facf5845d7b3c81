package cli

import (
	"context"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/config"
)

// An Option changes what [Main] does.
type Option func(*app)

// Dependencies opens what the handlers need, such as a database, for run and dev
// only: the other commands work without it. The function that open returns, if
// it is not nil, is called after the last run has ended. The context carries the
// logger, and does not end.
//
// Several are opened in order and closed in reverse.
func Dependencies(open func(ctx context.Context) (closeThem func(), err error)) Option {
	return func(a *app) { a.dependencies = append(a.dependencies, open) }
}

// Version sets what the version command prints and operators see beside each
// replica. The default is what the Go toolchain recorded in the program.
func Version(version string) Option {
	return func(a *app) { a.version = version }
}

// A StoreOpener makes a backend from the file's store section. It must not wait
// for the store, which may be down.
type StoreOpener func(config.Store) (backend driver.Backend, closeIt func(), err error)

// Store sets how stores of one type are opened. Those on Redis are built in, and
// package withetcd has the option for etcd.
func Store(kind config.StoreType, open StoreOpener) Option {
	return func(a *app) { a.stores[kind] = open }
}
