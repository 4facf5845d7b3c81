package lease

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// probeEvery is short enough to notice a loss of data within the healing window.
const probeEvery = driver.HealingWindow / 3

// A renewal may go early by one part in this many of its lease.
const toShareAWaking, toShareATrip = 8, 6

// A Keeper is the watchdog of all the leases that a process holds in one store.
// It renews each by a third of its length, in batches, and restores them if the
// store forgets. While it keeps none it has no goroutine and sends nothing.
type Keeper struct {
	backend driver.Backend
	prefix  string
	holders atomic.Uint64

	mu      sync.Mutex
	leases  byDue
	timer   *time.Timer
	wakeAt  time.Time // zero while the timer is not set
	probeAt time.Time
	epoch   *time.Time // the store's, at the latest probe that it answered
}

// NewKeeper returns a Keeper whose holder IDs begin with owner and a "#".
func NewKeeper(backend driver.Backend, owner string) *Keeper {
	return &Keeper{backend: backend, prefix: owner + "#" + rand.Text()[:10]}
}

// NewHolder returns a holder ID for one acquisition.
func (k *Keeper) NewHolder() string {
	var digits [13]byte
	return k.prefix + string(strconv.AppendUint(digits[:0], k.holders.Add(1), 36))
}

// Keep looks after a lock until it is lost or its Lease is stopped.
func (k *Keeper) Keep(grant Grant) *Lease {
	l := &Lease{keeper: k, grant: grant, renewAt: grant.Sent.Add(grant.Length / 3)}
	if grant.Fixed {
		l.renewAt = grant.Sent.Add(grant.Length)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.leases.add(l)
	if k.wakeAt.IsZero() {
		k.probeAt = grant.Sent.Add(probeEvery)
		k.wakeBy(k.probeAt)
	}
	k.wakeBy(l.due)
	return l
}

func (k *Keeper) wakeBy(at time.Time) {
	if !k.wakeAt.IsZero() && !at.Before(k.wakeAt) {
		return
	}
	k.wakeAt = at
	if k.timer == nil {
		k.timer = time.AfterFunc(time.Until(at), k.wake)
	} else {
		k.timer.Reset(time.Until(at))
	}
}

// rewind sets the timer for the next thing to do, which may be later than it was.
func (k *Keeper) rewind() {
	k.wakeAt = time.Time{}
	if len(k.leases) > 0 {
		k.wakeBy(earlier(k.probeAt, k.leases[0].due))
	}
}

// wake sends what is due, and tells the holders whose time is up. It never waits
// for the store, so one call that hangs holds up neither the news nor the next try.
func (k *Keeper) wake() {
	k.mu.Lock()
	now := time.Now()
	if len(k.leases) > 0 && !now.Before(k.probeAt) {
		k.probeAt = now.Add(probeEvery)
		go k.probe()
	}
	expired := k.sendDue(now)
	k.rewind()
	k.mu.Unlock()
	tell(expired)
}

// sendDue renews the leases that are due. It ends those that have expired, and returns them.
func (k *Keeper) sendDue(now time.Time) (expired []*Lease) {
	if len(k.leases) == 0 || !k.leases[0].dueWithin(now, toShareAWaking) || k.leases[0].due.After(k.probeAt) {
		return nil
	}
	var due []*Lease
	var ops []driver.Op
	var timeout time.Duration
	keys := map[driver.Key]bool{}
	for len(k.leases) > 0 && k.leases[0].dueWithin(now, toShareATrip) && !keys[k.leases[0].grant.Key] {
		l := k.leases[0]
		if reason := l.expired(); reason != nil {
			l.end(reason)
			expired = append(expired, l)
			continue
		}
		keys[l.grant.Key] = true
		due, ops = append(due, l), append(ops, l.renewal(now))
		timeout = max(timeout, l.grant.Expiry().Sub(now))
		l.renewAt, l.renewing = now.Add(l.retryAfter()), true
		k.leases.move(l)
	}
	if len(due) > 0 {
		go k.renew(due, ops, now, timeout)
	}
	return expired
}

func tell(lost []*Lease) {
	for _, l := range lost {
		l.grant.Lost(l.err)
	}
}

func (k *Keeper) renew(leases []*Lease, ops []driver.Op, sent time.Time, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	results := k.backend.Apply(ctx, ops)
	var lost []*Lease
	k.mu.Lock()
	for i, l := range leases {
		if l.stopped {
			continue
		}
		if reason := l.renewed(ops[i].Kind, sent, results[i]); reason != nil {
			l.end(reason)
			lost = append(lost, l)
		} else {
			k.leases.move(l)
		}
	}
	k.rewind()
	k.mu.Unlock()
	tell(lost)
}

func (k *Keeper) probe() {
	ctx, cancel := context.WithTimeout(context.Background(), driver.HealingWindow)
	defer cancel()
	if status, err := k.backend.Status(ctx); err == nil {
		k.observe(status)
	}
}

// Observe takes in a status that the caller has just read, which saves the
// Keeper from asking for one, and often from waking for a renewal.
func (k *Keeper) Observe(status driver.Status) {
	k.observe(status)
	k.mu.Lock()
	k.probeAt = time.Now().Add(probeEvery)
	k.mu.Unlock()
	k.wake()
}

// observe restores every lease when the store says that it is healing. If the
// window was missed it renews them all, so that their holders learn at once.
func (k *Keeper) observe(status driver.Status) {
	k.mu.Lock()
	defer k.mu.Unlock()
	first := k.epoch == nil
	changed := !first && !k.epoch.Equal(status.Epoch)
	k.epoch = &status.Epoch
	if !first && !changed && !status.Healing {
		return
	}
	now := time.Now()
	for _, l := range slices.Clone(k.leases) {
		// With no earlier status to go by, a whole window may have passed unseen.
		doubtful := changed || status.Healing || now.Sub(l.grant.Sent) >= driver.HealingWindow
		if doubtful && !l.checked.Equal(status.Epoch) {
			l.checked, l.renewAt = status.Epoch, now
			l.forgotten = l.forgotten || status.Healing
			k.leases.move(l)
		}
	}
	k.wakeBy(now)
}
