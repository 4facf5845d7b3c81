//go:build unix

package acceptance

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// family is a script whose first run starts a child and a grandchild that
// ignore SIGTERM. All three keep a pipe open for as long as they live.
const family = `mkdir once 2>/dev/null || exit 0; exec 3>pipe; trap '' TERM; sleep 300 & (sleep 300 & echo $$ >&3; wait) & wait`

func command(name, script string, keys ...string) string {
	return job(name, append(keys, "handler: command", fmt.Sprintf("args: {run: %q}", script))...)
}

// startFamily starts a replica, and returns a function that waits for its family to end.
func (c *cluster) startFamily(store store) (r *replica, awaitGone func()) {
	t := c.t
	t.Helper()
	path := filepath.Join(c.dir, "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	pipe, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { syscall.Close(pipe) })
	read := func() (string, error) {
		text := make([]byte, 32)
		n, err := syscall.Read(pipe, text)
		if n == 0 {
			return "", io.EOF
		}
		return strings.TrimSpace(string(text[:max(n, 0)])), err
	}

	r = c.launch(store)
	var group int
	await(t, "the command to start its children", func() bool {
		text, _ := read()
		group, err = strconv.Atoi(text)
		return err == nil
	})
	gone := func() bool {
		_, err := read()
		return errors.Is(err, io.EOF)
	}
	t.Cleanup(func() {
		if !gone() {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	})
	return r, func() {
		t.Helper()
		await(t, "the command's processes to end", gone)
	}
}

func (c *cluster) awaitOutcomes(job string, statuses ...state.Status) {
	c.t.Helper()
	for _, status := range statuses {
		await(c.t, fmt.Sprint(job, " to have ", status, " in its history"), func() bool { return c.count(job, status) > 0 })
	}
}

func TestACommandsProcessGroupEndsWhenItsReplicaIsKilled(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, command("family", family))
	holder, awaitGone := c.startFamily(c.store)
	c.start(1)
	holder.kill()
	awaitGone()
	c.awaitOutcomes("family", state.Lost, state.Succeeded)
}

func TestACommandsProcessGroupEndsWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	link := testserver.StartProxy(t, server.Addr)
	c := newCluster(t, onRedis(server), command("family", family))
	holder, awaitGone := c.startFamily(store{keys: urls(link.Addr)})
	link.Blackhole()
	awaitGone()
	holder.awaitLog("lock lost")
	link.Heal()
	c.awaitOutcomes("family", state.Lost, state.Succeeded)
}

func TestACommandsProcessGroupEndsAtItsTimeoutAndTheNextFiringRuns(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, command("family", family, "timeout: 5s"))
	_, awaitGone := c.startFamily(c.store)
	awaitGone()
	c.awaitOutcomes("family", state.Failed, state.Succeeded)
}

func TestACommandIsToldItsRun(t *testing.T) {
	t.Parallel()
	c := onOneRedis(t, command("env", `echo "$SOLOCRON_RUN_ID $SOLOCRON_ATTEMPT $SOLOCRON_TOKEN $SOLOCRON_REPLICA" >>seen`))
	c.start(1)
	c.awaitOutcomes("env", state.Succeeded)
	history := c.history("env")
	seen, err := os.ReadFile(filepath.Join(c.dir, "seen"))
	must(t, err)
	for _, outcome := range history {
		want := fmt.Sprintln(outcome.ID("env"), outcome.Attempt, outcome.Token, outcome.Replica)
		if outcome.Status == state.Succeeded && !strings.Contains(string(seen), want) {
			t.Errorf("the history has %q, and the command saw %q", want, seen)
		}
	}
}
