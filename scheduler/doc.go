// Package scheduler runs one replica of a job table. Start the same table on
// several, with one store, and each firing starts on exactly one of them.
//
// A firing is claimed by one write that takes the job's lock and moves its
// watermark, and nothing starts until the store has applied that write. So no
// firing starts twice, and each ends in the job's history. A firing is due when
// both the replica's clock and the store's say so; leases are timed by the
// store, and given up early by the local monotonic clock.
//
// It cannot make a handler's side effects happen exactly once: a replica can
// die between the effect and the record of it. The run is then lost, and
// on_lost chooses between at most once and at least once.
//
// To follow one firing, read loop.go (the timer), step.go (the decision),
// write.go (the claim, and later the outcome) and attempt.go (the handler).
package scheduler
