//go:build unix

package acceptance

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func TestAStoreThatIsDownAtTheStartIsWaitedFor(t *testing.T) {
	t.Parallel()
	comeUp := func(t *testing.T, store store, why string, restart func()) {
		c := newCluster(t, store, ticks(3))
		for range 2 {
			r := c.launch(store)
			r.awaitLog("the store cannot be used")
			r.awaitLog(why)
		}
		time.Sleep(2 * time.Second)
		if calls := c.readCalls(); len(calls) > 0 {
			t.Errorf("with no store, this ran: %+v", calls[0])
		}
		restart()
		c.awaitRecovery("the store came up", time.Now())
		c.finish()
	}
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		server := testserver.StartRedis(t)
		server.Kill()
		comeUp(t, onRedis(server), server.Addr+": connect: connection refused", server.Restart)
	})
	t.Run("etcd", func(t *testing.T) {
		t.Parallel()
		servers := startEtcd(t, 1)
		store, member := onEtcd(t, servers), servers.Nodes[0]
		member.Kill()
		comeUp(t, store, "no member answered", member.Restart)
	})
}

func TestAManagedRedisWithTLSAnACLUserAndNoConfigInfoOrWait(t *testing.T) {
	t.Parallel()
	const password = "p@ss/w0rd#1"
	certs := testserver.NewCerts(t)
	server := testserver.StartRedis(t,
		testserver.TLS(certs), testserver.User("cron", password, "~solocron:* &solocron:* +@all -@dangerous"),
		testserver.Config("tls-auth-clients yes", `rename-command CONFIG ""`, `rename-command INFO ""`, `rename-command WAIT ""`))
	loggingIn := func(password string) store {
		return store{keys: fmt.Sprintf("%s, username: cron, password: %q, tls: {ca: %q, cert: %q, key: %q}",
			urls(server.Addr), password, certs.CAFile, certs.CertFile, certs.KeyFile), backend: onRedis(server).backend}
	}
	c, long := underWay(t, loggingIn(password))
	c.awaitRecovery("an empty restart", c.restartEmpty(server))

	c.launch(loggingIn("not " + password)).awaitLog("WRONGPASS")
	c.finishWith(long)
	for _, r := range c.replicas {
		if strings.Contains(r.log(), password) {
			t.Errorf("%s logged the password", r.id)
		}
	}
}

func TestEvictingVolatileKeysCostsNoRunItsLock(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, testserver.Config("maxmemory 8mb", "maxmemory-policy volatile-lru"))
	c, long := underWay(t, onRedis(server))
	for i := range 100 {
		server.Do("SET", fmt.Sprint("cache:", i), make([]byte, 256<<10), "EX", 3600)
	}
	if left := server.Admin.Keys(t.Context(), "cache:*").Val(); len(left) > 50 {
		t.Fatalf("%d of the cache's keys are left, so little was evicted", len(left))
	}
	c.runFor(2 * time.Second)
	c.finishWith(long)
	c.wantEveryTickRan()
}

func TestALockThatIsDeletedByHandEndsItsRunAtTheNextRenewal(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	c := newCluster(t, onRedis(server), gated("long"))
	c.start(1)
	long := c.holdLong()
	server.Do("HDEL", jobsHash, "long")
	deleted := time.Now()
	long = c.awaitEnd(long)
	c.wantLockLost(long)
	c.wantWithin("noticing the loss", long.End.Sub(deleted), lease/3)
	c.awaitNext(long)
	c.wantNoRepeats()
	c.wantOutcome(long, state.Lost)
}

// jobsHash holds the jobs' entries on a Redis that is not a Cluster.
const jobsHash = "solocron:1:{0}:entries:default/jobs"

func TestTheBinaryCarriesItsZonesAndRefusesAMisspeltOne(t *testing.T) {
	t.Parallel()
	linked, err := exec.Command("go", "list", "-deps", "github.com/solocron/solocron/cmd/scheduler").Output()
	if must(t, err); !slices.Contains(strings.Fields(string(linked)), "time/tzdata") {
		t.Error("the binary needs the host's zone database")
	}
	for zone, want := range map[string]string{
		"Australia/Sydney": "2027-07-02T02:30:00+10:00",
		"Australia/Sidney": "did you mean Australia/Sydney?",
	} {
		output, err := program(t, t.TempDir(), "explain", "30 2 * * *", "--timezone", zone, "--from", "2027-07-01T00:00:00Z", "-o", "json").CombinedOutput()
		if !strings.Contains(string(output), want) || (err == nil) != (zone == "Australia/Sydney") {
			t.Errorf("%s gave %v and %s, want %q", zone, err, output, want)
		}
	}
}
