package drivertest

import (
	"context"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

func theLineIsServedInOrder(c *client) {
	c.applied(c.acquire("a"))
	rival := c.rival()
	c.refused(c.acquire("never waits"))
	c.refused(c.acquire("z").wait(long))
	rival.refused(c.acquire("b").wait(long))
	c.refused(c.acquire("m").wait(long))
	c.refused(c.acquire("z").wait(2 * long)) // keeps its place
	c.applied(c.acquire("a"))                // a repeat does not queue
	c.applied(c.release("a"))
	c.has(driver.Entry{})

	line := []string{"z", "b", "m"}
	for i, next := range line {
		c.same(c.refused(c.acquire("newcomer")), driver.Entry{})
		for _, behind := range line[i+1:] {
			c.refused(c.acquire(behind).wait(long))
		}
		rival.applied(c.acquire(next).wait(long))
		rival.applied(c.release(next))
	}
	c.applied(c.acquire("newcomer"))
}

func releaseLeavesTheLine(c *client) {
	version := c.applied(c.acquire("a")).Version
	for _, waiter := range []string{"b", "c", "d"} {
		c.refused(c.acquire(waiter).wait(long))
	}
	c.refused(c.release("b"))
	c.has(entry("a", version, ""))
	c.applied(c.release("a"))
	c.applied(c.release("c"))
	c.refused(c.acquire("newcomer"))
	c.applied(c.acquire("d"))
}

func aPlaceRunsOut(c *client) {
	c.applied(c.acquire("a"))
	sent := time.Now()
	c.refused(c.acquire("dead").wait(c.short))
	c.refused(c.acquire("alive").wait(long))
	c.applied(c.release("a"))
	c.eventually(c.acquire("alive").wait(long))
	c.lasted(sent, c.short)
}

func aPlaceCanBeKept(c *client) {
	for keptInTime := false; !keptInTime; {
		c = c.on(c.key.Name + "+")
		c.applied(c.acquire("a"))
		sent := time.Now()
		c.refused(c.acquire("first").wait(c.short))
		c.refused(c.acquire("second").wait(long))
		c.refused(c.acquire("first").wait(long))
		keptInTime = time.Since(sent) < c.short
	}
	time.Sleep(c.short + grain)
	c.applied(c.release("a"))
	c.refused(c.acquire("second").wait(long))
	c.applied(c.acquire("first"))
}

// watch returns another client's hints, once the watch has begun.
func (c *client) watch(ctx context.Context) <-chan driver.Hint {
	c.Helper()
	hints := c.store.Connect().(driver.Watcher).Watch(ctx, c.key.Space)
	c.awaitHint(hints, "")
	return hints
}

func (c *client) awaitHint(hints <-chan driver.Hint, name string) driver.Hint {
	c.Helper()
	for timeout := time.After(patience); ; {
		select {
		case hint, open := <-hints:
			if !open {
				c.Fatal("the watch ended by itself")
			}
			if hint.Name == name {
				return hint
			}
		case <-timeout:
			c.Fatalf("no hint about %q", name)
		}
	}
}

func notifySendsAHint(c *client) {
	c.key.Space += " *[{\x00"
	c = c.on("odd \x00 {name}/é")
	hints := c.watch(c.Context())
	version := c.applied(c.acquire("a").write("one").notify()).Version
	c.awaitHint(hints, c.key.Name)
	c.applied(c.renew("a").at(version).write("two").notify())
	c.awaitHint(hints, c.key.Name)
	c.applied(c.release("a").at(version.Next()).remove().notify())
	c.awaitHint(hints, c.key.Name)
}

func releaseHintsAtTheNextWaiter(c *client) {
	c.applied(c.acquire("a"))
	c.refused(c.acquire("b").wait(long))
	c.refused(c.acquire("c").wait(long))
	hints := c.watch(c.Context())
	for _, step := range []struct{ leaves, next string }{{"a", "b"}, {"b", "c"}} {
		c.applied(c.release(step.leaves))
		// Hints that are spurious or repeated may come first.
		for hint := c.awaitHint(hints, c.key.Name); hint.Next != "" && hint.Next != step.next; {
			hint = c.awaitHint(hints, c.key.Name)
		}
	}
}

func aWatchEndsWithItsContext(c *client) {
	ctx, cancel := context.WithCancel(c.Context())
	hints := c.watch(ctx)
	cancel()
	c.await("the channel to close", func() bool {
		select {
		case _, open := <-hints:
			return !open
		default:
			return false
		}
	})
}
