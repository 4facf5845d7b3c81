package redlock_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/probe"
	"github.com/solocron/solocron/locking/redlock"
)

const entriesKey = "solocron:1:{redlock}:entries:" + probe.Space

// reaching returns a client that is cut off from all nodes but the given ones.
func reaching(t *testing.T, nodes []*testserver.Redis, reached ...int) probe.Probe {
	return probe.Probe{T: t, Backend: redlock.New(only(nodes, reached...)...)}
}

func only(nodes []*testserver.Redis, reached ...int) []redis.UniversalClient {
	all := clients(nodes)
	for i, client := range all {
		if !slices.Contains(reached, i) {
			_ = client.Close()
		}
	}
	return all
}

// isolable returns a client, and a way to cut it off from all nodes but the first.
func isolable(t *testing.T, nodes []*testserver.Redis) (p probe.Probe, isolate func()) {
	all := clients(nodes)
	return probe.Probe{T: t, Backend: redlock.New(all...)}, func() {
		for _, client := range all[1:] {
			_ = client.Close()
		}
	}
}

func startThree(t *testing.T) ([]*testserver.Redis, probe.Probe) {
	t.Parallel()
	nodes := testserver.StartNodes(t, 3)
	p := reaching(t, nodes, 0, 1, 2)
	p.Finds(driver.OK, "quorum")
	return nodes, p
}

func acquire(holder string) driver.Op { return probe.Op(driver.Acquire, "k", holder) }
func release(holder string) driver.Op { return probe.Op(driver.Release, "k", holder) }

func put(holder, record string) driver.Op {
	op := probe.Writing(acquire(holder), driver.Version{}, record)
	op.Lease = 0
	return op
}

func wantRecord(p probe.Probe, want string) {
	p.T.Helper()
	if got := p.Is(driver.Applied, probe.Op(driver.Get, "k", "")); string(got.Record) != want {
		p.T.Fatalf("the record is %q, want %q", got.Record, want)
	}
}

// awaitStored calls meanwhile until the node has, or lacks, the key.
func awaitStored(t *testing.T, node *testserver.Redis, want bool, meanwhile func()) {
	t.Helper()
	testserver.Await(t, "the node's entry", func() error {
		meanwhile()
		if got, err := node.Admin.HExists(t.Context(), entriesKey, "k").Result(); err != nil || got != want {
			return errors.Join(fmt.Errorf("stored is %t", got), err)
		}
		return nil
	})
}

func TestAMinorityWriteNeverOutranksALaterOne(t *testing.T) {
	nodes, _ := startThree(t)
	p, isolate := isolable(t, nodes)
	p.Backend.(*redlock.Backend).SkewClock(time.Hour)
	claim := probe.Writing(acquire("a"), driver.Version{}, "first")
	claim.Lease = 2 * time.Second
	version := p.Is(driver.Applied, claim).Version
	isolate()
	if result := p.Once(probe.Writing(release("a"), version, "minority")); result.Answer != driver.Unknown {
		t.Fatalf("a minority answered %+v", result)
	}
	later := reaching(t, nodes, 1, 2).Becomes(driver.Applied, put("b", "later")).Entry.Version
	if later.Compare(version) <= 0 {
		t.Errorf("a slow clock took the version from %v to %v", version, later)
	}
	wantRecord(reaching(t, nodes, 0, 1), "later")
	wantRecord(reaching(t, nodes, 0, 2), "later")
}

func TestTokensRiseAcrossMajoritiesAndClocks(t *testing.T) {
	nodes, _ := startThree(t)
	var last driver.Version
	for i := range 9 {
		p, holder := reaching(t, nodes, i%3, (i+1)%3), fmt.Sprint("h", i)
		p.Backend.(*redlock.Backend).SkewClock(time.Duration(9-i) * time.Hour)
		version := p.Is(driver.Applied, acquire(holder)).Version
		if version.Token <= last.Token {
			t.Fatalf("token %d came after %d", version.Token, last.Token)
		}
		last = version
		p.Is(driver.Applied, release(holder))
	}
}

func TestADeletionThatANodeMissedHoldsAndIsLaterForgotten(t *testing.T) {
	nodes, p := startThree(t)
	p.Is(driver.Applied, put("a", "old"))
	remove := acquire("b")
	remove.Write, remove.Lease = driver.Delete, 0
	reaching(t, nodes, 0, 1).Is(driver.Applied, remove)
	wantRecord(reaching(t, nodes, 1, 2), "")
	for _, node := range nodes {
		awaitStored(t, node, false, func() { wantRecord(p, "") })
	}
}

func TestAPartialLockIsGivenBack(t *testing.T) {
	nodes, _ := startThree(t)
	reaching(t, nodes, 0, 1).Is(driver.Applied, acquire("a"))
	if result := reaching(t, nodes, 1, 2).Is(driver.Refused, acquire("b")); result.Holder != "a" {
		t.Errorf("the refusal names %q", result.Holder)
	}
	awaitStored(t, nodes[2], false, func() {})
}

func TestALeaseThatOnlyAMinorityStillHasCannotWrite(t *testing.T) {
	nodes, p := startThree(t)
	version := p.Is(driver.Applied, probe.Writing(acquire("a"), driver.Version{}, "first")).Version
	renew := probe.Op(driver.Renew, "k", "a")
	renew.Lease = 2 * time.Second
	reaching(t, nodes, 0).Once(renew)
	renew.Lease = time.Millisecond
	reaching(t, nodes, 1, 2).Once(renew)
	testserver.Await(t, "the lease to end", func() error {
		if holder := p.Is(driver.Applied, probe.Op(driver.Get, "k", "")).Holder; holder != "" {
			return fmt.Errorf("%s holds it", holder)
		}
		return nil
	})
	p.Is(driver.Refused, probe.Writing(probe.Op(driver.Renew, "k", "a"), version, "late"))
	wantRecord(p, "first")
}

// Its other copy, or its own first round, may be what let the next holder in.
func TestAReleaseThatFreedANodeIsNotRefusedOutright(t *testing.T) {
	nodes, p := startThree(t)
	p.Is(driver.Applied, acquire("a"))
	others := reaching(t, nodes, 1, 2)
	others.Is(driver.Applied, release("a"))
	others.Is(driver.Applied, acquire("b"))
	if result := p.Once(release("a")); result.Answer != driver.Unknown {
		t.Errorf("the release was answered %+v", result)
	}
	p.Is(driver.Refused, release("a"))
}

func TestRepeatedRenewalsKeepNoMinorityLockAlive(t *testing.T) {
	nodes, _ := startThree(t)
	reaching(t, nodes, 0, 1).Is(driver.Applied, acquire("a"))
	p, renew := reaching(t, nodes, 1, 2), probe.Op(driver.Renew, "k", "a")
	renew.Lease = time.Second
	p.Is(driver.Refused, renew)
	p.Becomes(driver.Applied, acquire("b"))
}

func TestALockInDoubtIsRenewedOnceItsNodesAreBack(t *testing.T) {
	nodes, p := startThree(t)
	reaching(t, nodes, 0, 1).Is(driver.Applied, acquire("a"))
	renew := probe.Op(driver.Renew, "k", "a")
	if result := reaching(t, nodes, 1, 2).Once(renew); result.Answer != driver.Unknown {
		t.Fatalf("one node of the lock's two answered %+v", result)
	}
	p.Is(driver.Applied, renew)
}

func TestRenewalSpreadsALockToNodesThatLackIt(t *testing.T) {
	nodes, p := startThree(t)
	reaching(t, nodes, 0, 1).Is(driver.Applied, acquire("a"))
	renew := probe.Op(driver.Renew, "k", "a")
	awaitStored(t, nodes[2], true, func() { p.Is(driver.Applied, renew) })
	nodes[0].Kill()
	p.Is(driver.Applied, renew)
}

func TestARestartedNodeSitsOutALease(t *testing.T) {
	nodes, p := startThree(t)
	epoch := p.Epoch()
	reaching(t, nodes, 0, 1).Is(driver.Applied, acquire("a"))
	snapshot := nodes[1].Snapshot()
	nodes[1].RestartFrom(snapshot)
	nodes[1].Do("hdel", entriesKey, "k")
	if result := reaching(t, nodes, 1, 2).Once(acquire("b")); result.Answer != driver.Unknown {
		t.Fatalf("the node that forgot helped to answer %+v", result)
	}
	p.Finds(driver.Warning, "node")
	if !p.Epoch().Equal(epoch) {
		t.Error("the loss of a minority began an epoch")
	}

	nodes[0].Kill()
	brief := probe.Op(driver.Acquire, "other", "c")
	brief.Lease = time.Second
	probe.Probe{T: t, Backend: redlock.Options{LongestLease: time.Second}.New(clients(nodes)...)}.Becomes(driver.Applied, brief)
}

func TestASlowNodeIsWaitedForWhileAnotherSitsOut(t *testing.T) {
	nodes, _ := startThree(t)
	proxy := testserver.StartProxy(t, nodes[2].Addr)
	all := append(clients(nodes[:2]), nodes[2].ClientAt(proxy.Addr))
	p := probe.Probe{T: t, Backend: redlock.Options{LongestLease: time.Hour}.New(all...)}
	p.Is(driver.Applied, acquire("a"))
	p.Finds(driver.OK, "quorum")
	proxy.DelayReplies(300 * time.Millisecond)
	nodes[1].Do("flushall")
	p.Is(driver.Applied, probe.Op(driver.Acquire, "other", "a"))
}

func TestAMajorityThatMayHaveLostAWriteBeginsAnEpoch(t *testing.T) {
	nodes, p := startThree(t)
	again := put("c", "claimed again")
	again.Match, again.Version, again.Epoch = true, p.Is(driver.Applied, put("a", "idle")).Version, p.Epoch()
	reaching(t, nodes, 0, 1).Is(driver.Applied, put("b", "claimed"))
	nodes[1].Do("flushall")
	late := probe.Probe{T: t, Backend: redlock.Options{LongestLease: time.Millisecond}.New(only(nodes, 1, 2)...)}
	late.Is(driver.Reset, again)
}

func TestANodeThatCameBackEmptySitsOutForANewClientToo(t *testing.T) {
	nodes, p := startThree(t)
	began := time.Now()
	reaching(t, nodes, 0, 1).Is(driver.Applied, acquire("a"))
	brief := probe.Op(driver.Acquire, "timer", "a")
	brief.Lease = 4 * time.Second
	p.Is(driver.Applied, brief)
	p.Becomes(driver.Applied, probe.Op(driver.Acquire, "timer", "b"))
	nodes[1].Restart()
	if result := reaching(t, nodes, 1, 2).Once(acquire("b")); result.Answer != driver.Unknown {
		t.Fatalf("after %v the empty node helped to answer %+v", time.Since(began), result)
	}
}

func TestWaitersWhomTheNodesSawInDifferentOrdersAreAllServed(t *testing.T) {
	nodes, p := startThree(t)
	p.Is(driver.Applied, acquire("holder"))
	var line []driver.Op
	for i := range nodes {
		line = append(line, acquire(fmt.Sprint("waiter", i)))
		line[i].Wait = time.Hour
		reaching(t, nodes, i).Once(line[i])
	}
	for _, waiter := range slices.Backward(line) {
		p.Is(driver.Refused, waiter)
	}
	p.Is(driver.Applied, release("holder"))
	testserver.Await(t, "every waiter's turn", func() error {
		line = slices.DeleteFunc(line, func(waiter driver.Op) bool {
			return p.Once(waiter).Answer == driver.Applied && p.Once(release(waiter.Holder)).Answer == driver.Applied
		})
		if len(line) > 0 {
			return fmt.Errorf("%d still wait", len(line))
		}
		return nil
	})
}

func TestWithoutAMajorityNothingIsGranted(t *testing.T) {
	nodes, p := startThree(t)
	nodes[0].Kill()
	nodes[1].Freeze()
	if result := p.Once(acquire("a")); result.Answer != driver.Unknown {
		t.Fatalf("got %+v", result)
	}
	nodes[1].Thaw()
	p.Becomes(driver.Applied, acquire("a"))
}

func TestUnsafeNodesAreRefused(t *testing.T) {
	nodes, _ := startThree(t)
	a, b := nodes[0].Client(), nodes[1].Client()
	nodes[2].Do("config", "set", "maxmemory", "100mb", "maxmemory-policy", "allkeys-lru")
	for name, given := range map[string][]redis.UniversalClient{
		"none":              nil,
		"one address twice": {a, b, nodes[0].Client()},
		"one server twice":  {a, b, nodes[0].ClientAt(testserver.StartProxy(t, nodes[0].Addr).Addr)},
		"one that evicts":   {a, nodes[2].Client()},
	} {
		p := probe.Probe{T: t, Backend: redlock.New(given...)}
		testserver.Await(t, "the refusal of "+name, func() error {
			if result := p.Once(acquire("a")); !errors.Is(result.Err, driver.ErrUnsafe) {
				return fmt.Errorf("got %+v", result)
			}
			return nil
		})
	}
}
