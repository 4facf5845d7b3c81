package memory

import (
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// An entry's slices are never changed in place, so snapshots can share them.
type entry struct {
	holder   string // outlives the lease, so that a repeat is recognised
	deadline time.Time
	version  driver.Version
	record   []byte
	log      [driver.Lanes][][]byte
	line     []waiter
}

type waiter struct {
	holder   string
	deadline time.Time
}

func (e *entry) held(now time.Time) bool   { return now.Before(e.deadline) }
func (e *entry) exists(now time.Time) bool { return e.held(now) || len(e.record) > 0 }
func (e *entry) unused(now time.Time) bool { return !e.exists(now) && e.head(now) == "" }

func (e *entry) view(now time.Time) driver.Entry {
	switch {
	case e.held(now):
		return driver.Entry{Holder: e.holder, TTL: e.deadline.Sub(now), Version: e.version, Record: e.record}
	case e.exists(now):
		return driver.Entry{Version: e.version, Record: e.record}
	}
	return driver.Entry{}
}

func (e *entry) write(op *driver.Op) {
	switch op.Write {
	case driver.Replace:
		e.record = op.Record
		for _, line := range op.Append {
			lines := append(slices.Clip(e.log[line.Lane]), line.Data)
			e.log[line.Lane] = lines[max(0, len(lines)-op.Keep):]
		}
	case driver.Delete:
		e.record, e.log = nil, [driver.Lanes][][]byte{}
	}
}

// head returns the first waiter whose place has not run out.
func (e *entry) head(now time.Time) string {
	for _, w := range e.line {
		if now.Before(w.deadline) {
			return w.holder
		}
	}
	return ""
}

func (e *entry) join(holder string, now time.Time, wait time.Duration) {
	e.line = slices.DeleteFunc(slices.Clone(e.line), func(w waiter) bool { return !now.Before(w.deadline) })
	place := slices.IndexFunc(e.line, func(w waiter) bool { return w.holder == holder })
	if place < 0 {
		place, e.line = len(e.line), append(e.line, waiter{holder: holder})
	}
	e.line[place].deadline = now.Add(wait)
}

func (e *entry) leave(holder string) {
	e.line = slices.DeleteFunc(slices.Clone(e.line), func(w waiter) bool { return w.holder == holder })
}
