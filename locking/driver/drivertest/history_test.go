package drivertest

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/memory"
)

// A flaw carries out one op on a sound store, in its own way.
type flaw func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result

type flawed struct {
	driver.Backend
	flaw flaw
}

func (f flawed) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	return []driver.Result{f.flaw(ops[0], func(o driver.Op) driver.Result {
		time.Sleep(time.Millisecond)
		return f.Backend.Apply(ctx, []driver.Op{o})[0]
	})}
}

func judge(t *testing.T, flaw flaw) (err error) {
	synctest.Test(t, func(t *testing.T) {
		backend := flawed{memory.New(), flaw}
		h := &history{client: newClient(t, Store{Connect: func() driver.Backend { return backend }}, "space"), writes: true}
		err = h.check([]driver.Backend{backend, backend, backend}, 1)
	})
	return err
}

func TestHistoryCheckAcceptsASoundBackend(t *testing.T) {
	if err := judge(t, func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result { return apply(o) }); err != nil {
		t.Fatal(err)
	}
}

func TestHistoryCheckRejectsABrokenBackend(t *testing.T) {
	for name, flaw := range map[string]flaw{
		"release ignores the owner": func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result {
			if o.Kind == driver.Release {
				o.Holder = apply(driver.Op{Key: o.Key}).Entry.Holder
			}
			return apply(o)
		},
		"a repeated acquire is refused": func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result {
			if o.Kind == driver.Acquire && apply(driver.Op{Key: o.Key}).Entry.Holder == o.Holder {
				return driver.Result{Answer: driver.Refused}
			}
			return apply(o)
		},
		"leases end early": func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result {
			o.Lease /= 2
			return apply(o)
		},
		"tokens wrap": func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result {
			result := apply(o)
			result.Entry.Version.Token %= 50_000
			return result
		},
		"writes are dropped": func(o driver.Op, apply func(driver.Op) driver.Result) driver.Result {
			o.Write = driver.NoWrite
			return apply(o)
		},
	} {
		t.Run(name, func(t *testing.T) {
			if err := judge(t, flaw); !errors.Is(err, errNotLinearizable) {
				t.Fatalf("got %v, want a history that is not linearizable", err)
			}
		})
	}
}
