package etcd_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
)

// A race is replicas that compete to claim consecutive firings of one job.
type race struct {
	mu     sync.Mutex
	tokens map[int][]uint64 // of the applied claims of each firing
	claims [3]atomic.Int64  // by each replica
}

func (r *race) run(ctx context.Context, b *etcd.Backend, replica int) {
	settle := func(op driver.Op) driver.Result {
		for {
			result := b.Apply(ctx, []driver.Op{op})[0]
			if result.Answer != driver.Unknown || ctx.Err() != nil {
				return result
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	for attempt := 0; ctx.Err() == nil; attempt++ {
		time.Sleep(10 * time.Millisecond)
		holder := fmt.Sprint(replica, "#", attempt)
		seen := settle(get("job")).Entry
		last, _ := strconv.Atoi(string(seen.Record))
		claim := settle(writing(acquire("job", holder, long), seen.Version, strconv.Itoa(last+1)))
		if claim.Answer != driver.Applied {
			continue
		}
		r.mu.Lock()
		r.tokens[last+1] = append(r.tokens[last+1], claim.Entry.Version.Token)
		r.mu.Unlock()
		r.claims[replica].Add(1)
		settle(release("job", holder))
		time.Sleep(20 * time.Millisecond) // the others' turn
	}
}

func (r *race) awaitEachReplica(t *testing.T) {
	t.Helper()
	for replica := range r.claims {
		before := r.claims[replica].Load()
		testserver.Await(t, "claims to go on", func() error {
			if r.claims[replica].Load() < before+2 {
				return fmt.Errorf("replica %d makes none", replica)
			}
			return nil
		})
	}
}

// raceThrough checks that each firing is claimed once, and that a held lock
// stays held, whatever fault does. progress waits for more claims by everyone.
func raceThrough(t *testing.T, fault func(cluster *testserver.Etcd, b *etcd.Backend, progress func())) {
	cluster := start(t, 3)
	b := etcd.New(connect(t, cluster))
	held := expect(t, b, driver.Applied, acquire("held", "keeper", long))
	before := awaitStatus(t, b)

	r := &race{tokens: map[int][]uint64{}}
	ctx, stop := context.WithCancel(t.Context())
	var replicas sync.WaitGroup
	for replica := range r.claims {
		b := etcd.New(connect(t, cluster))
		replicas.Go(func() { r.run(ctx, b, replica) })
	}
	r.awaitEachReplica(t)
	fault(cluster, b, func() { r.awaitEachReplica(t) })
	stop()
	replicas.Wait()

	var tokens []uint64
	for firing := 1; firing <= len(r.tokens); firing++ {
		if len(r.tokens[firing]) != 1 {
			t.Fatalf("firing %d was claimed with tokens %v", firing, r.tokens[firing])
		}
		tokens = append(tokens, r.tokens[firing][0])
	}
	if !slices.IsSorted(tokens) {
		t.Errorf("tokens fell: %v", tokens)
	}
	if now := expect(t, b, driver.Refused, acquire("held", "rival", long)); now.Holder != "keeper" || now.Version != held.Version {
		t.Errorf("the held lock is now %+v", now)
	}
	if after := awaitStatus(t, b); after != before {
		t.Errorf("the status went from %+v to %+v, though nothing was lost", before, after)
	}
}

func TestClaimsGoOnWhenTheLeaderIsKilled(t *testing.T) {
	t.Parallel()
	raceThrough(t, func(cluster *testserver.Etcd, b *etcd.Backend, progress func()) {
		cluster.Leader().Kill()
		progress()
		awaitFinding(t, b, "quorum", driver.OK)
	})
}

func TestClaimsGoOnWhenTheLeaderFreezesAndReturns(t *testing.T) {
	t.Parallel()
	raceThrough(t, func(cluster *testserver.Etcd, b *etcd.Backend, progress func()) {
		old := cluster.Leader()
		old.Freeze()
		cluster.Leader()
		awaitFinding(t, b, "quorum", driver.OK)
		old.Thaw()
		progress()
	})
}

func TestNothingIsGrantedWithoutAQuorumAndClaimsGoOnAfter(t *testing.T) {
	t.Parallel()
	raceThrough(t, func(cluster *testserver.Etcd, b *etcd.Backend, progress func()) {
		hints := b.Watch(t.Context(), space)
		awaitHint(t, hints, driver.Hint{})
		followers := cluster.Followers()
		for _, node := range followers {
			node.Kill()
		}
		awaitFinding(t, b, "quorum", driver.Failing)
		for i, result := range b.Apply(t.Context(), []driver.Op{acquire("free", "a", long), renew("held", "keeper", long), get("job")}) {
			if result.Answer != driver.Unknown || result.Err == nil {
				t.Errorf("without a quorum, op %d got %+v", i, result)
			}
		}

		followers[0].Restart()
		progress()
		awaitFinding(t, b, "quorum", driver.OK)
		awaitHintsFlowing(t, b, hints)
	})
}

func awaitHintsFlowing(t *testing.T, b *etcd.Backend, hints <-chan driver.Hint) {
	t.Helper()
	notify := release("news", "a")
	notify.Notify = true
	testserver.Await(t, "hints to flow", func() error {
		result := once(t, b, notify)
		for len(hints) > 0 {
			if hint := <-hints; hint.Name == "news" {
				return nil
			}
		}
		return fmt.Errorf("none came of %+v", result)
	})
}

func TestARestoredClusterIsHealedAndTokensKeepRising(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"old snapshot at a higher revision", "emptied and used by a newcomer"} {
		t.Run(loss, func(t *testing.T) {
			t.Parallel()
			cluster := start(t, 1)
			client := connect(t, cluster)
			b := etcd.New(client)
			expect(t, b, driver.Applied, acquire("early", "a", long))
			var snapshot testserver.EtcdSnapshot
			if loss == "old snapshot at a higher revision" {
				snapshot = cluster.Snapshot()
			}
			forgotten := expect(t, b, driver.Applied, writing(acquire("job", "a", long), driver.Version{}, "claimed"))
			last := expect(t, b, driver.Applied, acquire("other", "a", long))
			hints := b.Watch(t.Context(), space)
			awaitHint(t, hints, driver.Hint{})

			cluster.RestartFrom(snapshot)
			switch loss {
			case "old snapshot at a higher revision":
				other := connect(t, cluster)
				for range 20 {
					_, err := other.Put(t.Context(), "unrelated", "")
					must(t, err)
				}
			case "emptied and used by a newcomer":
				expect(t, etcd.New(connect(t, cluster)), driver.Applied, acquire("new", "c", long))
			}

			expect(t, b, driver.Reset, acquire("other", "b", long))
			expect(t, b, driver.Applied, driver.Op{
				Kind: driver.Restore, Key: key("job"), Holder: "a", Lease: long, Version: forgotten.Version, Record: []byte("claimed"),
			})
			if next := eventually(t, b, acquire("other", "b", long)); next.Version.Token <= last.Version.Token {
				t.Errorf("token %d came after %d", next.Version.Token, last.Version.Token)
			}
			if job := expect(t, b, driver.Applied, get("job")); job.Holder != "a" || job.Version != forgotten.Version || string(job.Record) != "claimed" {
				t.Errorf("the restored entry is %+v", job)
			}
			awaitHintsFlowing(t, b, hints)
		})
	}
}

func TestTokensKeepRisingAfterARestoreThatNobodySaw(t *testing.T) {
	t.Parallel()
	cluster := start(t, 1)
	b := etcd.New(connect(t, cluster))
	expect(t, b, driver.Applied, acquire("early", "a", long))
	snapshot := cluster.Snapshot()
	var last driver.Entry
	for i := range 5 {
		last = expect(t, b, driver.Applied, acquire("job", strconv.Itoa(i), 0))
	}
	cluster.RestartFrom(snapshot)
	next := expect(t, etcd.New(connect(t, cluster)), driver.Applied, acquire("job", "b", long))
	if next.Version.Token <= last.Version.Token {
		t.Errorf("token %d came after %d", next.Version.Token, last.Version.Token)
	}
}
