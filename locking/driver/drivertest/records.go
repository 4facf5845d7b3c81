package drivertest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/solocron/solocron/locking/driver"
)

func writesAdvanceTheVersion(c *client) {
	granted := c.applied(c.acquire("a").write("one"))
	version := granted.Version
	c.same(granted, entry("", version, ""))
	c.applied(c.renew("a"))
	c.has(entry("a", version, "one"))
	c.same(c.applied(c.renew("a").at(version).write("two")), driver.Entry{})
	version = version.Next()
	c.has(entry("a", version, "two"))
	c.same(c.applied(c.release("a").at(version).write("three")), driver.Entry{})
	c.has(entry("", version.Next(), "three"))

	granted = c.rival().applied(c.acquire("b"))
	c.same(granted, entry("", granted.Version, "three"))
	c.applied(c.release("b"))
	c.has(entry("", granted.Version.Next(), "three"))
	c.logged("three", "two", "one")
}

func writesNeedTheVersionAndTheLock(c *client) {
	version := c.applied(c.acquire("a").write("r")).Version
	want := entry("a", version, "r")
	for _, wrong := range []op{
		c.renew("b").at(version), c.release("b").at(version),
		c.renew("a").at(version.Next()), c.release("a").at(version.Next()),
		c.renew("a").at(driver.Version{Token: version.Token - 1}), c.release("a"),
	} {
		c.same(c.refused(wrong.write("wrong")), want)
		c.same(c.refused(wrong.remove()), want)
	}
	c.has(want)
	c.applied(c.release("a"))
	c.refused(c.renew("a").at(version.Next()).write("wrong"))
	c.refused(c.release("a").at(version.Next()).write("wrong"))
	c.has(entry("", version.Next(), "r"))
	c.logged("r")
}

func matchNeedsTheVersion(c *client) {
	c.same(c.refused(c.acquire("a").at(driver.Version{Token: 1})), driver.Entry{})
	version := c.applied(c.acquire("b").at(driver.Version{}).write("r")).Version
	c.applied(c.release("b"))
	for i, stale := range []driver.Version{{}, version, version.Next().Next()} {
		c.same(c.refused(c.acquire(fmt.Sprint("c", i)).at(stale).write("wrong")), entry("", version.Next(), "r"))
	}
	c.rises(version, c.applied(c.acquire("d").at(version.Next())).Version)
	c.logged("r")
}

func zeroLeaseWritesAndLeavesTheLockFree(c *client) {
	first := c.applied(c.acquire("a").lease(0).at(driver.Version{}).write("one")).Version
	c.has(entry("", first, "one"))
	c.refused(c.renew("a"))
	second := c.rival().applied(c.acquire("b").lease(0).at(first).write("two")).Version
	c.rises(first, second)
	c.has(entry("", second, "two"))
	c.logged("two", "one")
}

func deleteRemovesRecordAndLog(c *client) {
	write := c.acquire("a").write("r")
	write.Append = append(write.Append, driver.Line{Lane: 1, Data: []byte("rare")})
	version := c.applied(write).Version
	c.applied(c.renew("a").at(version).remove())
	c.has(entry("a", version.Next(), ""))
	c.logged()
	if lines := c.log(1, 10); len(lines) != 0 {
		c.Fatalf("the second lane still has %q", lines)
	}
	c.applied(c.release("a").at(version.Next()).write("again"))
	c.logged("again")
	c.applied(c.acquire("b").lease(0).remove())
	c.has(driver.Entry{})
	c.logged()
	c.rises(version, c.applied(c.acquire("c").at(driver.Version{})).Version)
}

func logsAreNewestFirstAndTrimmedByLane(c *client) {
	const keep = 5
	version := c.applied(c.acquire("a")).Version
	var newest []string
	for round, count := range []int{1, 2, 3, 1, 1, 1, 1, 1, 4 * keep, 0, 3, 3, 3} {
		write := c.renew("a").at(version).write("r")
		write.Append, write.Keep = nil, keep
		if round == 0 {
			write.Append = []driver.Line{{Lane: 1, Data: []byte("rare")}}
		}
		for range count {
			newest = slices.Insert(newest, 0, fmt.Sprint("line\x00\n\xff", len(newest)))
			write.Append = append(write.Append, driver.Line{Data: []byte(newest[0])})
		}
		c.applied(write)
		version = version.Next()
		for _, limit := range []int{0, 2, 1000} {
			got := c.log(0, limit)
			if len(got) < min(limit, keep, len(newest)) || len(got) > min(limit, 2*keep, len(newest)) || !slices.Equal(got, newest[:len(got)]) {
				c.Fatalf("with limit %d and Keep %d the log is %q, want the start of %q", limit, keep, got, newest)
			}
		}
	}
	if got := c.log(1, 10); !slices.Equal(got, []string{"rare"}) {
		c.Fatalf("the second lane is %q", got)
	}
}

func listShowsWhatExistsInOneSpace(c *client) {
	held, recorded, waitedFor, elsewhere := c.on("held"), c.on("recorded"), c.on("waited for"), c.on("elsewhere")
	elsewhere.key.Space += "/more"
	results := c.batch(held.acquire("a"), recorded.acquire("b").lease(0).write("r"), waitedFor.acquire("c"), elsewhere.acquire("d"))
	c.refused(waitedFor.acquire("e").wait(long))
	c.applied(waitedFor.release("c"))
	entries := c.rival().list()
	if len(entries) != 2 {
		c.Fatalf("listed %v, want two entries", entries)
	}
	c.same(entries["held"], entry("a", results[0].Entry.Version, ""))
	c.same(entries["recorded"], entry("", results[1].Entry.Version, "r"))
}

func anyTextIsAKey(c *client) {
	texts := []string{
		"", "a", "A", "a/b", "a/", "/", "a:b", ":", "a%2Fb", "{", "}", "{}", "{a}", "a{b", "a}b", "*", "[a]?", `\`,
		"a\x00", "a\x00b", "\x00", " a", "a\r\nb", "é", "e\u0301", "锁🔒", "\xff\xfe", "0", strings.Repeat("long", 250),
	}
	var clients []*client
	add := func(space, name string) {
		other := c.on(name)
		other.key.Space += space
		clients = append(clients, other)
	}
	for _, text := range texts {
		add("", text)
		add("/a"+text, "b") // with the next, keys that joining the two parts would confuse
		add("/", "a"+text+"b")
	}
	var ops []op
	for i, k := range clients {
		ops = append(ops, k.acquire(fmt.Sprint(texts[i%len(texts)], "#", i)).write(fmt.Sprint(texts[i%len(texts)], i)))
	}
	results := c.batch(ops...)
	listed, sizes := map[string]map[string]driver.Entry{}, map[string]int{}
	for i, k := range clients {
		if results[i].Answer != driver.Applied {
			c.Fatalf("acquire of %.80q: %v", k.key, results[i].Answer)
		}
		if listed[k.key.Space] == nil {
			listed[k.key.Space] = k.list()
		}
		sizes[k.key.Space]++
		k.same(listed[k.key.Space][k.key.Name], entry(ops[i].Holder, results[i].Entry.Version, string(ops[i].Record)))
		k.logged(string(ops[i].Record))
	}
	for space, size := range sizes {
		if len(listed[space]) != size {
			c.Errorf("space %.80q lists %d entries, want %d", space, len(listed[space]), size)
		}
	}
}

func bigBatchesAreAnsweredInOrder(c *client) {
	const size = 1500
	first, second := make([]op, size), make([]op, size)
	for i := range first {
		first[i] = c.on(fmt.Sprint(i)).acquire("a").write(fmt.Sprint("r", i))
	}
	granted := c.batch(first...)
	for i := range second {
		k := c.on(fmt.Sprint(i))
		second[i] = []op{k.get(), k.acquire("b"), k.renew("a"), k.release("a").at(granted[i].Entry.Version).remove()}[i%4]
	}
	for i, result := range c.batch(second...) {
		want := []driver.Answer{driver.Applied, driver.Refused, driver.Applied, driver.Applied}[i%4]
		if granted[i].Answer != driver.Applied || result.Answer != want {
			c.Fatalf("%v: %v after an acquire that was %v, want %v", second[i], result.Answer, granted[i].Answer, want)
		}
		if i%4 < 2 {
			c.same(result.Entry, entry("a", granted[i].Entry.Version, fmt.Sprint("r", i)))
		}
	}
	if n := len(c.list()); n != size*3/4 {
		c.Fatalf("listed %d entries, want %d", n, size*3/4)
	}
}

// bigRecordsSurvive sends more in one batch than some stores take in one request.
func bigRecordsSurvive(c *client) {
	record := strings.Repeat("\x00\xff binary \r\n", 5000)
	var ops []op
	for i := range 20 {
		ops = append(ops, c.on(fmt.Sprint(i)).acquire("a").write(record))
	}
	for i, result := range c.batch(ops...) {
		c.on(fmt.Sprint(i)).has(entry("a", result.Entry.Version, record))
	}
	c.on("0").logged(record)
}
