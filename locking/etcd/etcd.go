package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/batch"
)

// DefaultPrefix begins every key, unless [WithPrefix] says otherwise.
const DefaultPrefix = "solocron/"

// requestTimeout bounds each exchange. The client would wait for ever for a
// connection, or for a member that hangs.
const requestTimeout = 5 * time.Second

// A Backend is a [driver.Backend], [driver.Watcher] and [driver.Checker] on one
// etcd cluster. It has no goroutine while idle, and needs no closing.
type Backend struct {
	client *clientv3.Client
	keys   layout
	leases leasePool
	store  *storeTracker
	cache  cache

	work, renewals *batch.Group[driver.Op, driver.Result]
}

// An Option changes a default of [New].
type Option func(*Backend)

// WithPrefix puts all keys under prefix, with a slash added if it ends in none.
// Backends exclude each other only if their prefixes are the same.
func WithPrefix(prefix string) Option {
	return func(b *Backend) { b.keys = layout(strings.TrimSuffix(prefix, "/") + "/") }
}

// New returns a Backend on client, which stays the caller's to close. It does
// not contact etcd.
func New(client *clientv3.Client, opts ...Option) *Backend {
	b := &Backend{client: client, keys: DefaultPrefix, leases: leasePool{client: client}}
	for _, opt := range opts {
		opt(b)
	}
	b.store = newStoreTracker(client, b.keys, &b.leases)
	b.work, b.renewals = batch.New(maxOps, 2, b.run), batch.New(maxOps, 2, b.run)
	return b
}

// Apply implements [driver.Backend]. An Acquire with a lease below
// Status.MinLease fails with [driver.ErrUnsafe], and so does an Op too large for
// an etcd request. Any other lease or wait is raised to that minimum.
func (b *Backend) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	results := make([]driver.Result, len(ops))
	var work, renewals parcel
	var minimum error
	if slices.ContainsFunc(ops, needsLease) {
		_, minimum = b.leases.minimum(ctx)
	}
	for i, op := range ops {
		switch err := b.admit(&op); {
		case err != nil:
			results[i].Err = explain(err)
		case minimum != nil && needsLease(op):
			results[i].Err = explain(minimum)
		case op.Kind == driver.Renew || op.Kind == driver.Restore:
			renewals.add(op, i)
		default:
			work.add(op, i)
		}
	}
	var both sync.WaitGroup
	if len(renewals.ops) > 0 {
		both.Go(func() { renewals.send(ctx, b.renewals, results) })
	}
	if len(work.ops) > 0 {
		work.send(ctx, b.work, results)
	}
	both.Wait()
	return results
}

func needsLease(op driver.Op) bool { return op.Lease > 0 || op.Wait > 0 }

// A parcel is a copy of some of a call's ops, which may outlive the call.
type parcel struct {
	ops    []driver.Op
	places []int
}

func (p *parcel) add(op driver.Op, place int) {
	op.Append = slices.Clone(op.Append)
	p.ops, p.places = append(p.ops, op), append(p.places, place)
}

func (p *parcel) send(ctx context.Context, queue *batch.Group[driver.Op, driver.Result], results []driver.Result) {
	answers, err := queue.Do(ctx, p.ops)
	if err != nil {
		answers = driver.Failed(len(p.ops), explain(err))
	}
	for i, place := range p.places {
		results[place] = answers[i]
	}
}

// List implements [driver.Backend]. An entry that is damaged is listed with a
// zero byte as its record, for the caller to report.
func (b *Backend) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	prefix := b.keys.space(space)
	response, err := b.get(ctx, prefix, clientv3.WithPrefix())
	if err != nil {
		return nil, explain(err)
	}
	listed := map[string]driver.Entry{}
	for kvs := response.Kvs; len(kvs) > 0; { // in order, so an entry's keys are together
		escaped, _, _ := strings.Cut(string(kvs[0].Key[len(prefix):]), "/")
		name, err := url.PathUnescape(escaped)
		own, n := prefix+escaped+"/", 0
		for n < len(kvs) && strings.HasPrefix(string(kvs[n].Key), own) {
			n++
		}
		if err != nil || n == 0 {
			return nil, explain(foreign(kvs[0].Key))
		}
		if e, err := readEntry(own, kvs[:n]); err != nil {
			listed[name] = driver.Entry{Record: []byte{0}}
		} else if e.exists() {
			listed[name] = e.view()
		}
		kvs = kvs[n:]
	}
	return listed, nil
}

// Status implements [driver.Backend]. etcd has no clock to tell, so Now is zero.
func (b *Backend) Status(ctx context.Context) (driver.Status, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	store, err := b.store.refresh(ctx, 0)
	if err != nil {
		return driver.Status{}, explain(err)
	}
	least, err := b.leases.minimum(ctx)
	return driver.Status{Epoch: store.epoch, Healing: store.healing(), MinLease: least}, explain(err)
}

func (b *Backend) get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return b.client.Get(ctx, key, opts...)
}

// bounded makes a request fail at once on a member that has no leader, and in
// good time on any other.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(clientv3.WithRequireLeader(ctx), requestTimeout)
}

// explain names the store in an error, and adds the remedy if there is one.
func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded): // the client waits for a connection, and hides why it has none
		return fmt.Errorf("etcd: %w; no member answered: check their addresses, and that a majority is up", err)
	case errors.Is(err, rpctypes.ErrNoSpace):
		return fmt.Errorf("etcd: %w; %s", err, howToFreeSpace)
	case errors.Is(err, rpctypes.ErrPermissionDenied), errors.Is(err, rpctypes.ErrUserEmpty):
		return fmt.Errorf("etcd: %w; connect as a user whose role has readwrite on the key prefix", err)
	case errors.Is(err, rpctypes.ErrTooManyOps), errors.Is(err, rpctypes.ErrRequestTooLarge):
		return fmt.Errorf("etcd: %w; --max-txn-ops and --max-request-bytes must not be below their defaults", err)
	}
	return fmt.Errorf("etcd: %w", err)
}
