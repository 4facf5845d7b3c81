package slots

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
)

// A taking is one call of Take.
type taking struct {
	*Gate
	*line
	pool   string
	limit  int
	leases []time.Duration

	// ticket is the Acquire of its ticket, if it has one. A repeat renews it.
	ticket  driver.Op
	renewAt time.Time
	// yieldUntil is set while it leaves free slots to others, of whom yieldTo was first.
	yieldUntil time.Time
	yieldTo    string
	wasFull    bool
}

// Take waits until the pool has room, then takes a slot for each of as many of
// the leases as fit, in order. It may return none. A Gate has one Take for a
// pool at a time.
func (g *Gate) Take(ctx context.Context, pool string, limit int, leases []time.Duration) (taken []*Slot, err error) {
	g.mu.Lock()
	if g.lines[pool] == nil {
		g.lines[pool] = &line{passedOver: map[string]time.Time{}}
	}
	t := &taking{Gate: g, line: g.lines[pool], pool: pool, limit: limit, leases: leases}
	g.mu.Unlock()
	t.wasFull = time.Since(t.filledAt) < courtesy
	defer t.leave(ctx)

	for began := time.Now(); len(taken) == 0 && err == nil && time.Since(began) < longestTake; {
		taken, err = t.try(ctx)
	}
	if err != nil && len(taken) == 0 { // so that a failing store is not hammered
		g.pause(ctx, nil, pollEvery)
	}
	return taken, err
}

// try takes the slots that nobody ahead wants, or else waits for a change.
func (t *taking) try(waiting context.Context) ([]*Slot, error) {
	ctx, cancel := context.WithTimeout(waiting, 5*time.Second)
	defer cancel()
	freed := t.nextFreed()
	entries, err := t.store.List(ctx, t.store.Slots)
	if err != nil {
		return nil, err
	}
	c := count(entries, t.pool, t.limit)
	ahead, wanted := t.ahead(c, t.id, t.ticket.Key.Name)
	wait := pollEvery
	switch now := time.Now(); {
	case len(c.free) == 0 || len(t.leases) == 0:
		t.wasFull, t.yieldUntil = true, time.Time{}
	case wanted < len(c.free):
		if wanted+len(t.leases) >= len(c.free) {
			t.filledAt = now
		}
		t.yieldUntil = time.Time{}
		return t.acquire(ctx, c.free[wanted:])
	case t.yieldUntil.IsZero() || !c.has(t.yieldTo): // or a slot was taken and freed between two looks
		t.yieldUntil, t.yieldTo = now.Add(t.patience()), ahead[0].name
		fallthrough
	case now.Before(t.yieldUntil):
		wait = min(wait, t.yieldUntil.Sub(now))
	default:
		t.passOver(ahead)
		t.yieldUntil = now.Add(courtesy) // those behind them have been as patient
		return nil, nil
	}
	if err := t.queue(ctx); err != nil {
		return nil, err
	}
	t.pause(waiting, freed, wait)
	return nil, waiting.Err()
}

// patience returns how long to leave free slots to others. If they have only
// just come free, a replica that missed the hint finds them at its next poll.
func (t *taking) patience() time.Duration {
	if t.wasFull {
		return pollEvery + courtesy
	}
	return courtesy
}

// queue takes a ticket, or keeps it alive.
func (t *taking) queue(ctx context.Context) error {
	if t.ticket.Holder == "" {
		t.tickets++
		t.ticket = driver.Op{
			Kind: driver.Acquire, Key: driver.Key{Space: t.store.Slots, Name: ticketName(t.pool, len(t.leases), t.id, t.tickets)},
			Holder: t.keeper.NewHolder(), Lease: max(ticketLease, t.minLease),
		}
	} else if time.Now().Before(t.renewAt) {
		return nil
	}
	t.renewAt = time.Now().Add(t.ticket.Lease / 3)
	_, err := t.store.Try(ctx, t.ticket)
	return err
}

// handIn returns the Op that gives up the ticket, if there is one.
func (t *taking) handIn(leavesRoom bool) []driver.Op {
	held := t.ticket
	if t.ticket = (driver.Op{}); held.Holder == "" {
		return nil
	}
	return []driver.Op{{Kind: driver.Release, Key: held.Key, Holder: held.Holder, Notify: leavesRoom}}
}

func (t *taking) leave(ctx context.Context) {
	if ops := t.handIn(true); len(ops) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		t.store.Apply(ctx, ops) // it lapses if the store cannot be told
	}
}

// acquire tries some of the free slots, chosen at random so that replicas which
// arrive together seldom want the same.
func (t *taking) acquire(ctx context.Context, free []int) ([]*Slot, error) {
	rand.Shuffle(len(free), func(a, b int) { free[a], free[b] = free[b], free[a] })
	ops := make([]driver.Op, min(len(free), len(t.leases)))
	for i := range ops {
		key := driver.Key{Space: t.store.Slots, Name: t.pool + "/" + strconv.Itoa(free[i])}
		ops[i] = driver.Op{Kind: driver.Acquire, Key: key, Holder: t.keeper.NewHolder(), Lease: max(t.leases[i], t.minLease)}
	}
	sent := time.Now()
	results, err := t.store.Try(ctx, append(ops, t.handIn(len(ops) < len(free))...)...)
	tidyCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	var taken []*Slot
	for i, op := range ops {
		slot := &Slot{Pool: t.pool, gate: t.Gate, key: op.Key, holder: op.Holder}
		switch results[i].Answer {
		case driver.Applied:
			slot.keep(lease.Grant{Version: results[i].Entry.Version, Length: op.Lease, Sent: sent})
			taken = append(taken, slot)
		case driver.Unknown:
			slot.release(tidyCtx)
		}
	}
	if len(taken) == 0 && err == nil { // others were quicker, and should not always be
		err = t.queue(ctx)
	}
	return taken, err
}
