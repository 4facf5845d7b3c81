package lease

import (
	"container/heap"
	"time"
)

// byDue is a heap of leases, with the one that next needs attention first.
type byDue []*Lease

func (h *byDue) add(l *Lease) {
	l.due = earlier(l.renewAt, l.grant.Expiry())
	heap.Push(h, l)
}

func (h *byDue) remove(l *Lease) { heap.Remove(h, l.place) }

// move follows a change of the lease's times.
func (h *byDue) move(l *Lease) {
	h.remove(l)
	h.add(l)
}

func (h *byDue) Len() int           { return len(*h) }
func (h *byDue) Less(i, j int) bool { return (*h)[i].due.Before((*h)[j].due) }

func (h *byDue) Swap(i, j int) {
	leases := *h
	leases[i], leases[j] = leases[j], leases[i]
	leases[i].place, leases[j].place = i, j
}

func (h *byDue) Push(item any) {
	l := item.(*Lease)
	l.place, *h = len(*h), append(*h, l)
}

func (h *byDue) Pop() any {
	leases, last := *h, len(*h)-1
	l := leases[last]
	leases[last], *h = nil, leases[:last]
	return l
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
