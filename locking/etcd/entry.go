package etcd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/solocron/solocron/locking/driver"
)

// leastTTL is reported for a lease that should have ended but has not.
const leastTTL = 100 * time.Millisecond

// An entry is what the keys of one driver.Key held at some revision. Its slices
// are never changed in place.
type entry struct {
	// lockRev and recordRev are when those keys were last written, or zero if
	// they do not exist. etcd deletes the lock key when its lease ends.
	lockRev, recordRev int64

	holder   string // outlives the lease, so that a repeat is recognised
	version  driver.Version
	released bool

	lease    time.Duration
	deadline time.Time // by the holder's wall clock

	record []byte
	log    [driver.Lanes]span
	line   []waiter // in order of arrival
}

// A span is the numbers of the lines that a lane keeps.
type span struct{ first, end uint64 }

type waiter struct {
	holder  string
	key     string
	arrived int64 // the revision that created the key
}

func (e *entry) held() bool   { return e.lockRev != 0 }
func (e *entry) exists() bool { return e.held() || len(e.record) > 0 }

func (e *entry) head() string {
	if len(e.line) == 0 {
		return ""
	}
	return e.line[0].holder
}

func (e *entry) view() driver.Entry {
	view := driver.Entry{Version: e.version, Record: e.record}
	if e.held() {
		view.Holder, view.TTL = e.holder, min(max(time.Until(e.deadline), leastTTL), e.lease)
	}
	return view
}

// owner begins the values of both keys. A token is an offset plus the revision
// of the acquisition, which the acquisition cannot know when it is sent. So it
// stores the offset, marked as relative to the revision of the key.
func (e *entry) owner(relative bool) value {
	return newValue().text(e.holder).flag(relative).number(e.version.Token).number(e.version.Seq)
}

func (e *entry) readOwner(kv *mvccpb.KeyValue) *reader {
	r := read(kv)
	e.holder = r.text()
	relative := r.flag()
	e.version = driver.Version{Token: r.number(), Seq: r.number()}
	if relative {
		e.version.Token += uint64(kv.ModRevision)
	}
	return r
}

func (e *entry) lockValue(relative bool) value {
	return e.owner(relative).number(uint64(e.lease)).number(uint64(e.deadline.UnixMicro()))
}

func (e *entry) readLock(kv *mvccpb.KeyValue) error {
	r := e.readOwner(kv)
	e.lockRev, e.lease, e.deadline = kv.ModRevision, time.Duration(r.number()), time.UnixMicro(int64(r.number()))
	return r.err()
}

func (e *entry) recordValue(relative bool) value {
	v := e.owner(relative).flag(e.released)
	for _, lane := range e.log {
		v = v.number(lane.first).number(lane.end)
	}
	return v.bytes(e.record)
}

func (e *entry) readRecord(kv *mvccpb.KeyValue) error {
	r := e.readOwner(kv)
	e.recordRev, e.released = kv.ModRevision, r.flag()
	for lane := range e.log {
		e.log[lane] = span{r.number(), r.number()}
	}
	e.record = r.bytes()
	return r.err()
}

// readEntry makes an entry of the keys below its prefix.
func readEntry(prefix string, kvs []*mvccpb.KeyValue) (e entry, err error) {
	for _, kv := range kvs {
		switch name := string(kv.Key[len(prefix):]); {
		case name == lockKey:
			err = e.readLock(kv)
		case name == recordKey:
			err = e.readRecord(kv)
		case strings.HasPrefix(name, lineKeys):
			e.line = append(e.line, waiter{string(kv.Value), string(kv.Key), kv.CreateRevision})
		default:
			err = foreign(kv.Key)
		}
		if err != nil {
			return entry{}, fmt.Errorf("%w: %w", driver.ErrDamaged, err)
		}
	}
	slices.SortFunc(e.line, func(a, b waiter) int { return cmp.Compare(a.arrived, b.arrived) })
	return e, nil
}
