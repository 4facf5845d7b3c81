package memory

import (
	"time"

	"github.com/solocron/solocron/locking/driver"
)

func (s *Store) apply(op *driver.Op, now time.Time) driver.Result {
	e := s.data.entries[op.Key]
	if op.Kind == driver.Get {
		return driver.Result{Answer: driver.Applied, Entry: e.view(now)}
	}
	if !e.exists(now) {
		e = entry{line: e.line}
	}
	healing := now.Before(s.healedAt)

	var applied bool
	switch op.Kind {
	case driver.Acquire:
		if healing || !op.Epoch.IsZero() && s.epoch.After(op.Epoch) {
			return driver.Result{Answer: driver.Reset}
		}
		applied = s.acquire(&e, op, now)
	case driver.Renew:
		applied = e.held(now) && e.advance(op, now.Add(op.Lease))
	case driver.Release:
		e.leave(op.Holder)
		late := op.Write != driver.NoWrite && s.outlived(&e)
		applied = !late && e.advance(op, time.Time{}) || !e.exists(now) && op.Write != driver.Replace && !healing
	case driver.Restore:
		applied = s.restore(&e, op, now, healing)
	}

	if e.unused(now) {
		delete(s.data.entries, op.Key)
	} else {
		s.data.entries[op.Key] = e
	}
	if next := e.head(now); applied && op.Notify || op.Kind == driver.Release && next != "" && !e.held(now) {
		s.hint(op.Key, next)
	}

	switch {
	case applied && op.Kind == driver.Acquire && op.Write == driver.NoWrite:
		return driver.Result{Answer: driver.Applied, Entry: driver.Entry{Version: e.version, Record: e.record}}
	case applied && op.Kind == driver.Acquire:
		return driver.Result{Answer: driver.Applied, Entry: driver.Entry{Version: e.version}}
	case applied:
		return driver.Result{Answer: driver.Applied}
	case healing && op.Kind != driver.Restore:
		return driver.Result{Answer: driver.Reset}
	}
	return driver.Result{Answer: driver.Refused, Entry: e.view(now)}
}

// outlived reports whether a lease had run out by the last loss of data, which
// may have taken the key's next holder with it.
func (s *Store) outlived(e *entry) bool { return !e.deadline.IsZero() && !e.deadline.After(s.epoch) }

func (s *Store) acquire(e *entry, op *driver.Op, now time.Time) bool {
	if e.holder == op.Holder { // a repeat, or a late copy
		if e.held(now) || e.version.Seq == 0 && (op.Lease == 0 || !s.outlived(e)) {
			e.deadline = now.Add(op.Lease)
			return true
		}
		return false
	}
	if !e.exists(now) && op.Write == driver.Delete && op.Lease == 0 {
		return true
	}
	head := e.head(now)
	if e.held(now) || head != "" && head != op.Holder || op.Match && e.version != op.Version {
		if op.Wait > 0 {
			e.join(op.Holder, now, op.Wait)
		}
		return false
	}
	s.data.lastToken = max(s.data.lastToken+1, uint64(now.UnixMicro()))
	e.holder, e.deadline, e.version = op.Holder, now.Add(op.Lease), driver.Version{Token: s.data.lastToken}
	e.leave(op.Holder)
	e.write(op)
	return true
}

// advance carries out a Renew or a Release.
func (e *entry) advance(op *driver.Op, deadline time.Time) bool {
	switch {
	case e.holder != op.Holder:
		return false
	case op.Write == driver.NoWrite:
		if op.Kind == driver.Release && !e.deadline.IsZero() {
			e.version = e.version.Next()
		}
	case e.version == op.Version && !e.deadline.IsZero():
		e.version = e.version.Next()
		e.write(op)
	case e.version != op.Version.Next():
		return false
	}
	e.deadline = deadline
	return true
}

func (s *Store) restore(e *entry, op *driver.Op, now time.Time, healing bool) bool {
	s.data.lastToken = max(s.data.lastToken, op.Version.Token)
	age := e.version.Compare(op.Version)
	if age < 0 && (healing || !e.held(now)) {
		e.holder, e.deadline, e.version, e.record = "", time.Time{}, op.Version, op.Record
	}
	if e.version != op.Version {
		return false
	}
	if healing && op.Holder != "" {
		e.holder, e.deadline = op.Holder, now.Add(op.Lease)
	}
	return e.exists(now)
}
