package etcd_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
)

const (
	space    = "test"
	long     = 10 * time.Minute
	patience = time.Minute
)

// quickElections shortens the tests' waits, and makes the shortest lease 1 s.
var quickElections = []string{"--heartbeat-interval=60", "--election-timeout=600"}

func start(tb testing.TB, members int, flags ...string) *testserver.Etcd {
	return testserver.StartEtcd(tb, testserver.EtcdConfig{Members: members, Flags: append(flags, quickElections...)})
}

// connect returns a client of the given members, or else of all.
func connect(tb testing.TB, cluster *testserver.Etcd, urls ...string) *clientv3.Client {
	tb.Helper()
	if len(urls) == 0 {
		urls = cluster.URLs()
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: urls, TLS: cluster.TLS(), Username: cluster.Username, Password: cluster.Password, Logger: zap.NewNop(),
	})
	must(tb, err)
	tb.Cleanup(func() { client.Close() })
	return client
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func key(name string) driver.Key { return driver.Key{Space: space, Name: name} }

func acquire(name, holder string, lease time.Duration) driver.Op {
	return driver.Op{Kind: driver.Acquire, Key: key(name), Holder: holder, Lease: lease}
}

func renew(name, holder string, lease time.Duration) driver.Op {
	return driver.Op{Kind: driver.Renew, Key: key(name), Holder: holder, Lease: lease}
}

func release(name, holder string) driver.Op {
	return driver.Op{Kind: driver.Release, Key: key(name), Holder: holder}
}

func get(name string) driver.Op { return driver.Op{Key: key(name)} }

func writing(op driver.Op, version driver.Version, record string, lines ...string) driver.Op {
	op.Write, op.Match, op.Version, op.Record, op.Keep = driver.Replace, true, version, []byte(record), 100
	for _, line := range lines {
		op.Append = append(op.Append, driver.Line{Data: []byte(line)})
	}
	return op
}

func once(tb testing.TB, b *etcd.Backend, op driver.Op) driver.Result {
	return b.Apply(tb.Context(), []driver.Op{op})[0]
}

// all repeats ops until each has an answer, which must be want.
func all(tb testing.TB, b *etcd.Backend, want driver.Answer, ops ...driver.Op) (results []driver.Result) {
	tb.Helper()
	testserver.Await(tb, "an answer", func() (err error) {
		results = b.Apply(tb.Context(), ops)
		for _, result := range results {
			err = errors.Join(err, result.Err)
		}
		return err
	})
	for i, result := range results {
		if result.Answer != want {
			tb.Fatalf("op of kind %d on %q by %q was %v, want %v", ops[i].Kind, ops[i].Key.Name, ops[i].Holder, result.Answer, want)
		}
	}
	return results
}

func expect(tb testing.TB, b *etcd.Backend, want driver.Answer, op driver.Op) driver.Entry {
	tb.Helper()
	return all(tb, b, want, op)[0].Entry
}

// eventually repeats op until it is applied.
func eventually(tb testing.TB, b *etcd.Backend, op driver.Op) (entry driver.Entry) {
	tb.Helper()
	testserver.Await(tb, "an op to be applied", func() error {
		result := once(tb, b, op)
		if entry = result.Entry; result.Answer != driver.Applied {
			return errors.Join(fmt.Errorf("it was %v", result.Answer), result.Err)
		}
		return nil
	})
	return entry
}

func countKeys(tb testing.TB, client *clientv3.Client, prefix string) int64 {
	tb.Helper()
	response, err := client.Get(tb.Context(), prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	must(tb, err)
	return response.Count
}

func awaitFinding(t *testing.T, b *etcd.Backend, subject string, want driver.Severity) {
	t.Helper()
	testserver.Await(t, fmt.Sprintf("%s to be %s", subject, want), func() error {
		findings, err := b.Check(t.Context())
		for _, finding := range findings {
			if finding.Subject == subject && finding.Severity == want {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("the findings are %v", findings), err)
	})
}

func awaitHint(t *testing.T, hints <-chan driver.Hint, want driver.Hint) {
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case hint := <-hints:
			if hint == want {
				return
			}
		case <-timeout:
			t.Fatalf("no hint %+v came", want)
		}
	}
}

func awaitStatus(t *testing.T, b driver.Backend) (status driver.Status) {
	t.Helper()
	testserver.Await(t, "the status", func() (err error) {
		status, err = b.Status(t.Context())
		return err
	})
	return status
}
