package withetcd

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
)

const loginInterval = 500 * time.Millisecond

// connecting is a backend whose client is made in the background, because
// clientv3.New fails while etcd is down. Until then each call says why.
type connecting struct {
	close   func()
	tried   chan struct{} // closed after the first attempt
	ready   chan struct{} // closed once backend is set
	backend *etcd.Backend
	failure atomic.Pointer[error]
}

func connect(settings clientv3.Config) *connecting {
	ctx, cancel := context.WithCancel(context.Background())
	settings.Context = ctx
	done := make(chan struct{})
	c := &connecting{tried: make(chan struct{}), ready: make(chan struct{}), close: func() { cancel(); <-done }}
	go func() {
		defer close(done)
		if client := c.logIn(ctx, settings); client != nil {
			c.backend = etcd.New(client)
			close(c.ready)
			<-ctx.Done()
			client.Close()
		}
	}()
	return c
}

// logIn returns nil if ctx ends first.
func (c *connecting) logIn(ctx context.Context, settings clientv3.Config) *clientv3.Client {
	for {
		client, err := clientv3.New(settings)
		if err == nil {
			return client
		}
		err = fmt.Errorf("connecting to etcd at %s: %w", strings.Join(settings.Endpoints, ", "), err)
		if c.failure.Swap(&err) == nil {
			close(c.tried)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(loginInterval):
		}
	}
}

// check waits for the first attempt only.
func (c *connecting) check(ctx context.Context) error {
	select {
	case <-c.ready:
	case <-c.tried:
	case <-ctx.Done():
	}
	select {
	case <-c.ready:
		return nil
	case <-c.tried:
		return *c.failure.Load()
	default:
		return fmt.Errorf("connecting to etcd: %w", ctx.Err())
	}
}

func (c *connecting) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	if err := c.check(ctx); err != nil {
		return driver.Failed(len(ops), err)
	}
	return c.backend.Apply(ctx, ops)
}

func (c *connecting) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	return c.backend.List(ctx, space)
}

func (c *connecting) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	return c.backend.Log(ctx, key, lane, limit)
}

func (c *connecting) Status(ctx context.Context) (driver.Status, error) {
	if err := c.check(ctx); err != nil {
		return driver.Status{}, err
	}
	return c.backend.Status(ctx)
}

func (c *connecting) Check(ctx context.Context) ([]driver.Finding, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	return c.backend.Check(ctx)
}

func (c *connecting) Watch(ctx context.Context, space string) <-chan driver.Hint {
	hints := make(chan driver.Hint)
	go func() {
		defer close(hints)
		select {
		case <-ctx.Done():
			return
		case <-c.ready:
		}
		for hint := range c.backend.Watch(ctx, space) {
			select {
			case hints <- hint:
			case <-ctx.Done():
			}
		}
	}()
	return hints
}
