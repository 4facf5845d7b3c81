package drivertest

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/solocron/solocron/locking/driver"
)

// A call is an op and its answer. Times count from the start of the history.
type call struct {
	op op
	driver.Result
	sent, answered time.Duration
	repeated       bool // the store itself first answered Unknown
}

// A lockState is what a key must be like after some order of calls.
type lockState struct {
	holder   string
	released bool
	// safeUntil is the earliest that the lease can end.
	safeUntil time.Duration
	version   driver.Version
	record    string
}

var lockModel = porcupine.NondeterministicModel{
	Init: func() []any { return []any{lockState{released: true}} },
	Step: func(state, input, _ any) (next []any) {
		s, c := state.(lockState), input.(call)
		if after, ok := s.step(c); ok {
			next = append(next, after)
		}
		if c.repeated && c.Answer == driver.Refused && c.op.Kind != driver.Acquire {
			c.Answer = driver.Applied // the first copy may have been
			if after, ok := s.step(c); ok {
				next = append(next, after)
			}
		}
		return next
	},
}

// step returns the state after a call, and whether the answer was possible.
func (s lockState) step(c call) (lockState, bool) {
	mine := s.holder == c.op.Holder && !s.released
	mayBeFree := s.released || c.answered >= s.safeUntil
	writes := c.op.Write != driver.NoWrite && s.version != c.op.Version.Next() // and is no repeat
	stale := writes && s.version != c.op.Version
	until := c.sent + c.op.Lease - c.op.Lease/50

	switch {
	case c.Answer == driver.Refused:
		// Rivals may split a quorum, so that all are refused. A holder never is.
		return s, !mine || mayBeFree || stale
	case c.Answer != driver.Applied:
		return s, false
	case c.op.Kind == driver.Release && s.holder == c.op.Holder:
		s.released = true
		return s, true
	case c.op.Kind == driver.Release:
		return s, mayBeFree && s.record == ""
	case c.op.Kind == driver.Acquire && c.Entry.Version.Token != s.version.Token:
		granted := lockState{holder: c.op.Holder, safeUntil: until, version: c.Entry.Version, record: s.record}
		return granted, mayBeFree && c.Entry.Version.Token > s.version.Token && string(c.Entry.Record) == s.record
	case stale:
		return s, false
	case writes:
		s.version, s.record = s.version.Next(), string(c.op.Record)
	}
	s.safeUntil = max(s.safeUntil, until)
	return s, mine
}

// describeCalls lists the calls around the point where the longest possible order ends.
func describeCalls(calls []porcupine.Operation) string {
	sort.Slice(calls, func(i, j int) bool { return calls[i].Call < calls[j].Call })
	_, info := porcupine.CheckOperationsVerbose(lockModel.ToModel(), calls, patience)
	longest := 0
	for _, order := range info.PartialLinearizations()[0] {
		longest = max(longest, len(order))
	}
	var text strings.Builder
	for _, operation := range calls[max(0, longest-15):min(len(calls), longest+8)] {
		c := operation.Input.(call)
		fmt.Fprintf(&text, "\n%12v to %12v  %v: %v %s", c.sent, c.answered, c.op, c.Answer, describe(c.Entry))
	}
	return text.String()
}
