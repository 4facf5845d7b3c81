package redlock

import (
	"cmp"
	_ "embed"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

//go:embed node.lua
var nodeLua string

// A verb is what a request asks of a node. See node.lua.
type verb byte

const (
	peek    verb = iota // read
	take                // lock if free, and promise
	undo                // give back what take took, and join the line
	renew               // the holder's renewal, in one round
	release             // the holder's release, in one round
	promise             // refuse lower ballots from now on
	accept              // store a value, and set the lock
	forget              // drop a deletion that every node has
	era                 // begin an epoch
)

// keepLock, as the lease of an accept, leaves the node's lock as it is.
const keepLock = -1

// A request is what one round asks of every node.
type request struct {
	verb                verb
	write               driver.Write
	notify, marks, flag bool
	ballot, number      int64
	lease, wait         time.Duration
	version             driver.Version
	holder, record      string
	lines               []driver.Line
	keep                int
}

func (r *request) command(key driver.Key) shard.Command {
	lease := shard.Micros(r.lease)
	if r.verb == accept && r.lease == keepLock {
		lease = keepLock
	}
	log, lanes := shard.AppendLog(nil, r.write, r.lines, r.keep)
	if r.verb == accept {
		lanes = slices.Concat(shard.AllLanes, lanes)
	}
	wire := make([]byte, 0, 80+len(r.holder)+len(r.record)+len(log))
	wire = append(wire, byte(r.verb), byte(r.write), shard.Flag(r.notify), shard.Flag(r.marks), shard.Flag(r.flag))
	wire = shard.AppendNumbers(wire, r.ballot, lease, int64(r.version.Token), int64(r.version.Seq),
		shard.Micros(r.wait), r.number, int64(len(lanes)), int64(len(log)))
	wire = append(shard.AppendText(shard.AppendText(wire, r.holder), r.record), log...)
	c := shard.Command{Kind: shard.Run, Key: key, Wire: wire, Lanes: lanes}
	if r.verb == take {
		c.Claim = shard.Starts
	}
	return c
}

// A value is what the nodes agree on for a key.
type value struct {
	// ballot is the round that stored it, or zero for a tentative grant.
	ballot   int64
	version  driver.Version
	author   string
	released bool
	record   string
	links    links
	// born is the ballot that created the record, and so began its log.
	born int64
}

// compare ranks values. Within one ballot only the holder writes, in sequence.
func (v *value) compare(other *value) int {
	return cmp.Or(cmp.Compare(v.ballot, other.ballot), v.version.Compare(other.version))
}

// A replica is one node's copy of an entry.
type replica struct {
	value
	holder   string        // of a firm lock that is still running
	ttl      time.Duration // what is left of it
	locked   bool          // by anyone, firmly or not
	deadline int64         // of a firm lock, by the node's clock
	promise  int64
	// durable is whether some node may have a record, so that a deletion must be
	// remembered until all have it.
	durable bool
	line    string
}

func parseReplica(stored string, now int64) (replica, error) {
	e, err := shard.ParseEntry(stored)
	if err != nil || stored == "" {
		return replica{}, err
	}
	r, c := shard.Reader{Rest: e.Extra}, replica{line: e.Line, locked: now < e.Deadline}
	var intact bool
	c.version = e.Version
	c.links, c.record, intact = splitRecord(e.Record)
	c.promise, c.ballot, c.born = r.Number(), r.Number(), r.Number()
	firm := r.Number() != 0
	if firm {
		c.deadline = e.Deadline
	}
	c.durable, c.released, c.author = r.Number() != 0, r.Number() != 0, r.Text()
	switch {
	case r.Short || !intact:
		return replica{}, shard.ErrDamaged
	case firm && c.locked:
		c.holder, c.ttl = e.Holder, time.Duration(e.Deadline-now)*time.Microsecond
	case !c.durable:
		c.value = value{}
	}
	return c, nil
}

// ticket returns a holder's place in the node's line, or zero.
func (c *replica) ticket(holder string, now int64) int64 {
	for r := (shard.Reader{Rest: c.line}); r.Rest != ""; {
		if deadline, ticket, waiter := r.Number(), r.Number(), r.Text(); waiter == holder && now < deadline {
			return ticket
		}
	}
	return 0
}
