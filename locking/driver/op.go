package driver

import (
	"cmp"
	"errors"
	"time"
)

// ErrUnsafe is wrapped by the error of an operation that the backend will not
// carry out until the store is set up differently. Repeating it does not help.
var ErrUnsafe = errors.New("the store is not safe for locks")

// ErrDamaged is wrapped by the error of an operation on a key whose stored value
// is not an entry. The value is left as it is.
var ErrDamaged = errors.New("the stored entry is damaged")

// A Key names an entry. Both parts may be any text.
type Key struct{ Space, Name string }

// A Version identifies one state of an entry. The zero Version is that of an
// entry that does not exist.
type Version struct {
	// Token is the fencing token of the latest acquisition. It is below 2^53.
	Token uint64
	// Seq counts that holder's writing renewals and its release.
	Seq uint64
}

// Compare orders versions from older to newer.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Token, other.Token), cmp.Compare(v.Seq, other.Seq))
}

// Next returns the version after the holder's next write or its release.
func (v Version) Next() Version { return Version{v.Token, v.Seq + 1} }

// An Entry is what a store keeps for a key. One that is neither held nor has a
// record does not exist, and reads as the zero Entry.
type Entry struct {
	// Holder is empty if the lock is free or its lease has ended.
	Holder string
	// TTL is what is left of the holder's lease. It may be an estimate, but is
	// above zero while there is a holder.
	TTL     time.Duration
	Version Version
	Record  []byte
}

// Kind is the kind of an Op.
type Kind uint8

const (
	// Get reads the entry.
	Get Kind = iota

	// Acquire takes the lock if it is free, nobody is ahead in its line and,
	// with Match, the version is Op.Version. The new version is (token, 0). A
	// zero Lease writes and leaves the lock free. A repeat starts the lease anew.
	Acquire

	// Renew starts the lease anew if Op.Holder's lease is still running. One
	// that writes also needs the version to be Op.Version, and advances it.
	Renew

	// Release frees the lock if Op.Holder has it, and advances the version. One
	// that writes also needs the version to be Op.Version. After the lease has
	// ended a backend may still apply it, if nobody can have taken the key since.
	// Where there is no entry it is applied, unless it carries a record or
	// comes in a healing window. It also takes Op.Holder out of the line.
	Release

	// Restore puts back Op.Version and Op.Record if the store's version is
	// older. In a healing window it puts back Op.Holder and Op.Lease too, also
	// at an equal version; outside one it leaves the lock free, and refuses a
	// key that is held. It is applied if the entry ends up at Op.Version and,
	// when Op.Holder is given, is held by it or has a record. Later tokens are
	// higher than a restored one.
	Restore
)

// Write says what an Op does to the record.
type Write uint8

// The writes. Delete removes the log too.
const (
	NoWrite Write = iota
	Replace
	Delete
)

// A Lane is a part of a key's log that is trimmed separately, so that frequent
// lines do not push rare ones out.
type Lane uint8

// Lanes is the number of lanes.
const Lanes = 2

// A Line is one element of a log.
type Line struct {
	Lane Lane
	Data []byte
}

// An Op is one operation on one key.
type Op struct {
	Kind  Kind
	Write Write
	// Match makes an Acquire depend on Version.
	Match bool
	// Notify sends a Hint to the space's watchers if the Op is applied.
	Notify bool

	Key     Key
	Holder  string
	Lease   time.Duration
	Version Version

	// Record is the new record of a Replace or a Restore. That of a Replace is
	// not empty.
	Record []byte
	// Append is added to the log by a Replace, in order. Each lane then keeps
	// at least its newest Keep lines, and at most twice that many.
	Append []Line
	Keep   int

	// Wait makes a refused Acquire join the key's line, or keep its place
	// there, for this long. The line is served in order of arrival.
	Wait time.Duration

	// Epoch, if set, is the Status.Epoch in which an Acquire was decided. In a
	// later epoch the answer is Reset.
	Epoch time.Time
}

// An Answer says what became of an Op.
type Answer uint8

// The answers. Work may start only on Applied.
const (
	// Unknown means that the Op may have been applied, or may be yet.
	Unknown Answer = iota
	Applied
	Refused
	// Reset means that the Op was not applied because the store lost data.
	Reset
)

func (a Answer) String() string {
	return [...]string{"unknown", "applied", "refused", "reset"}[a]
}

// A Result is the answer to an Op.
type Result struct {
	Answer Answer
	// Entry is the current entry after a Get or a refusal. After an applied
	// Acquire it has the Version and, unless the Op wrote, the Record. It is
	// otherwise not set: the caller knows what it wrote.
	Entry Entry
	// Err is why the answer is Unknown.
	Err error
}

// Failed returns n results that are Unknown because of err.
func Failed(n int, err error) []Result {
	results := make([]Result, n)
	for i := range results {
		results[i].Err = err
	}
	return results
}
