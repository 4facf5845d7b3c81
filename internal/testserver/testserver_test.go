package testserver_test

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/internal/testserver"
)

func set(t *testing.T, client redis.Cmdable, value string) {
	t.Helper()
	if err := client.Set(t.Context(), "key", value, 0).Err(); err != nil {
		t.Fatal(err)
	}
}

func awaitValue(t *testing.T, client redis.Cmdable, want string) {
	t.Helper()
	testserver.Await(t, "the value "+want, func() error {
		if got, err := client.Get(t.Context(), "key").Result(); got != want {
			return fmt.Errorf("got %q: %w", got, err)
		}
		return nil
	})
}

func TestRestartKeepsOnlyTheSnapshot(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, testserver.TLS(testserver.NewCerts(t)), testserver.User("app", "p w", "~* +@all"))
	client := server.Client()
	set(t, client, "old")
	snapshot := server.Snapshot()
	set(t, client, "new")
	server.RestartFrom(snapshot)
	awaitValue(t, client, "old")
	server.Restart()
	if keys, err := client.DBSize(t.Context()).Result(); keys != 0 || err != nil {
		t.Fatalf("%d keys after an empty restart: %v", keys, err)
	}
}

func TestSentinelsReplaceAnIsolatedMasterThatStillServes(t *testing.T) {
	t.Parallel()
	group := testserver.StartSentinelGroup(t, 1, testserver.Password("secret"))
	old := group.Master()
	set(t, group.Client(), "replicated")
	awaitValue(t, group.Servers[1].Client(), "replicated")
	old.Isolate()
	set(t, old.Client(), "doomed")
	awaitValue(t, group.AwaitFailover(old).Client(), "replicated")
}

func TestClusterKeepsAKeyThroughAMoveAndAFailover(t *testing.T) {
	t.Parallel()
	cluster := testserver.StartCluster(t, 1)
	set(t, cluster.Client(), "kept")
	slot := cluster.Slot("key")
	to := cluster.Master(0)
	cluster.MoveSlot(slot, to)
	awaitValue(t, to.Client(), "kept")
	to.Do("WAIT", 1, 0)
	to.Kill()
	awaitValue(t, cluster.Master(slot).Client(), "kept")
}

func TestProxyDropsTheReplyButNotTheRequest(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	proxy := testserver.StartProxy(t, server.Addr)
	client := redis.NewClient(&redis.Options{Addr: proxy.Addr, MaxRetries: -1})
	defer client.Close()
	set(t, client, "first")
	proxy.DropReplies()
	answer := make(chan error)
	go func() { answer <- client.Set(t.Context(), "key", "second", 0).Err() }()
	awaitValue(t, server.Admin, "second")
	proxy.Cut()
	if <-answer == nil {
		t.Fatal("the reply arrived")
	}
	proxy.Heal()
	awaitValue(t, client, "second")
}
