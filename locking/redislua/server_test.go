package redislua_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/probe"
	"github.com/solocron/solocron/locking/internal/shard"
	"github.com/solocron/solocron/locking/redislua"
)

const entriesKey = "solocron:1:{0}:entries:" + probe.Space

func connect(t *testing.T, client redis.UniversalClient, options ...redislua.Option) probe.Probe {
	return probe.Probe{T: t, Backend: redislua.New(client, options...)}
}

func acquire(name, holder string) driver.Op { return probe.Op(driver.Acquire, name, holder) }

func TestALossIsNoticedBeforeAnyClaim(t *testing.T) {
	t.Parallel()
	noInfo := []testserver.Option{testserver.User("app", "secret", "~* &* +@all -info")}
	flush := func(s *testserver.Redis, _ testserver.Snapshot) { s.Do("flushall") }
	restart := func(s *testserver.Redis, _ testserver.Snapshot) { s.Restart() }
	for name, c := range map[string]struct {
		options   []testserver.Option
		lose      func(*testserver.Redis, testserver.Snapshot)
		newClient bool
	}{
		"flushed, by a new client":                  {nil, flush, true},
		"restarted empty":                           {nil, restart, false},
		"a snapshot, by a new client":               {nil, (*testserver.Redis).RestartFrom, true},
		"a snapshot, by a new client, without INFO": {noInfo, (*testserver.Redis).RestartFrom, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testserver.StartRedis(t, c.options...)
			p := connect(t, server.Client())
			epoch := p.Epoch()
			snapshot := server.Snapshot()
			p.Is(driver.Applied, acquire("k", "a"))
			c.lose(server, snapshot)
			if c.newClient {
				p = connect(t, server.Client())
			}
			p.Is(driver.Reset, acquire("k", "b"))
			if !p.Epoch().After(epoch) {
				t.Error("the epoch is not later")
			}
		})
	}
}

func TestAnOldClientOpensTheWindowThatANewOneCouldNot(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	old := connect(t, server.Client())
	old.Is(driver.Applied, acquire("k", "a"))
	server.Restart()
	connect(t, server.Client()).Is(driver.Applied, acquire("other", "b"))
	old.Is(driver.Reset, probe.Op(driver.Renew, "k", "a"))
}

func TestFlushedScriptsAreNoLoss(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	p := connect(t, server.Client())
	epoch := p.Epoch()
	server.Do("script", "flush")
	if result := p.Once(acquire("k", "a")); result.Answer != driver.Applied || !p.Epoch().Equal(epoch) {
		t.Errorf("got %+v in epoch %v, want applied in %v", result, p.Epoch(), epoch)
	}
}

func TestAServerThatMayEvictIsRefused(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, testserver.Config("maxmemory 100mb", "maxmemory-policy allkeys-lru"))
	p := connect(t, server.Client())
	p.Finds(driver.Unsafe, "eviction")
	for range 2 {
		if result := p.Once(acquire("k", "a")); !errors.Is(result.Err, driver.ErrUnsafe) {
			t.Fatalf("got %+v, want ErrUnsafe", result)
		}
	}
	allowed := connect(t, server.Client(), redislua.AllowEviction())
	allowed.Finds(driver.Warning, "eviction")
	allowed.Is(driver.Applied, acquire("k", "b"))
	server.Do("config", "set", "maxmemory-policy", "volatile-lru")
	p.Is(driver.Applied, acquire("other", "a"))
}

func TestHoldersCarryOnWhenMemoryIsFull(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	p := connect(t, server.Client())
	version := p.Is(driver.Applied, acquire("job", "a")).Version
	p.Is(driver.Applied, acquire("lock", "a"))
	server.Do("config", "set", "maxmemory", "1")
	p.Finds(driver.Failing, "memory")
	results := p.Apply(t.Context(), []driver.Op{acquire("new", "a"), probe.Op(driver.Renew, "job", "a")})
	if results[0].Answer != driver.Unknown || results[1].Answer != driver.Applied {
		t.Fatalf("got %+v, want only the renewal applied", results)
	}
	p.Is(driver.Applied, probe.Writing(probe.Op(driver.Release, "job", "a"), version, "done"))
	p.Is(driver.Applied, probe.Op(driver.Release, "lock", "a"))
}

func TestDeadHoldersAndWaitersAreSwept(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	p := connect(t, server.Client())
	var ops []driver.Op
	for i := range 2000 {
		op := acquire(fmt.Sprint(i), "dead")
		op.Lease, op.Wait = time.Millisecond, time.Millisecond
		op.Match, op.Version.Token = i%2 == 0, 1 // refused, and so in line
		ops = append(ops, op)
	}
	if result := p.Apply(t.Context(), ops)[1]; result.Answer != driver.Applied {
		t.Fatal(result)
	}
	testserver.Await(t, "the sweep", func() error {
		p.Is(driver.Applied, acquire("alive", "a"))
		if n := server.Admin.HLen(t.Context(), entriesKey).Val(); n != 1 {
			return fmt.Errorf("%d entries", n)
		}
		return nil
	})
}

func TestAnEntryThatIsCutShortAnywhereIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	p := connect(t, server.Client())
	p.Epoch()
	whole := shard.AppendNumbers(nil, 0, 5, 1)
	for _, text := range []string{"holder", "record", string(shard.AppendText(shard.AppendNumbers(nil, 1), "waiter"))} {
		whole = shard.AppendText(whole, text)
	}
	for size := 1; size < len(whole); size++ {
		cut := string(whole[:size])
		server.Do("hset", entriesKey, "cut", cut)
		result := p.Apply(t.Context(), []driver.Op{acquire("cut", "a")})[0]
		if kept := server.Admin.HGet(t.Context(), entriesKey, "cut").Val() == cut; !kept || !errors.Is(result.Err, driver.ErrDamaged) {
			t.Errorf("cut to %d bytes: %v (%v), kept: %v", size, result.Answer, result.Err, kept)
		}
	}
}

func TestADamagedEntryStopsOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	p := connect(t, server.Client())
	p.Epoch()
	server.Do("hset", entriesKey, "bad", "garbage")
	results := p.Apply(t.Context(), []driver.Op{acquire("bad", "a"), acquire("good", "a")})
	listed, err := p.List(t.Context(), probe.Space)
	if results[0].Err == nil || results[1].Answer != driver.Applied || err != nil || string(listed["bad"].Record) != "garbage" {
		t.Errorf("got %+v, and listed %v, %v", results, listed, err)
	}
}

func TestALostReplyIsUnknownAndItsRepeatIsAppliedOnce(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	proxy := testserver.StartProxy(t, server.Addr)
	p, direct := connect(t, server.ClientAt(proxy.Addr)), connect(t, server.Client())
	p.Epoch() // leaves one idle connection, past its handshake
	proxy.DropReplies()
	claim := probe.Writing(acquire("k", "a"), driver.Version{}, "r")
	ctx, cancel := context.WithCancel(t.Context())
	answer := make(chan driver.Result)
	go func() { answer <- p.Apply(ctx, []driver.Op{claim})[0] }()
	testserver.Await(t, "the claim", func() error { return server.Admin.HGet(t.Context(), entriesKey, "k").Err() })
	cancel()
	if result := <-answer; !errors.Is(result.Err, context.Canceled) {
		t.Fatalf("got %+v, want the context's error", result)
	}
	stored := direct.Is(driver.Applied, probe.Op(driver.Get, "k", ""))
	proxy.Heal()
	repeated := p.Is(driver.Applied, claim)
	if lines, err := direct.Log(t.Context(), claim.Key, 0, 10); repeated.Version != stored.Version || len(lines) != 1 {
		t.Errorf("got %v after %v, and the log %q, %v", repeated.Version, stored.Version, lines, err)
	}
}

func TestARingIsRefused(t *testing.T) {
	t.Parallel()
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": testserver.StartRedis(t).Addr}})
	defer ring.Close()
	if result := connect(t, ring).Once(acquire("k", "a")); !errors.Is(result.Err, driver.ErrUnsafe) {
		t.Errorf("got %+v, want ErrUnsafe", result)
	}
}
