package redlock_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/probe"
)

var logSuffix = fmt.Sprint(len(probe.Space), ":", probe.Space, ":k")

func logging(op driver.Op, lane driver.Lane, line string) driver.Op {
	op.Append, op.Keep = []driver.Line{{Lane: lane, Data: []byte(line)}}, 100
	return op
}

func wantLog(p probe.Probe, lane driver.Lane, limit int, want ...string) {
	p.T.Helper()
	lines, err := p.Log(p.T.Context(), acquire("").Key, lane, limit)
	var got []string
	for _, line := range lines {
		got = append(got, string(line))
	}
	if err != nil || !slices.Equal(got, want) {
		p.T.Errorf("lane %d has %q, want %q; error: %v", lane, got, want, err)
	}
}

// endOnOneNode leaves a run whose outcome has reached only the first of three nodes.
func endOnOneNode(t *testing.T) []*testserver.Redis {
	nodes, _ := startThree(t)
	p, isolate := isolable(t, nodes)
	claim := logging(probe.Writing(acquire("a"), driver.Version{}, "running"), 0, "earlier")
	claim.Lease = 2 * time.Second
	version := p.Is(driver.Applied, claim).Version
	awaitStored(t, nodes[0], true, func() {})
	isolate()
	end := logging(probe.Writing(release("a"), version, "done"), 0, "succeeded")
	testserver.Await(t, "the first node to have the outcome", func() error {
		if result := p.Once(end); result.Answer != driver.Unknown {
			t.Fatalf("a minority answered %+v", result)
		}
		return nodes[0].Admin.LIndex(t.Context(), "solocron:1:{redlock}:log0:"+logSuffix, 1).Err()
	})
	return nodes
}

func TestTheLogLeavesOutAMinorityWriteThatTheNextHolderDidNotSee(t *testing.T) {
	nodes := endOnOneNode(t)
	reaching(t, nodes, 1, 2).Becomes(driver.Applied, logging(put("b", "idle"), 1, "lost"))
	all := reaching(t, nodes, 0, 1, 2)
	wantLog(all, 0, 10, "earlier")
	silent := put("c", "idle")
	silent.Append = nil
	all.Becomes(driver.Applied, silent)
	all.Is(driver.Applied, logging(put("d", "idle"), 0, "later"))
	for _, p := range []probe.Probe{all, reaching(t, nodes, 0, 1), reaching(t, nodes, 1, 2)} {
		wantLog(p, 0, 10, "later", "earlier")
		wantLog(p, 0, 2, "later", "earlier")
		wantLog(p, 1, 10, "lost")
	}
}

func TestTheLogKeepsAMinorityWriteThatTheNextHolderBuiltOn(t *testing.T) {
	nodes := endOnOneNode(t)
	p := reaching(t, nodes, 0, 1)
	p.Becomes(driver.Applied, logging(put("b", "idle"), 0, "later"))
	wantLog(p, 0, 10, "later", "succeeded", "earlier")
	wantLog(reaching(t, nodes, 1, 2), 0, 10, "later", "earlier")
}
