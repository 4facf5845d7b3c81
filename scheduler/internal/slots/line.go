package slots

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

const (
	// ticketLease is how long the ticket of a dead replica stays.
	ticketLease = 2 * time.Second
	// courtesy is how long a free slot is left to a replica that is ahead.
	courtesy = 50 * time.Millisecond
)

// A ticket is a replica's place in the line for a pool. It is a lock named
// POOL/waiting-WANTS-GATE-NUMBER, and its token is the order of arrival.
type ticket struct {
	name, gate string
	wants      int
	driver.Entry
}

func ticketName(pool string, wants int, gate string, number int) string {
	return pool + "/waiting-" + strconv.Itoa(wants) + "-" + gate + "-" + strconv.Itoa(number)
}

// A census is what one listing shows of a pool.
type census struct {
	// free are the numbers of the slots that may be taken, lowest first.
	free    []int
	tickets []ticket // the first to arrive first
}

// count goes by all of a pool's slots, so that a lowered limit holds at once.
// Replicas that count at the same time find the same lowest slots, and so cannot
// take more between them than there is room for.
func count(entries map[string]driver.Entry, pool string, limit int) (c census) {
	held := map[int]bool{}
	for name, entry := range entries {
		of, last := split(name)
		if of != pool {
			continue
		}
		if number, err := strconv.Atoi(last); err == nil {
			held[number] = true
		} else if parts := strings.Split(last, "-"); len(parts) == 4 {
			wants, _ := strconv.Atoi(parts[1]) // a name that is not ours wants nothing
			c.tickets = append(c.tickets, ticket{name, parts[2], min(wants, limit), entry})
		}
	}
	for number := 0; len(c.free) < limit-len(held); number++ {
		if !held[number] {
			c.free = append(c.free, number)
		}
	}
	slices.SortFunc(c.tickets, func(a, b ticket) int {
		return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(a.name, b.name))
	})
	return c
}

func (c census) has(name string) bool {
	return slices.ContainsFunc(c.tickets, func(t ticket) bool { return t.name == name })
}

// A line is what a Gate remembers of one pool between one Take and the next.
type line struct {
	tickets int // how many it has taken
	// filledAt is when it last took the last free slot.
	filledAt time.Time
	// passedOver has the tickets that left slots free, until they must have lapsed.
	passedOver map[string]time.Time
}

// ahead returns the tickets of other gates that the free slots are left to, and
// how many of those they want. own is the gate's ticket, if it has one.
func (l *line) ahead(c census, gate, own string) (tickets []ticket, wanted int) {
	now := time.Now()
	maps.DeleteFunc(l.passedOver, func(_ string, until time.Time) bool { return now.After(until) })
	for _, t := range c.tickets {
		if t.name == own || wanted >= len(c.free) {
			break
		}
		if _, passed := l.passedOver[t.name]; !passed && t.gate != gate {
			tickets, wanted = append(tickets, t), wanted+t.wants
		}
	}
	return tickets, min(wanted, len(c.free))
}

func (l *line) passOver(tickets []ticket) {
	for _, t := range tickets {
		l.passedOver[t.name] = time.Now().Add(t.TTL)
	}
}
