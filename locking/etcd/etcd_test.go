package etcd_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/goleak"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
)

func TestOneMember(t *testing.T) {
	t.Parallel()
	client := connect(t, start(t, 1))
	for name, test := range map[string]func(*testing.T, *etcd.Backend, *clientv3.Client){
		"a renewal keeps no other lock alive":     renewalKeepsNoOtherLockAlive,
		"a shared lease never ends early":         sharedLeaseNeverEndsEarly,
		"a batch may exceed etcd's limits":        batchMayExceedLimits,
		"a bad op fails alone, with the reason":   badOpFailsAlone,
		"history stays bounded":                   historyStaysBounded,
		"a stale guess jumps no line":             staleGuessJumpsNoLine,
		"a watch that outruns its reader resumes": overrunWatchResumes,
		"another program's key is named":          foreignKeyIsNamed,
		"damage stops only its entry":             damageStopsOnlyItsEntry,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, etcd.New(client, etcd.WithPrefix(t.Name())), client)
		})
	}
}

func renewalKeepsNoOtherLockAlive(t *testing.T, b *etcd.Backend, _ *clientv3.Client) {
	const lease = 3 * time.Second
	all(t, b, driver.Applied, acquire("alive", "a", lease), acquire("dead", "b", lease))
	testserver.Await(t, "the lock that is not renewed to go", func() error {
		expect(t, b, driver.Applied, renew("alive", "a", lease))
		if dead := expect(t, b, driver.Applied, get("dead")); dead.Holder != "" {
			if dead.TTL <= 0 || dead.TTL > lease {
				t.Fatalf("a held lock has TTL %v", dead.TTL)
			}
			return errors.New("it is held")
		}
		return nil
	})
	expect(t, b, driver.Applied, renew("alive", "a", lease))
}

func sharedLeaseNeverEndsEarly(t *testing.T, b *etcd.Backend, client *clientv3.Client) {
	const lease = 2 * time.Second
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	events := client.Watch(ctx, t.Name()+"/entry/", clientv3.WithPrefix(), clientv3.WithCreatedNotify())
	<-events
	asked := map[string]time.Time{}
	for begun := time.Now(); time.Since(begun) < 1500*time.Millisecond; time.Sleep(5 * time.Millisecond) {
		name := strconv.Itoa(len(asked))
		asked[t.Name()+"/entry/test/"+name+"/lock"] = time.Now()
		expect(t, b, driver.Applied, acquire(name, "a", lease))
	}
	for response := range events {
		for _, event := range response.Events {
			if key := string(event.Kv.Key); event.Type == clientv3.EventTypeDelete {
				if lasted := time.Since(asked[key]); lasted < lease {
					t.Errorf("%s lasted %v", key, lasted)
				}
				if delete(asked, key); len(asked) == 0 {
					return
				}
			}
		}
	}
	t.Errorf("%d locks never ended", len(asked))
}

func batchMayExceedLimits(t *testing.T, b *etcd.Backend, _ *clientv3.Client) {
	ops := make([]driver.Op, 300)
	for i := range ops {
		ops[i] = writing(acquire(strconv.Itoa(i), "a", long), driver.Version{}, "small", "line")
		ops[i].Notify = true
		ops[i].Append = append(ops[i].Append, driver.Line{Lane: 1, Data: []byte("rare")})
		if i < 16 {
			ops[i].Record = make([]byte, 200<<10)
		}
	}
	all(t, b, driver.Applied, ops...)
	for i := range ops {
		ops[i] = release(strconv.Itoa(i), "a") // small, but each rewrites its record
	}
	all(t, b, driver.Applied, ops...)
	listed, err := b.List(t.Context(), space)
	must(t, err)
	if len(listed) != len(ops) || len(listed["0"].Record) != 200<<10 {
		t.Errorf("%d entries are listed, the first with %d bytes", len(listed), len(listed["0"].Record))
	}
}

func badOpFailsAlone(t *testing.T, b *etcd.Backend, _ *clientv3.Client) {
	status, err := b.Status(t.Context())
	must(t, err)
	if status.MinLease != time.Second {
		t.Errorf("MinLease is %v with an election timeout of 600 ms", status.MinLease)
	}
	for reason, op := range map[string]driver.Op{
		"999ms is below this cluster's minimum of 1s": acquire("bad", "a", 999*time.Millisecond),
		"a request holds 1400":                        writing(acquire("bad", "a", long), driver.Version{}, strings.Repeat("x", 2<<20)),
		"100 years":                                   acquire("bad", "a", math.MaxInt64),
		"2^53":                                        {Kind: driver.Restore, Key: key("bad"), Version: driver.Version{Token: 1 << 53}},
		"lanes":                                       {Kind: driver.Acquire, Key: key("bad"), Append: []driver.Line{{Lane: 2}}},
	} {
		results := b.Apply(t.Context(), []driver.Op{op, acquire("good", "a", long)})
		if err := results[0].Err; !errors.Is(err, driver.ErrUnsafe) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want ErrUnsafe with %q", err, reason)
		}
		if results[1].Answer != driver.Applied {
			t.Errorf("beside %q a good op got %+v", reason, results[1])
		}
	}
}

func historyStaysBounded(t *testing.T, b *etcd.Backend, client *clientv3.Client) {
	const keep = 3
	var version driver.Version
	for i := range 25 {
		op := writing(acquire("job", strconv.Itoa(i), 0), version, "record", "line")
		op.Keep = keep
		version = expect(t, b, driver.Applied, op).Version
		if n := countKeys(t, client, t.Name()+"/log/"); n > 2*keep {
			t.Fatalf("the log has %d keys", n)
		}
	}
	remove := acquire("job", "last", 0)
	remove.Write = driver.Delete
	expect(t, b, driver.Applied, remove)
	if n := countKeys(t, client, t.Name()+"/log/") + countKeys(t, client, t.Name()+"/entry/"); n != 0 {
		t.Errorf("%d keys outlive the entry", n)
	}
}

func staleGuessJumpsNoLine(t *testing.T, b *etcd.Backend, client *clientv3.Client) {
	other := etcd.New(client, etcd.WithPrefix(t.Name()))
	wait := func(holder string) driver.Op {
		op := acquire("lock", holder, long)
		op.Wait = long
		return op
	}
	hints := b.Watch(t.Context(), space)
	awaitHint(t, hints, driver.Hint{})
	expect(t, b, driver.Applied, wait("first"))
	expect(t, other, driver.Refused, wait("second"))
	expect(t, b, driver.Applied, release("lock", "first"))
	awaitHint(t, hints, driver.Hint{Name: "lock", Next: "second"})

	expect(t, b, driver.Refused, wait("third"))
	expect(t, b, driver.Applied, wait("second"))
	expect(t, other, driver.Refused, wait("fourth"))
	expect(t, b, driver.Applied, release("lock", "second"))
	awaitHint(t, hints, driver.Hint{Name: "lock", Next: "third"})
	expect(t, b, driver.Refused, wait("fourth"))
	expect(t, other, driver.Applied, wait("third"))
}

func overrunWatchResumes(t *testing.T, b *etcd.Backend, _ *clientv3.Client) {
	hints := b.Watch(t.Context(), space)
	awaitHint(t, hints, driver.Hint{})
	ops := make([]driver.Op, 2*cap(hints))
	for i := range ops {
		ops[i] = release(strconv.Itoa(i), "a")
		ops[i].Notify = true
	}
	all(t, b, driver.Applied, ops...)
	testserver.Await(t, "the hints to pile up", func() error {
		if len(hints) < cap(hints) {
			return errors.New("there is room")
		}
		return nil
	})
	// Every hint comes, or else an empty one says that some did not.
	for n, timeout := 0, time.After(patience); n < len(ops); n++ {
		select {
		case hint := <-hints:
			if hint == (driver.Hint{}) {
				n = len(ops)
			}
		case <-timeout:
			t.Fatalf("the hints stopped after %d", n)
		}
	}
	awaitHintsFlowing(t, b, hints)
}

func foreignKeyIsNamed(t *testing.T, b *etcd.Backend, client *clientv3.Client) {
	_, err := client.Put(t.Context(), t.Name()+"/entry/test/stray", "")
	must(t, err)
	if _, err := b.List(t.Context(), space); err == nil || !strings.Contains(err.Error(), "test/stray") {
		t.Errorf("got %v, want an error that names the key", err)
	}
}

func damageStopsOnlyItsEntry(t *testing.T, b *etcd.Backend, client *clientv3.Client) {
	for name, part := range map[string]string{"garbled": "/record", "crowded": "/stray"} {
		_, err := client.Put(t.Context(), t.Name()+"/entry/test/"+name+part, "\x01\xff")
		must(t, err)
		testserver.Await(t, "ErrDamaged, naming the key", func() error {
			if result := once(t, b, acquire(name, "a", long)); !errors.Is(result.Err, driver.ErrDamaged) || !strings.Contains(result.Err.Error(), name+part) {
				return fmt.Errorf("got %+v", result)
			}
			return nil
		})
	}
	expect(t, b, driver.Applied, acquire("sound", "a", long))
	listed, err := b.List(t.Context(), space)
	if err != nil || listed["sound"].Holder != "a" || listed["garbled"].Record == nil || listed["crowded"].Record == nil {
		t.Errorf("listed %v, %v", listed, err)
	}
}

func TestABatchSharesLeasesAndRevisions(t *testing.T) {
	t.Parallel()
	client := connect(t, start(t, 1))
	ops := make([]driver.Op, 200)
	for i := range ops {
		ops[i] = acquire(strconv.Itoa(i), "a", long)
	}
	all(t, etcd.New(client), driver.Applied, ops...)
	locks, err := client.Get(t.Context(), "solocron/entry/", clientv3.WithPrefix())
	must(t, err)
	leases, revisions := map[int64]bool{}, map[int64]bool{}
	for _, kv := range locks.Kvs {
		leases[kv.Lease], revisions[kv.CreateRevision] = true, true
	}
	if len(locks.Kvs) != len(ops) || len(leases) > 2 || len(revisions) > 2 {
		t.Errorf("%d locks took %d leases and %d revisions", len(locks.Kvs), len(leases), len(revisions))
	}
}

func TestAUserNeedsOnlyThePrefixOverTLS(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartEtcd(t, testserver.EtcdConfig{
		Certs: testserver.NewCerts(t), Username: "cron", Password: "secret", Prefix: etcd.DefaultPrefix,
	})
	client := connect(t, cluster)
	b := etcd.New(client)
	hints := b.Watch(t.Context(), space)
	claim := expect(t, b, driver.Applied, writing(acquire("job", "a", long), driver.Version{}, "claimed"))
	expect(t, b, driver.Applied, writing(release("job", "a"), claim.Version, "done", "line"))
	if lines, err := b.Log(t.Context(), key("job"), 0, 10); len(lines) != 1 {
		t.Errorf("the log is %q, %v", lines, err)
	}
	awaitHintsFlowing(t, b, hints)
	awaitFinding(t, b, "quota", driver.OK)

	outside := etcd.New(client, etcd.WithPrefix("elsewhere"))
	_, checkErr := outside.Check(t.Context())
	for _, err := range []error{once(t, outside, get("job")).Err, checkErr} {
		if err == nil || !strings.Contains(err.Error(), "readwrite on the key prefix") {
			t.Errorf("outside the prefix got %v", err)
		}
	}
}

func TestCheckReportsCompactionAndQuota(t *testing.T) {
	t.Parallel()
	cluster := start(t, 1, "--quota-backend-bytes=1000000")
	client := connect(t, cluster)
	b := etcd.New(client)
	awaitFinding(t, b, "quota", driver.OK)
	awaitFinding(t, b, "compaction", driver.Warning)

	expect(t, b, driver.Applied, acquire("lock", "a", long))
	_, err := client.Compact(t.Context(), 2)
	must(t, err)
	awaitFinding(t, b, "compaction", driver.OK)

	filler := 0
	testserver.Await(t, "the quota to be reached", func() error {
		filler++
		result := once(t, b, writing(acquire(strconv.Itoa(filler), "a", 0), driver.Version{}, strings.Repeat("x", 200<<10)))
		if result.Err == nil || !strings.Contains(result.Err.Error(), "alarm disarm") {
			return fmt.Errorf("got %+v", result)
		}
		return nil
	})
	awaitFinding(t, etcd.New(client), "quota", driver.Failing)
	// Not a Get: past its quota, etcd may refuse even a transaction that only reads.
	if listed, err := etcd.New(client).List(t.Context(), space); listed["lock"].Holder != "a" {
		t.Errorf("a full store lists the lock as %+v, %v", listed["lock"], err)
	}

	cluster.Nodes[0].Kill()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if findings, err := b.Check(ctx); err == nil {
		t.Errorf("a cluster that is down got %v and no error", findings)
	}
}

func TestAWatchResumesAfterCompaction(t *testing.T) {
	t.Parallel()
	cluster := start(t, 3)
	leader, follower := cluster.Leader(), cluster.Followers()[0]
	client := connect(t, cluster, leader.URL)
	b := etcd.New(client)
	hints := etcd.New(connect(t, cluster, follower.URL)).Watch(t.Context(), space)
	awaitHint(t, hints, driver.Hint{})

	follower.Kill()
	for i := range 3 {
		expect(t, b, driver.Applied, acquire(strconv.Itoa(i), "a", long))
	}
	now, err := client.Get(t.Context(), "any")
	must(t, err)
	_, err = client.Compact(t.Context(), now.Header.Revision)
	must(t, err)
	follower.Restart()
	awaitHintsFlowing(t, b, hints)
}

func TestAnIdleBackendHasNoGoroutine(t *testing.T) {
	client := connect(t, start(t, 1))
	_, err := client.Get(t.Context(), "connect")
	must(t, err)
	clients := goleak.IgnoreCurrent()

	b := etcd.New(client)
	ctx, cancel := context.WithCancel(t.Context())
	hints := b.Watch(ctx, space)
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() { once(t, b, acquire(strconv.Itoa(i), "a", long)) })
	}
	callers.Wait()
	awaitHint(t, hints, driver.Hint{})
	awaitFinding(t, b, "quorum", driver.OK)
	cancel()
	testserver.Await(t, "the goroutines to end", func() error { return goleak.Find(clients) })
}
