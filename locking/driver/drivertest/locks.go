package drivertest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

func aHeldLockIsRefused(c *client) {
	c.has(driver.Entry{})
	version := c.applied(c.acquire("a")).Version
	c.rises(driver.Version{}, version)
	c.same(c.rival().refused(c.acquire("b")), entry("a", version, ""))
	c.same(c.refused(c.acquire("c").at(version).lease(0).write("r")), entry("a", version, ""))
	c.has(entry("a", version, ""))
}

func aReleasedLockLeavesNothing(c *client) {
	c.applied(c.acquire("a"))
	c.applied(c.release("a"))
	c.has(driver.Entry{})
	if entries := c.list(); len(entries) != 0 {
		c.Fatalf("listed %v", entries)
	}
}

func tokensRise(c *client) {
	clients := []*client{c, c.rival()}
	var last driver.Version
	for i := range 20 {
		holder, c := fmt.Sprint("h", i), clients[i%2]
		version := c.applied(c.acquire(holder)).Version
		c.rises(last, version)
		last = version
		release := c.release(holder)
		c.applied([]op{release, release.at(version).write("r"), release.at(version).remove()}[i%3])
	}
}

func onlyTheHolderRenewsAndReleases(c *client) {
	c.refused(c.renew("a"))
	want := entry("a", c.applied(c.acquire("a")).Version, "")
	c.same(c.refused(c.renew("b")), want)
	c.same(c.refused(c.release("b")), want)
	c.rival().applied(c.renew("a"))
	c.has(want)
	c.rival().applied(c.release("a"))
	c.refused(c.renew("a"))
	c.has(driver.Entry{})
}

func oneOfManyRivalsWins(c *client) {
	backends := []driver.Backend{c.backend, c.store.Connect(), c.store.Connect()}
	var winners atomic.Int32
	// Rivals may split a quorum between them, so that none wins a round.
	c.await("a winner", func() bool {
		var group sync.WaitGroup
		for i := range 12 {
			group.Go(func() {
				results, err := settle(c.Context(), backends[i%3], c.acquire(fmt.Sprint("h", i)))
				if err != nil {
					c.Error(err)
				} else if results[0].Answer == driver.Applied {
					winners.Add(1)
				}
			})
		}
		group.Wait()
		return winners.Load() > 0
	})
	if n := winners.Load(); n != 1 {
		c.Fatalf("%d rivals hold the lock", n)
	}
}

func releaseOfNothingIsApplied(c *client) {
	version := driver.Version{Token: 7}
	c.applied(c.release("a"))
	c.applied(c.release("a").at(version).remove())
	c.refused(c.release("a").at(version).write("r"))
	c.has(driver.Entry{})
	c.logged()
}

// lasted checks that something which was asked for at sent did not end early.
func (c *client) lasted(sent time.Time, length time.Duration) {
	c.Helper()
	if elapsed := time.Since(sent); elapsed < length-length/50 {
		c.Fatalf("it ended after %v, want %v", elapsed, length)
	}
}

func aLeaseEndsNoSoonerThanAsked(c *client) {
	idle := c.on("idle")
	idle.applied(idle.acquire("a").lease(c.short))
	rival, sent := c.rival(), time.Now()
	first := c.applied(c.acquire("a").lease(c.short)).Version
	second := rival.eventually(c.acquire("b")).Version
	c.lasted(sent, c.short)
	c.rises(first, second)
	c.refused(c.renew("a"))
	c.refused(c.release("a"))
	c.has(entry("b", second, ""))

	idle.awaitFree()
	idle.refused(idle.renew("a"))
	idle.has(driver.Entry{})
	if entries := c.list(); len(entries) != 1 {
		c.Fatalf("listed %v, want only the held key", entries)
	}
}

// startsAnew checks that again gives a lease that has run a while its full length.
func (c *client) startsAnew(again op) {
	c.Helper()
	c.applied(c.acquire("a"))
	time.Sleep(2*grain + grain/2)
	sent := time.Now()
	c.applied(again)
	ttl := c.applied(c.get()).TTL
	if least := long - time.Since(sent) - grain; ttl < least || ttl > long+grain {
		c.Fatalf("the TTL is %v, want %v to %v", ttl, least, long)
	}
}

func renewalStartsTheLeaseAnew(c *client) { c.startsAnew(c.renew("a")) }

// shorten renews a's lock for a short lease. If the answer is lost and that lease
// ends before the repeat, the repeat is rightly refused.
func (c *client) shorten() {
	c.Helper()
	renewal, sent := c.renew("a").lease(c.short), time.Now()
	switch answer := c.batch(renewal)[0].Answer; answer {
	case driver.Applied:
	case driver.Refused:
		c.lasted(sent, c.short)
	default:
		c.Fatalf("%v: %v, want applied", renewal, answer)
	}
}

func renewalCanShortenTheLease(c *client) {
	c.applied(c.acquire("a"))
	sent := time.Now()
	c.shorten()
	c.eventually(c.acquire("b"))
	c.lasted(sent, c.short)
}

func aRecordOutlivesItsLease(c *client) {
	version := c.applied(c.acquire("a").lease(c.short).write("r")).Version
	c.awaitFree()
	c.same(c.refused(c.renew("a").at(version).write("late")), entry("", version, "r"))
	c.refused(c.release("b"))
	c.same(c.list()[c.key.Name], entry("", version, "r"))
	next := c.eventually(c.acquire("b").at(version))
	c.rises(version, next.Version)
	c.same(next, entry("", next.Version, "r"))
	c.refused(c.release("a").at(version).write("late"))
	c.logged("r")
}

func aLateReleaseIsAppliedOrChangesNothing(c *client) {
	version := c.applied(c.acquire("a").lease(c.short).write("r")).Version
	c.awaitFree()
	if c.batch(c.release("a").at(version).write("late"))[0].Answer == driver.Applied {
		c.has(entry("", version.Next(), "late"))
		c.logged("late", "r")
	} else {
		c.has(entry("", version, "r"))
		c.logged("r")
	}
}

func statusOfASoundStore(c *client) {
	before := time.Now()
	first := c.status()
	// The servers under test share this machine's clock.
	if !first.Now.IsZero() && (first.Now.Before(before.Add(-grain)) || first.Now.After(time.Now().Add(grain))) {
		c.Errorf("the store's time is %v at %v", first.Now, before)
	}
	c.applied(c.acquire("a").epoch(first.Epoch))
	if second := c.rival().status(); first.Healing || second.Healing || !second.Epoch.Equal(first.Epoch) {
		c.Errorf("a store that lost nothing reports %+v, then %+v", first, second)
	}
}

func callsEndWithTheirContext(c *client) {
	ctx, cancel := context.WithCancel(c.Context())
	cancel()
	results := c.backend.Apply(ctx, []driver.Op{driver.Op(c.acquire("a")), driver.Op(c.on("other").get())})
	if len(results) != 2 || results[0].Answer != driver.Unknown || results[1].Answer != driver.Unknown {
		c.Fatalf("a cancelled batch got %+v, want two unknown answers", results)
	}
	_, listErr := c.backend.List(ctx, c.key.Space)
	_, logErr := c.backend.Log(ctx, c.key, 0, 1)
	_, statusErr := c.backend.Status(ctx)
	for call, err := range map[string]error{"Apply": results[0].Err, "List": listErr, "Log": logErr, "Status": statusErr} {
		if !errors.Is(err, context.Canceled) {
			c.Errorf("a cancelled %s returned %v", call, err)
		}
	}

	// A caller that gives up may reuse its slice at once, and spoils nothing for others.
	ops := make([]driver.Op, 1)
	for i := range 20 {
		ctx, cancel := context.WithTimeout(c.Context(), time.Duration(i)*10*time.Microsecond)
		ops[0] = driver.Op(c.on(fmt.Sprint(i)).get())
		c.backend.Apply(ctx, ops)
		ops[0] = driver.Op(c.on("never sent").acquire("a"))
		cancel()
		c.applied(c.get())
	}
	c.on("never sent").has(driver.Entry{})
	if len(c.backend.Apply(c.Context(), nil)) != 0 {
		c.Error("an empty batch has results")
	}
}
