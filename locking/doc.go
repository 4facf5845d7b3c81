// Package locking is a distributed lock for Redis, RedLock and etcd.
//
// A [Locker] hands out locks by name. As long as the store keeps its data:
//
//   - One holder has a name at a time, and keeps it until Unlock. A watchdog
//     renews the lease; a holder that dies loses the lock when the lease ends.
//   - A holder that cannot renew is told first: [Lock.Context] ends, by a local
//     timer, before the store can give the lock to another.
//   - Each acquisition of a name has a higher [Lock.Token] than all before it.
//   - Waiters are served in turn, and are woken by the release.
//   - A lost reply, or a request sent twice, changes nothing.
//
// If the store restarts empty, returns from a backup or fails over, it grants
// nothing for three seconds after that is noticed, and holders put their locks
// back. One that cannot do so learns of its loss only when it reaches the store
// again, and a frozen process learns only when it wakes. No lock closes those
// gaps; a resource that refuses stale tokens does.
//
// The store's clock ends a lease. The holder's monotonic clock says when to
// give up. The two need not agree on the time.
package locking
