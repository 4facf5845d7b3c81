// Package etcd keeps locks in etcd 3.4 or later, through the official client.
//
// What it answers as applied is on the disks of a majority of the members, so
// no lock, record or token is lost while a majority survives. Without a quorum
// every answer is unknown, and holders lose their locks by their own clocks.
//
// Leases are timed by the etcd leader, in whole seconds. One never ends earlier
// than asked. It ends within a second after that, once rounded up, unless a
// leader is elected meanwhile: a new leader starts every lease anew. Entry.TTL
// is an estimate that compares the holder's wall clock with the reader's.
//
// A cluster that was emptied, or restored from a snapshot, is noticed by a
// Backend that saw more writes than the cluster now counts, and then heals as
// package driver describes. Noticed or not, tokens go on rising unless clocks
// were set back too.
package etcd
