// Package withetcd lets a program built on package cli use store.type etcd. A
// program that does not import it links neither etcd's client nor gRPC.
package withetcd

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/cli"
	"github.com/solocron/solocron/scheduler/config"
)

// Store returns the option for cli.Main.
func Store() cli.Option { return cli.Store(config.StoreEtcd, open) }

func open(store config.Store) (driver.Backend, func(), error) {
	secure, err := store.TLS.Load()
	if err != nil {
		return nil, nil, err
	}
	// By default gRPC waits up to two minutes before it tries a member again.
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = 100*time.Millisecond, time.Second
	settings := clientv3.Config{
		Username: store.Username, Password: store.Password, TLS: secure, Logger: zap.NewNop(),
		DialTimeout:          5 * time.Second,  // for logging in
		DialKeepAliveTime:    10 * time.Second, // so that a member that hangs is dropped
		DialKeepAliveTimeout: 2 * time.Second,
		DialOptions:          []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 5 * time.Second})},
	}
	for _, address := range store.URLs {
		u, err := url.Parse(address)
		if err != nil {
			return nil, nil, fmt.Errorf("store.url: %w", err)
		}
		password, _ := u.User.Password()
		settings.Username, settings.Password = cmp.Or(settings.Username, u.User.Username()), cmp.Or(settings.Password, password)
		if u.User = nil; u.Scheme == "http" && secure != nil {
			u.Scheme = "https"
		}
		settings.Endpoints = append(settings.Endpoints, u.String())
	}
	backend := connect(settings)
	return backend, backend.close, nil
}
