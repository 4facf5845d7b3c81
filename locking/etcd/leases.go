package etcd

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// leaseSlack is how much later than asked a shared lease may end. etcd looks
	// for ended leases twice a second, which leaves the sum below one second.
	leaseSlack = 400 * time.Millisecond
	// leaseSpacing is below leaseSlack, so that under load some lease always fits.
	leaseSpacing = 300 * time.Millisecond
)

// A leasePool shares an etcd lease among the keys that should go at about the
// same time. It never extends or revokes one: a renewal moves its key to a later
// lease, and so keeps no other key alive.
type leasePool struct {
	client clientv3.Lease
	least  atomic.Int64 // etcd's minimum as a time.Duration, once known

	mu     sync.Mutex
	leases []sharedLease
}

type sharedLease struct {
	id  clientv3.LeaseID
	end time.Time // at the earliest
}

// minimum returns the shortest lease that etcd grants, which it tells only by
// raising a shorter one.
func (p *leasePool) minimum(ctx context.Context) (time.Duration, error) {
	if least := p.least.Load(); least != 0 {
		return time.Duration(least), nil
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	granted, err := p.client.Grant(ctx, 1)
	if err != nil {
		return 0, err
	}
	least := time.Duration(granted.TTL) * time.Second
	p.least.Store(int64(least))
	return least, nil
}

// round returns the length that etcd would give a lease.
func (p *leasePool) round(length time.Duration) time.Duration {
	return max((length + time.Second - 1).Truncate(time.Second), time.Duration(p.least.Load()))
}

// lasting returns a lease that ends no sooner than a rounded length from now.
//
// A lease of that very length is too short a moment after it was granted. So
// while requests keep coming, the pool grants leases a second longer, which fit
// the requests that come between 0.6 and 1 s later.
func (p *leasePool) lasting(ctx context.Context, length time.Duration) (clientv3.LeaseID, error) {
	end := time.Now().Add(length)
	_, busy := p.find(end.Add(-leaseSpacing), end.Add(leaseSlack))
	if _, stocked := p.find(end.Add(time.Second-leaseSpacing), end.Add(time.Second)); busy && !stocked {
		if _, err := p.grant(ctx, length+time.Second); err != nil {
			return 0, err
		}
	}
	if id, ok := p.find(end, end.Add(leaseSlack)); ok {
		return id, nil
	}
	return p.grant(ctx, length)
}

func (p *leasePool) find(from, to time.Time) (clientv3.LeaseID, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := slices.BinarySearchFunc(p.leases, from, sharedLease.compare)
	if i == len(p.leases) || p.leases[i].end.After(to) {
		return 0, false
	}
	return p.leases[i].id, true
}

func (l sharedLease) compare(end time.Time) int { return l.end.Compare(end) }

// grant adds a lease to the pool.
func (p *leasePool) grant(ctx context.Context, length time.Duration) (clientv3.LeaseID, error) {
	sent := time.Now()
	granted, err := p.client.Grant(ctx, int64(length/time.Second))
	if err != nil {
		return 0, err
	}
	lease := sharedLease{granted.ID, sent.Add(length)}
	p.mu.Lock()
	defer p.mu.Unlock()
	ended, _ := slices.BinarySearchFunc(p.leases, sent, sharedLease.compare)
	p.leases = p.leases[ended:]
	i, _ := slices.BinarySearchFunc(p.leases, lease.end, sharedLease.compare)
	p.leases = slices.Insert(p.leases, i, lease)
	return lease.id, nil
}

// forget empties the pool, when etcd may no longer have its leases.
func (p *leasePool) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leases = nil
}
