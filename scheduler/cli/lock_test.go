//go:build linux

package cli_test

import (
	"errors"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
)

const holdUntilReleased = `echo $SOLOCRON_TOKEN; until [ -e release ]; do sleep 0.1; done`

func (p *process) token() uint64 {
	p.Helper()
	token, err := strconv.ParseUint(strings.TrimSpace(p.prints(`\n`).stdout.String()), 10, 64)
	p.check(err)
	return token
}

func TestLockLetsOneCommandInAtATime(t *testing.T) {
	s, _ := newShell(t).onRedis("")
	first := s.start("lock", "migrate", "--", "sh", "-c", holdUntilReleased).prints(`\d`)
	second := s.start("lock", "migrate", "--", "sh", "-c", "test -e release && echo $SOLOCRON_TOKEN")
	s.run(1, "lock", "--no-wait", "migrate", "--", "echo", "ran").prints(`^$`).logs(`migrate.*not acquired`)
	s.run(1, "lock", "--wait", "500ms", "migrate", "--", "echo", "ran").prints(`^$`)
	s.run(0, "locks").prints(`lock +migrate +\S+ +` + strconv.FormatUint(first.token(), 10))
	s.write("release", "")
	if earlier, later := first.exits(0).token(), second.exits(0).token(); later <= earlier {
		t.Errorf("token %d came after %d", later, earlier)
	}
	s.run(0, "locks", "-o", "json").prints(`^\[\]\n$`)
}

func TestLockPassesOnInputSignalsAndTheExitStatus(t *testing.T) {
	s, _ := newShell(t).onRedis("")
	s.fed("hello\n").run(7, "lock", "x", "--", "sh", "-c", "cat; exit 7").prints(`^hello\n$`).logs(`^$`)
	s.start("lock", "x", "--", "sh", "-c", "trap 'exit 9' USR1; "+holdUntilReleased).prints(`\d`).signal(syscall.SIGUSR1).exits(9)
	s.start("lock", "x", "--", "sh", "-c", holdUntilReleased).prints(`\d`).signal(syscall.SIGTERM).exits(128 + 15)
	s.run(0, "lock", "--no-wait", "x", "--", "true")
	s.run(1, "lock", "x", "--", "no-such-program").logs(`no-such-program.*not found`)
}

func TestASignalEndsTheWaitForALock(t *testing.T) {
	s, server := newShell(t).onRedis("")
	holder := s.start("lock", "x", "--", "sh", "-c", holdUntilReleased).prints(`\d`)
	waiter := s.start("lock", "x", "--", "echo", "ran")
	testserver.Await(t, "the waiter to subscribe", func() error {
		if channels := server.Admin.PubSubChannels(t.Context(), "*").Val(); len(channels) == 0 {
			return errors.New("there is no subscriber")
		}
		return nil
	})
	waiter.signal(syscall.SIGINT).exits(128 + 2).prints(`^$`)
	s.write("release", "")
	holder.exits(0)
	s.run(0, "lock", "--no-wait", "x", "--", "true")
}

func TestLosingTheLockStopsTheCommand(t *testing.T) {
	s, server := newShell(t).onRedis("")
	holder := s.start("lock", "--lease", "3s", "x", "--", "sh", "-c", "trap '' TERM; "+holdUntilReleased).prints(`\d`)
	server.Kill()
	holder.exits(1).logs(`the command was stopped.*lost`)
	s.run(1, "lock", "x", "--", "echo", "ran").logs(`unavailable`).prints(`^$`)
}
