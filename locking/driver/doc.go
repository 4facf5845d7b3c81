// Package driver defines what a store must do for solocron: keep locks that
// guard records. The lock library and the scheduler are written on it alone,
// and drivertest checks an implementation.
//
// Per key a backend keeps a holder, a lease, a version, an opaque record, a
// short opaque log and a line of waiters. It guarantees:
//
//   - At most one holder's lease is running, by the store's clock.
//   - Only the holder writes, and only on the version that it last saw.
//   - Each acquisition of a key gets a higher token than all before it.
//   - Every operation is safe to repeat and to arrive late.
//
// # Repeats
//
// A holder ID names one acquisition. A caller that gets [Unknown] or [Reset]
// sends the same [Op] again or gives the key up; it never sends a different
// write on the same version. A backend answers a repeat with [Applied], and
// does not append to the log again. Once another holder has taken the key it
// can no longer tell, and answers [Refused].
//
// # Stores that forget
//
// A store that may have lost writes (it restarted, failed over or was emptied)
// starts a new [Status.Epoch] with a healing window of [HealingWindow], before
// it grants anything else. In the window it answers [Reset] to every
// [Acquire], and to every [Renew] and [Release] that it would have refused, so
// that holders can [Restore] what they know. A store in first use starts its
// epoch with no window; a client that remembers an earlier epoch then starts
// another, with one. A store that forgets only when an operator restores a
// backup may be unable to tell that from a restart; it then relies on a client
// that saw the lost writes.
//
// A lease that had run out when an epoch began is over for good, since the key
// may have had another holder that the store forgot. Its holder's [Release] no
// longer writes, and a repeat of its [Acquire] does not start it anew. A backend
// may treat so any lease that has run out and that began in an earlier epoch.
// For the same reason a client restores only a holder whose lease is running.
package driver
