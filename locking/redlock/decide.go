package redlock

import (
	"errors"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

var errUndecided = errors.New("too few nodes answered to tell whether the lock is held")

// A decision is what an operation comes to in a given state.
type decision struct {
	result driver.Result
	// next, if set, must be stored on a majority before result is true.
	next  *value
	lease time.Duration
	// logs is whether next is the operation's own write.
	logs bool
}

var applied = driver.Result{Answer: driver.Applied}

func refuse(s *state) decision {
	return decision{result: driver.Result{Answer: driver.Refused, Entry: s.view()}}
}

// write carries out the write that gave the value its version.
func (v *value) write(op *driver.Op) {
	switch op.Write {
	case driver.Replace:
		v.record, v.links = string(op.Record), v.links.after(op.Append, v.version)
	case driver.Delete:
		v.record, v.links = "", links{}
	}
}

// decideAcquire is called once a majority has let op.Holder take the lock.
func decideAcquire(op *driver.Op, s *state, ballot int64) decision {
	next := s.value
	// Without a record, a minority may still show a holder that others have followed.
	own := s.author == op.Holder && (s.held || s.record != "")
	deletesNothing := !s.exists() && op.Write == driver.Delete && op.Lease == 0
	switch {
	case own && (s.released || !s.mayBeHeld && s.version.Seq > 0 || s.outlived && op.Lease > 0): // a late copy
		return refuse(s)
	case own: // a repeat
	case op.Match && s.visible() != op.Version && !deletesNothing:
		return refuse(s)
	default:
		next.version, next.author, next.released = driver.Version{Token: uint64(ballot)}, op.Holder, false
		next.write(op)
	}
	granted := driver.Entry{Version: next.version}
	if op.Write == driver.NoWrite && next.record != "" {
		granted.Record = []byte(next.record)
	}
	return decision{driver.Result{Answer: driver.Applied, Entry: granted}, &next, max(op.Lease, 0), next.version.Seq == 0}
}

// decideAdvance decides a Renew or a Release. If some node has taken op's write,
// the lease was running there, and the write is seen through.
func decideAdvance(op *driver.Op, s *state, healing, begun bool) decision {
	d := decision{result: applied, next: new(s.value), lease: max(op.Lease, 0), logs: true}
	own := s.author == op.Holder && (s.durable || s.mayBeHeld)
	if op.Kind == driver.Release {
		d.next.released, d.lease = true, 0
	} else if own = own && !s.released; own && !s.held && !begun {
		if own = false; s.mayBeHeld {
			return decision{result: driver.Result{Err: errUndecided}}
		}
	}

	switch {
	case own && op.Write == driver.NoWrite:
		if d.next.released && !s.released {
			d.next.version = s.version.Next()
		}
		return d
	case own && s.version == op.Version && !s.released && !s.outlived:
		d.next.version = s.version.Next()
		d.next.write(op)
		return d
	case own && s.version == op.Version.Next(): // a repeat
		return d
	case healing:
		return decision{result: driver.Result{Answer: driver.Reset}}
	case op.Kind == driver.Release && !s.exists() && op.Write != driver.Replace:
		return decision{result: applied}
	}
	return refuse(s)
}

func decideRestore(op *driver.Op, s *state, healing bool) decision {
	d := decision{result: applied, next: new(s.value), lease: keepLock}
	switch age := s.visible().Compare(op.Version); {
	case age < 0 && (healing || !s.mayBeHeld):
		d.next.version, d.next.record, d.next.author, d.next.released = op.Version, string(op.Record), "", true
		d.next.links, d.lease = linksAt(op.Version), 0
	case age != 0 || !s.exists():
		return refuse(s)
	}
	switch {
	case healing && op.Holder != "" && op.Lease > 0:
		d.next.author, d.next.released, d.lease = op.Holder, false, op.Lease
	case d.lease == keepLock && s.unanimous:
		d.next = nil
	case d.lease == 0 && d.next.record == "":
		return refuse(s)
	}
	return d
}
