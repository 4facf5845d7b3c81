package locking_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/redlock"
)

func clientsOf(nodes ...*testserver.Redis) (clients []redis.UniversalClient) {
	for _, node := range nodes {
		clients = append(clients, node.Client())
	}
	return clients
}

func TestABareMajorityThatLosesANodeGivesNoSecondHolder(t *testing.T) {
	t.Parallel()
	const lease = 3 * time.Second
	options := redlock.Options{LongestLease: lease}
	nodes := testserver.StartNodes(t, 3)
	proxy := testserver.StartProxy(t, nodes[2].Addr)
	first := locking.New(options.New(append(clientsOf(nodes[:2]...), nodes[2].ClientAt(proxy.Addr))...))
	second := locking.New(options.New(clientsOf(nodes...)...))
	mustUnlock(t, mustLock(t.Context(), t, first))
	mustUnlock(t, mustLock(t.Context(), t, second))

	proxy.Cut()
	asked := time.Now()
	held := mustLock(t.Context(), t, first, locking.Lease(lease))
	nodes[1].Restart()
	next := mustLock(t.Context(), t, second, locking.Lease(lease), locking.Wait(time.Minute))
	if elapsed := time.Since(asked); held.Held() || elapsed < lease || next.Token() <= held.Token() {
		t.Errorf("token %d was granted %v after %d, which is held: %v", next.Token(), elapsed, held.Token(), held.Held())
	}
	<-held.Context().Done()
	wantLost(t, held)
	mustUnlock(t, next)
}

func TestClientsOfRedLockTakeTurns(t *testing.T) {
	t.Parallel()
	nodes := testserver.StartNodes(t, 3)
	contend(t, locking.New(redlock.New(clientsOf(nodes...)...)), locking.New(redlock.New(clientsOf(nodes...)...)))
}

func TestANodeGivenTwiceIsRefused(t *testing.T) {
	t.Parallel()
	nodes := testserver.StartNodes(t, 2)
	_, err := locking.New(redlock.New(clientsOf(nodes[0], nodes[1], nodes[0])...)).Lock(t.Context(), name)
	if wantError(t, err, locking.ErrUnavailable, driver.ErrUnsafe); !strings.Contains(err.Error(), nodes[0].Addr) {
		t.Errorf("%v does not name the node", err)
	}
}
