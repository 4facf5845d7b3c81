package etcd

import (
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// unwritten stands for the revision of a key that a change is about to put.
const unwritten = -1

// A change is what an Op does to an entry. Working it out involves no I/O.
type change struct {
	op            *driver.Op
	before, after entry
	answer        driver.Answer

	outlived bool // the lease in before is over for good
	newToken bool // after.version.Token still lacks the revision of the write
	appends  bool
	joins    bool
	hints    bool
}

func decide(op *driver.Op, e entry, store *storeState) change {
	if !e.exists() {
		e = entry{line: e.line}
	}
	c := change{op: op, before: e, after: e, answer: driver.Refused, outlived: store.outlived(&e)}
	var applied bool
	switch op.Kind {
	case driver.Get:
		c.answer = driver.Applied
		return c
	case driver.Acquire:
		if store.healing() || !op.Epoch.IsZero() && store.epoch.After(op.Epoch) {
			c.answer = driver.Reset
			return c
		}
		applied = c.acquire(store.offset)
	case driver.Renew:
		applied = e.held() && !c.outlived && c.advance(op.Lease)
	case driver.Release:
		c.leave()
		applied = c.advance(0) || !e.exists() && op.Write != driver.Replace && !store.healing()
	case driver.Restore:
		applied = c.restore(store.healing())
	}

	if applied {
		c.answer = driver.Applied
	} else if store.healing() && op.Kind != driver.Restore {
		c.answer = driver.Reset
	}
	c.hints = applied && op.Notify || op.Kind == driver.Release && c.after.head() != "" && !c.after.held()
	return c
}

func (c *change) acquire(offset uint64) bool {
	op, e := c.op, &c.after
	if e.exists() && e.holder == op.Holder { // a repeat, or a late copy
		if !e.held() && (e.released || e.version.Seq != 0) || c.outlived && op.Lease > 0 {
			return false
		}
		c.hold(op.Lease)
		return true
	}
	if !e.exists() && op.Write == driver.Delete && op.Lease == 0 {
		return true
	}
	if e.held() || e.head() != "" && e.head() != op.Holder || op.Match && e.version != op.Version {
		c.joins = op.Wait > 0
		return false
	}
	c.newToken = true
	e.holder, e.version, e.released = op.Holder, driver.Version{Token: offset}, false
	c.hold(op.Lease)
	c.leave()
	c.write()
	return true
}

// advance carries out a Renew or a Release.
func (c *change) advance(lease time.Duration) bool {
	op, e := c.op, &c.after
	releases, writes := op.Kind == driver.Release, op.Write != driver.NoWrite
	switch {
	case !e.exists() || e.holder != op.Holder, c.outlived && writes && !e.released:
		return false
	case !e.released && (writes && e.version == op.Version || !writes && releases):
		e.version, e.released = e.version.Next(), releases
		c.write()
	case writes && e.version != op.Version.Next():
		return false
	case releases && !e.released: // a writing renewal got there first
		e.released = true
		c.store(e.record)
	}
	c.hold(lease)
	return true
}

func (c *change) restore(healing bool) bool {
	op, e := c.op, &c.after
	if e.version.Compare(op.Version) < 0 && (healing || !e.held()) {
		e.holder, e.version, e.released = "", op.Version, true
		c.hold(0)
		c.store(op.Record)
	}
	if e.version != op.Version {
		return false
	}
	if healing && op.Holder != "" {
		e.holder, e.released = op.Holder, false
		c.hold(op.Lease)
		c.store(e.record)
	}
	return e.exists()
}

// hold starts the lease anew, or ends it.
func (c *change) hold(lease time.Duration) {
	c.after.lockRev, c.after.lease, c.after.deadline = 0, lease, time.Now().Add(lease)
	if lease > 0 {
		c.after.lockRev = unwritten
	}
}

// write saves the record even if the Op leaves it alone: the version is in the same key.
func (c *change) write() {
	switch c.op.Write {
	case driver.NoWrite:
		c.store(c.after.record)
	case driver.Replace:
		c.store(c.op.Record)
		c.appends = len(c.op.Record) > 0
	case driver.Delete:
		c.store(nil)
	}
}

func (c *change) store(record []byte) {
	c.after.recordRev, c.after.record = unwritten, record
	if len(record) == 0 {
		c.after.recordRev, c.after.record, c.after.log = 0, nil, [driver.Lanes]span{}
	}
}

func (c *change) own(w waiter) bool { return w.holder == c.op.Holder }

func (c *change) leave() { c.after.line = slices.DeleteFunc(slices.Clone(c.after.line), c.own) }

// movesEntry reports whether the change writes the lock or the record.
func (c *change) movesEntry() bool {
	return c.newToken || c.after.lockRev != c.before.lockRev || c.after.recordRev != c.before.recordRev
}

func (c *change) writes() bool {
	return c.movesEntry() || c.joins || c.hints || len(c.after.line) != len(c.before.line)
}

// leaseLength is that of the etcd lease that the change needs, or zero.
func (c *change) leaseLength() time.Duration {
	switch {
	case c.joins:
		return c.op.Wait
	case c.after.lockRev == unwritten:
		return c.after.lease
	}
	return 0
}

// committed fills in what depends on the revision at which the change was written.
func (c *change) committed(revision int64) {
	if c.newToken {
		c.after.version.Token += uint64(revision)
	}
	if c.after.lockRev == unwritten {
		c.after.lockRev = revision
	}
	if c.after.recordRev == unwritten {
		c.after.recordRev = revision
	}
}

func (c *change) result() driver.Result {
	result := driver.Result{Answer: c.answer}
	switch {
	case c.answer == driver.Refused && c.after.exists(), c.op.Kind == driver.Get:
		result.Entry = c.after.view()
	case c.answer == driver.Applied && c.op.Kind == driver.Acquire:
		result.Entry.Version = c.after.version
		if c.op.Write == driver.NoWrite {
			result.Entry.Record = c.after.record
		}
	}
	return result
}
