package drivertest

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

const (
	// patience bounds the wait for anything that must happen.
	patience = time.Minute
	// long is a lease, or a place in line, that outlasts any case.
	long = 10 * time.Minute
	// grain is how coarsely a store may report the rest of a lease.
	grain = time.Second
	pause = 20 * time.Millisecond
)

// A client is a case's view of the store. Its methods concern one key.
type client struct {
	*testing.T
	store   Store
	backend driver.Backend
	key     driver.Key
	short   time.Duration // a lease whose end a case can wait for
}

func newClient(t *testing.T, store Store, space string) *client {
	c := &client{T: t, store: store, backend: store.Connect(), key: driver.Key{Space: space, Name: "key"}}
	c.short = max(c.status().MinLease, 300*time.Millisecond)
	return c
}

// on returns a client for another key in the space.
func (c *client) on(name string) *client {
	other := *c
	other.key.Name = name
	return &other
}

// rival returns a client with a connection of its own.
func (c *client) rival() *client {
	other := *c
	other.backend = c.store.Connect()
	return &other
}

// An op is a driver.Op that is built in steps.
type op driver.Op

func (c *client) acquire(holder string) op {
	return op{Kind: driver.Acquire, Key: c.key, Holder: holder, Lease: long}
}

func (c *client) renew(holder string) op {
	return op{Kind: driver.Renew, Key: c.key, Holder: holder, Lease: long}
}

func (c *client) release(holder string) op {
	return op{Kind: driver.Release, Key: c.key, Holder: holder}
}

func (c *client) restore(holder string, version driver.Version, record string) op {
	return op{Kind: driver.Restore, Key: c.key, Holder: holder, Lease: long, Version: version, Record: []byte(record)}
}

func (c *client) get() op { return op{Kind: driver.Get, Key: c.key} }

func (o op) lease(length time.Duration) op { o.Lease = length; return o }
func (o op) wait(length time.Duration) op  { o.Wait = length; return o }
func (o op) epoch(decided time.Time) op    { o.Epoch = decided; return o }
func (o op) notify() op                    { o.Notify = true; return o }
func (o op) remove() op                    { o.Write = driver.Delete; return o }
func (o op) at(version driver.Version) op {
	o.Version, o.Match = version, o.Kind == driver.Acquire
	return o
}

// write replaces the record, and logs it in the first lane.
func (o op) write(record string) op {
	o.Write, o.Record, o.Append, o.Keep = driver.Replace, []byte(record), []driver.Line{{Data: []byte(record)}}, 100
	return o
}

func (o op) String() string {
	kind := [...]string{"get", "acquire", "renew", "release", "restore"}[o.Kind]
	return fmt.Sprintf("%s of %.60q by %q at %v writing %.40q", kind, o.Key.Name, o.Holder, o.Version, o.Record)
}

// settle applies ops in one batch, and repeats those whose answer is Unknown.
func settle(ctx context.Context, backend driver.Backend, ops ...op) ([]driver.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	results := make([]driver.Result, len(ops))
	for {
		var open []int
		var batch []driver.Op
		for i, result := range results {
			if result.Answer == driver.Unknown {
				open, batch = append(open, i), append(batch, driver.Op(ops[i]))
			}
		}
		if len(open) == 0 {
			return results, nil
		}
		if err := results[open[0]].Err; err != nil {
			if ctx.Err() != nil {
				return nil, fmt.Errorf("%v: no answer: %w", ops[open[0]], err)
			}
			time.Sleep(pause)
		}
		answers := backend.Apply(ctx, batch)
		if len(answers) != len(batch) {
			return nil, fmt.Errorf("%d results for %d operations", len(answers), len(batch))
		}
		for i, result := range answers {
			if (result.Answer == driver.Unknown) != (result.Err != nil) {
				return nil, fmt.Errorf("%v: the answer is %v but the error is %s", op(batch[i]), result.Answer, fmt.Sprint(result.Err))
			}
			results[open[i]] = result
		}
	}
}

func (c *client) batch(ops ...op) []driver.Result {
	c.Helper()
	results, err := settle(c.Context(), c.backend, ops...)
	c.must(err)
	return results
}

func (c *client) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *client) answered(want driver.Answer, o op) driver.Entry {
	c.Helper()
	result := c.batch(o)[0]
	if result.Answer != want {
		c.Fatalf("%v: %v, want %v (entry %s)", o, result.Answer, want, describe(result.Entry))
	}
	return result.Entry
}

func (c *client) applied(o op) driver.Entry { c.Helper(); return c.answered(driver.Applied, o) }
func (c *client) refused(o op) driver.Entry { c.Helper(); return c.answered(driver.Refused, o) }

func (c *client) await(what string, done func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			c.Fatalf("gave up waiting for %s", what)
		}
	}
}

// eventually repeats an op until it is applied.
func (c *client) eventually(o op) (entry driver.Entry) {
	c.Helper()
	c.await(o.String(), func() bool {
		result := c.batch(o)[0]
		entry = result.Entry
		return result.Answer == driver.Applied
	})
	return entry
}

func (c *client) awaitFree() {
	c.Helper()
	c.await("the lease to end", func() bool { return c.applied(c.get()).Holder == "" })
}

func entry(holder string, version driver.Version, record string) driver.Entry {
	return driver.Entry{Holder: holder, Version: version, Record: []byte(record)}
}

func describe(e driver.Entry) string {
	return fmt.Sprintf("{holder %q, ttl %v, version %v, record %.40q}", e.Holder, e.TTL, e.Version, e.Record)
}

// same compares entries. Of the TTL it checks only that a holder has some left.
func (c *client) same(got, want driver.Entry) {
	c.Helper()
	if got.Holder != want.Holder || got.Version != want.Version || !bytes.Equal(got.Record, want.Record) ||
		(got.TTL > 0) != (got.Holder != "") {
		c.Fatalf("the entry of %.60q is %s, want %s", c.key.Name, describe(got), describe(want))
	}
}

// has checks the stored entry.
func (c *client) has(want driver.Entry) {
	c.Helper()
	c.same(c.applied(c.get()), want)
}

func (c *client) rises(earlier, later driver.Version) {
	c.Helper()
	if later.Token <= earlier.Token || later.Token >= 1<<53 || later.Seq != 0 {
		c.Fatalf("an acquisition after %v got %v, want a higher token below 2^53 and sequence 0", earlier, later)
	}
}

func (c *client) log(lane driver.Lane, limit int) []string {
	c.Helper()
	lines := read(c, "the log", func() ([][]byte, error) { return c.backend.Log(c.Context(), c.key, lane, limit) })
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = string(line)
	}
	return texts
}

// logged checks the first lane, newest first.
func (c *client) logged(want ...string) {
	c.Helper()
	if got := c.log(0, 1000); !slices.Equal(got, want) {
		c.Fatalf("the log of %.60q is %.60q, want %.60q", c.key.Name, got, want)
	}
}

func (c *client) list() map[string]driver.Entry {
	c.Helper()
	return read(c, "the list", func() (map[string]driver.Entry, error) { return c.backend.List(c.Context(), c.key.Space) })
}

func (c *client) status() driver.Status {
	c.Helper()
	return read(c, "the store's status", func() (driver.Status, error) { return c.backend.Status(c.Context()) })
}

// read repeats a call that fails, as settle does an op with no answer.
func read[T any](c *client, what string, call func() (T, error)) (value T) {
	c.Helper()
	c.await(what, func() bool {
		var err error
		if value, err = call(); err != nil {
			c.Log(err)
		}
		return err == nil
	})
	return value
}
