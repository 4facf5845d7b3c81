package drivertest

import "github.com/solocron/solocron/locking/driver"

// twice applies an op and its repeat, and returns the version in their answers.
func (c *client) twice(o op) driver.Version {
	c.Helper()
	first := c.applied(o)
	c.same(c.applied(o), first)
	return first.Version
}

func repeatsAreAppliedOnce(c *client) {
	version := c.twice(c.acquire("a").at(driver.Version{}).write("one"))
	c.twice(c.renew("a").at(version).write("two"))
	c.has(entry("a", version.Next(), "two"))
	c.twice(c.release("a").at(version.Next()).write("three"))
	c.has(entry("", version.Next().Next(), "three"))
	c.logged("three", "two", "one")

	version = c.twice(c.acquire("b"))
	c.twice(c.release("b"))
	c.has(entry("", version.Next(), "three"))

	version = c.twice(c.acquire("c"))
	c.twice(c.release("c").at(version).remove())
	c.twice(c.acquire("d"))
	c.twice(c.release("d"))
	c.has(driver.Entry{})
}

func repeatsOfAnUnheldWriteAreAppliedOnce(c *client) {
	version := c.twice(c.acquire("a").lease(0).at(driver.Version{}).write("r"))
	c.has(entry("", version, "r"))
	c.logged("r")
	remove := c.acquire("b").lease(0).at(version).remove()
	c.applied(remove)
	c.applied(remove)
	c.has(driver.Entry{})
}

func aRepeatedAcquireStartsTheLeaseAnew(c *client) { c.startsAnew(c.acquire("a")) }

func aRepeatedAcquireRevivesAnUntakenEntry(c *client) {
	claim := c.acquire("a").at(driver.Version{}).write("r")
	version := c.applied(claim.lease(c.short)).Version
	c.awaitFree()
	c.same(c.eventually(claim), entry("", version, ""))
	c.has(entry("a", version, "r"))
	c.logged("r")
}

// fullRun takes a key, writes twice and releases it. It calls after with the
// ops so far and the entry that they leave.
func (c *client) fullRun(after func(sent []op, want driver.Entry)) []op {
	c.Helper()
	sent := []op{c.acquire("a").at(driver.Version{}).write("one")}
	version := c.applied(sent[0]).Version
	for _, step := range []struct {
		op             op
		holder, record string
	}{{c.renew("a"), "a", "two"}, {c.renew("a"), "a", "three"}, {c.release("a"), "", "four"}} {
		sent = append(sent, step.op.at(version).write(step.record))
		c.applied(sent[len(sent)-1])
		version = version.Next()
		after(sent, entry(step.holder, version, step.record))
	}
	return sent
}

func lateCopiesUndoNothing(c *client) {
	c.fullRun(func(sent []op, want driver.Entry) {
		for _, late := range append([]op{c.renew("a")}, sent...) {
			c.batch(late)
			c.has(want)
		}
	})
	c.logged("four", "three", "two", "one")
}

func lateCopiesSpareTheNextHolder(c *client) {
	sent := c.fullRun(func([]op, driver.Entry) {})
	version := c.rival().applied(c.acquire("b")).Version
	for _, late := range append(sent, c.acquire("a"), c.renew("a"), c.release("a")) {
		c.same(c.refused(late), entry("b", version, "four"))
	}
	c.applied(c.release("b"))
	for _, late := range sent {
		c.same(c.refused(late), entry("", version.Next(), "four"))
	}
	c.logged("four", "three", "two", "one")
}
