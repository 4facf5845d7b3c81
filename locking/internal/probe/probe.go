// Package probe drives a backend one operation at a time, for the tests that
// break a backend's servers.
package probe

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
)

// Space is the space of every key.
const Space = "test"

// Op returns an operation with a lease that outlasts any test.
func Op(kind driver.Kind, name, holder string) driver.Op {
	return driver.Op{Kind: kind, Key: driver.Key{Space: Space, Name: name}, Holder: holder, Lease: 10 * time.Minute}
}

// Writing makes op replace the record at a version, and log the record.
func Writing(op driver.Op, at driver.Version, record string) driver.Op {
	op.Write, op.Version, op.Record = driver.Replace, at, []byte(record)
	op.Append, op.Keep = []driver.Line{{Data: op.Record}}, 10
	return op
}

// A Probe is one client of a store.
type Probe struct {
	T testing.TB
	driver.Backend
}

// Once applies op once.
func (p Probe) Once(op driver.Op) driver.Result {
	ctx, cancel := context.WithTimeout(p.T.Context(), 20*time.Second)
	defer cancel()
	return p.Apply(ctx, []driver.Op{op})[0]
}

// Is repeats op while its answer is Unknown, and fails the test unless it is then want.
func (p Probe) Is(want driver.Answer, op driver.Op) driver.Entry {
	p.T.Helper()
	var result driver.Result
	testserver.Await(p.T, "an answer", func() error {
		result = p.Once(op)
		return result.Err
	})
	if result.Answer != want {
		p.T.Fatalf("kind %d on %q by %q: %v, want %v (%+v)", op.Kind, op.Key.Name, op.Holder, result.Answer, want, result.Entry)
	}
	return result.Entry
}

// Becomes repeats op until its answer is want, and returns that result.
func (p Probe) Becomes(want driver.Answer, op driver.Op) (result driver.Result) {
	p.T.Helper()
	testserver.Await(p.T, "the answer "+want.String(), func() error {
		if result = p.Once(op); result.Answer != want {
			return fmt.Errorf("got %+v", result)
		}
		return nil
	})
	return result
}

// Epoch waits for the store's status, and returns its epoch.
func (p Probe) Epoch() time.Time {
	p.T.Helper()
	var status driver.Status
	testserver.Await(p.T, "the status", func() (err error) {
		status, err = p.Status(p.T.Context())
		return err
	})
	return status.Epoch
}

// Finds waits until a check has a finding of this severity and subject.
func (p Probe) Finds(severity driver.Severity, subject string) {
	p.T.Helper()
	testserver.Await(p.T, fmt.Sprint("a finding: ", subject, " ", severity), func() error {
		findings, err := p.Backend.(driver.Checker).Check(p.T.Context())
		for _, finding := range findings {
			if finding.Severity == severity && finding.Subject == subject {
				return nil
			}
		}
		return fmt.Errorf("got %v, %s", findings, fmt.Sprint(err))
	})
}
