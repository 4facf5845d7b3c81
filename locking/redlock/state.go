package redlock

import (
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// A state is an entry as a majority of the nodes show it.
type state struct {
	value
	durable bool
	// held is whether the author has the lock on a majority, and mayBeHeld
	// whether it could with the nodes that did not count.
	held, mayBeHeld bool
	ttl             time.Duration
	// outlived is whether the author's lease had run out when the epoch began.
	outlived bool
	// unanimous is whether all the nodes that counted have this version.
	unanimous bool
}

// merge works out the state from the replicas of at least a majority of nodes.
func merge(replicas []*replica, nodes int) state {
	var s state
	quorum := majority(nodes)
	for _, c := range replicas {
		s.durable = s.durable || c.durable
		if c.ballot > 0 && c.compare(&s.value) > 0 {
			s.value = c.value
		}
	}
	// A tentative grant counts only where a majority has it.
	for _, c := range replicas[:len(replicas)-quorum+1] {
		if c.ballot == 0 && c.holder != "" && count(replicas, func(o *replica) bool { return o.value == c.value && o.holder == c.holder }) >= quorum {
			s.value = c.value
		}
	}
	s.unanimous = count(replicas, func(c *replica) bool { return c.version == s.version }) == len(replicas)

	ttls := make([]time.Duration, 0, 8)
	for _, c := range replicas {
		if c.holder != "" && c.holder == s.author && !s.released {
			ttls = append(ttls, c.ttl)
		}
	}
	if needed := quorum - (nodes - len(replicas)); len(ttls) >= max(needed, 1) {
		slices.Sort(ttls)
		s.held, s.mayBeHeld, s.ttl = len(ttls) >= quorum, true, ttls[len(ttls)-max(needed, 1)]
	}
	return s
}

func majority(nodes int) int { return nodes/2 + 1 }

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func (s *state) exists() bool { return s.mayBeHeld || s.record != "" }

// visible returns the version that callers see.
func (s *state) visible() driver.Version {
	if !s.exists() {
		return driver.Version{}
	}
	return s.version
}

func (s *state) view() driver.Entry {
	entry := driver.Entry{Version: s.visible()}
	if s.mayBeHeld {
		entry.Holder, entry.TTL = s.author, s.ttl
	}
	if s.record != "" {
		entry.Record = []byte(s.record)
	}
	return entry
}
