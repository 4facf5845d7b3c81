package etcd

import (
	"hash/crc32"
	"slices"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
)

// lineSlots is how many keys a line starts with. Waiters reuse them, since etcd
// walks past every deleted key in a range until it is compacted.
const lineSlots = 256

// txn returns the transaction that makes the change if the entry is as it was
// assumed to be, and otherwise reads the entry. Its place in the enclosing
// transaction keeps its hint apart from the others.
func (c *change) txn(keys layout, lease clientv3.LeaseID, place int) clientv3.Op {
	prefix := keys.entry(c.op.Key)
	guards := c.guards(prefix)
	writes := c.logWrites(keys) // first, as it moves the spans that the record holds
	writes = append(writes, c.entryWrites(prefix, lease)...)
	for _, w := range c.before.line {
		if c.own(w) && len(c.after.line) < len(c.before.line) {
			writes = append(writes, clientv3.OpDelete(w.key))
		}
	}
	if c.joins {
		w := c.slot(prefix)
		guards = append(guards, w.stillThere())
		writes = append(writes, clientv3.OpPut(w.key, w.holder, clientv3.WithLease(lease)))
	}
	if c.hints {
		hint := newValue().text(c.op.Key.Name).text(c.after.head())
		writes = append(writes, clientv3.OpPut(keys.hints(c.op.Key.Space)+strconv.Itoa(place), string(hint)))
	}
	return clientv3.OpTxn(guards, writes, []clientv3.Op{getAll(prefix)})
}

// guards hold while the entry is as assumed, in all that the change depends on.
// They are few, because every member evaluates each.
func (c *change) guards(prefix string) []clientv3.Cmp {
	if !c.before.exists() && len(c.before.line) == 0 {
		return []clientv3.Cmp{nothingSince(prefix, 0)}
	}
	guards := []clientv3.Cmp{unchanged(prefix+lockKey, c.before.lockRev)}
	if !c.before.held() { // else whatever writes the record also writes or deletes the lock
		guards = append(guards, unchanged(prefix+recordKey, c.before.recordRev))
	}
	if c.op.Kind == driver.Acquire || c.op.Kind == driver.Release || c.hints {
		guards = append(guards, c.lineGuards(prefix)...)
	}
	return guards
}

func (c *change) entryWrites(prefix string, lease clientv3.LeaseID) (writes []clientv3.Op) {
	if c.after.lockRev == unwritten {
		writes = append(writes, clientv3.OpPut(prefix+lockKey, string(c.after.lockValue(c.newToken)), clientv3.WithLease(lease)))
	} else if c.after.lockRev != c.before.lockRev {
		writes = append(writes, clientv3.OpDelete(prefix+lockKey))
	}
	if c.after.recordRev == unwritten {
		writes = append(writes, clientv3.OpPut(prefix+recordKey, string(c.after.recordValue(c.newToken))))
	} else if c.after.recordRev != c.before.recordRev {
		writes = append(writes, clientv3.OpDelete(prefix+recordKey))
	}
	return writes
}

// lineGuards hold while the holder's place and the first other waiter stay the
// same. Those behind them come and go without disturbing the change.
func (c *change) lineGuards(prefix string) (guards []clientv3.Cmp) {
	line := c.before.line
	var arrived int64
	if i := slices.IndexFunc(line, c.own); i >= 0 {
		guards, arrived = append(guards, line[i].stillThere()), line[i].arrived
	}
	if i := slices.IndexFunc(line, func(w waiter) bool { return !c.own(w) }); i >= 0 {
		return append(guards, line[i].stillThere())
	}
	return append(guards, nothingSince(prefix+lineKeys, arrived))
}

// slot returns the holder's place in the line, or a free one. The search starts
// from a hash, so that waiters who arrive together seldom pick the same.
func (c *change) slot(prefix string) waiter {
	line := c.before.line
	if i := slices.IndexFunc(line, c.own); i >= 0 {
		return line[i]
	}
	taken := make(map[string]bool, len(line))
	for _, w := range line {
		taken[w.key] = true
	}
	for slot := int(crc32.ChecksumIEEE([]byte(c.op.Holder)) % lineSlots); ; slot++ {
		if key := prefix + lineKeys + strconv.Itoa(slot); !taken[key] {
			return waiter{holder: c.op.Holder, key: key}
		}
	}
}

func (w waiter) stillThere() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(w.key), "=", w.arrived)
}

func unchanged(key string, revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", revision)
}

// nothingSince holds if no key under prefix was created after a revision.
func nothingSince(prefix string, revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(prefix), "<", revision+1).WithPrefix()
}

func getAll(prefix string) clientv3.Op { return clientv3.OpGet(prefix, clientv3.WithPrefix()) }
