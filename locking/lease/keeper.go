package lease

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// probeEvery is short enough to notice a loss of data within the healing window.
const probeEvery = driver.HealingWindow / 3

// A Keeper is the watchdog of all the leases that a process holds in one store.
// It renews each at a third of its length, in batches, and restores them if the
// store forgets. While it keeps none it has no goroutine and sends nothing.
type Keeper struct {
	backend driver.Backend
	prefix  string
	holders atomic.Uint64

	mu      sync.Mutex
	leases  map[*Lease]struct{}
	timer   *time.Timer
	wakeAt  time.Time // zero while the timer is not set
	probeAt time.Time
	epoch   *time.Time // the store's, at the latest probe that it answered
}

// NewKeeper returns a Keeper whose holder IDs begin with owner and a "#".
func NewKeeper(backend driver.Backend, owner string) *Keeper {
	return &Keeper{backend: backend, prefix: owner + "#" + rand.Text()[:10], leases: map[*Lease]struct{}{}}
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
	l.lossTimer = time.AfterFunc(time.Until(grant.Expiry()), func() { _ = l.Err() })
	k.leases[l] = struct{}{}
	if k.wakeAt.IsZero() {
		k.probeAt = grant.Sent.Add(probeEvery)
		k.wakeBy(k.probeAt)
	}
	k.wakeBy(l.renewAt)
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

// wake sends what is due. It never waits for the store, so one call that hangs
// does not hold up the next try.
func (k *Keeper) wake() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.wakeAt = time.Time{}
	if len(k.leases) == 0 {
		return
	}
	now := time.Now()
	if !now.Before(k.probeAt) {
		k.probeAt = now.Add(probeEvery)
		go k.probe()
	}

	var due []*Lease
	var ops []driver.Op
	var timeout time.Duration
	next := k.probeAt
	keys := map[driver.Key]bool{}
	sending := k.anyDue(now)
	for l := range k.leases {
		length := l.grant.Length
		switch early := l.renewAt.Sub(now); {
		case l.grant.Fixed && l.renewAt.After(l.grant.Expiry()):
			continue // only its loss timer is left
		case sending && early <= length/30 && !keys[l.grant.Key]: // a little early, to share the round trip
			keys[l.grant.Key] = true
			due, ops = append(due, l), append(ops, l.renewal(now))
			timeout = max(timeout, l.grant.Expiry().Sub(now))
			l.renewAt = now.Add(l.retryAfter())
		}
		if l.renewAt.Before(next) {
			next = l.renewAt
		}
	}
	k.wakeBy(next)
	if len(due) > 0 {
		go k.renew(due, ops, now, timeout)
	}
}

func (k *Keeper) anyDue(now time.Time) bool {
	for l := range k.leases {
		if !l.renewAt.After(now) {
			return true
		}
	}
	return false
}

func (k *Keeper) renew(leases []*Lease, ops []driver.Op, sent time.Time, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for i, result := range k.backend.Apply(ctx, ops) {
		l := leases[i]
		k.mu.Lock()
		lost := l.renewed(ops[i].Kind, sent, result)
		if !l.stopped {
			k.wakeBy(l.renewAt)
		}
		k.mu.Unlock()
		if lost != nil {
			_ = l.settle(lost, true)
		}
	}
}

func (k *Keeper) probe() {
	ctx, cancel := context.WithTimeout(context.Background(), driver.HealingWindow)
	defer cancel()
	if status, err := k.backend.Status(ctx); err == nil {
		k.observe(status)
	}
}

// Observe takes in a status that the caller has just read, which saves the
// Keeper from asking for one.
func (k *Keeper) Observe(status driver.Status) {
	k.observe(status)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.probeAt = time.Now().Add(probeEvery)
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
	for l := range k.leases {
		// With no earlier status to go by, a whole window may have passed unseen.
		doubtful := changed || status.Healing || now.Sub(l.grant.Sent) >= driver.HealingWindow
		if doubtful && !l.checked.Equal(status.Epoch) {
			l.checked, l.renewAt = status.Epoch, now
			l.forgotten = l.forgotten || status.Healing
		}
	}
	k.wakeBy(now)
}
