package shard

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// ErrDamaged is the error for a stored value that is not an entry.
var ErrDamaged = fmt.Errorf("%w; repair or delete it in Redis", driver.ErrDamaged)

// Kind is the kind of a Command.
type Kind uint8

// The kinds.
const (
	Read  Kind = iota // fetches the entry without a script
	Run               // gives Wire to the backend's Lua
	Tidy              // removes the entry if nothing is left of it
	Probe             // only notices a loss of data
)

// A Claim says how much rests on a command being applied.
type Claim uint8

// The claims.
const (
	NoClaim Claim = iota
	Extends       // work goes on
	Starts        // work starts
)

// A Command is one operation on one entry.
type Command struct {
	Key  driver.Key
	Wire []byte
	// Lanes names the log keys that Wire uses, in order.
	Lanes []driver.Lane
	// Epoch is the epoch that the command was decided in, if any.
	Epoch int64
	Kind  Kind
	Claim Claim
}

// A Reply is the answer to a Command. Head is set unless Err is.
type Reply struct {
	Head *Head
	// Stored is the entry, if the script sent it. See ParseEntry.
	Stored string
	Err    error
	Code   Code
}

// A Code is a script's answer to a command, as begin.lua names them.
type Code uint8

// The codes. Those from damaged on reach a backend as errors.
const (
	Applied Code = iota
	Refused
	Reset
	Outbid
	Repeated
	damaged
	evicting
	unwritable
)

// A Head is the state of a shard when a script ran. Times are microseconds
// since 1970 on the server's clock. The Head of a Read has only Now.
type Head struct {
	Now, Epoch int64
	// Noticed is when the epoch's loss was noticed, or zero in first use.
	Noticed int64
	// Token is what the script gave to its acquisitions, and LastToken the
	// highest that the shard remembers.
	Token, LastToken uint64
	// Replicas is how many are connected, or -1 if INFO is disabled.
	Replicas int
	// HadReplica is whether one was connected since the server became master.
	HadReplica bool
	Evicts     bool
	// Identity is the server's replication ID, if INFO is allowed.
	Identity string
	// Extra is what the backend's Lua keeps with the shard's state.
	Extra string
}

// Within reports whether a loss of data was noticed less than d ago.
func (h *Head) Within(d time.Duration) bool {
	return h.Noticed != 0 && h.Now < h.Noticed+d.Microseconds()
}

func (r *Reader) head() *Head {
	return &Head{
		Now: r.Number(), Epoch: r.Number(), Noticed: r.Number(),
		Token: uint64(r.Number()), LastToken: uint64(r.Number()),
		Replicas: int(r.Number()), HadReplica: r.Number() != 0, Evicts: r.Number() != 0,
		Identity: r.Text(), Extra: r.Text(),
	}
}

// An Entry is a stored entry. Its Holder outlives the lease.
type Entry struct {
	Deadline       int64
	Version        driver.Version
	Holder, Record string
	// Line is packed as the backend's Lua sees fit.
	Line string
	// Extra is what the backend's Lua keeps after the common fields.
	Extra string
}

// ParseEntry decodes a stored entry. The empty string is the zero Entry.
func ParseEntry(stored string) (Entry, error) {
	if stored == "" {
		return Entry{}, nil
	}
	r := Reader{Rest: stored}
	e := Entry{
		Deadline: r.Number(), Version: driver.Version{Token: uint64(r.Number()), Seq: uint64(r.Number())},
		Holder: r.Text(), Record: r.Text(), Line: r.Text(),
	}
	if r.Short {
		return Entry{}, ErrDamaged
	}
	e.Extra = r.Rest
	return e, nil
}

// View returns the entry as a caller sees it at the server's time now.
func (e *Entry) View(now int64) driver.Entry {
	var view driver.Entry
	if now < e.Deadline {
		view = driver.Entry{Holder: e.Holder, TTL: time.Duration(e.Deadline-now) * time.Microsecond, Version: e.Version}
	}
	if e.Record != "" {
		view.Version, view.Record = e.Version, []byte(e.Record)
	}
	return view
}

// A Reader decodes what Lua's struct.pack wrote with "<d" and "<I4c0".
type Reader struct {
	Rest string
	// Short is whether the input ended too early.
	Short bool
}

func (r *Reader) take(n uint64) string {
	if n > uint64(len(r.Rest)) {
		r.Rest, r.Short = "", true
		return "\x00\x00\x00\x00\x00\x00\x00\x00"
	}
	taken := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Number reads a whole number.
func (r *Reader) Number() int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64([]byte(r.take(8)))))
}

// Text reads a string.
func (r *Reader) Text() string {
	return r.take(uint64(binary.LittleEndian.Uint32([]byte(r.take(4)))))
}

// AppendNumbers appends each number as Lua's struct.unpack reads "<d".
func AppendNumbers(wire []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		wire = binary.LittleEndian.AppendUint64(wire, math.Float64bits(float64(n)))
	}
	return wire
}

// AppendText appends text as Lua's struct.unpack reads "<I4c0".
func AppendText[T string | []byte](wire []byte, text T) []byte {
	return append(binary.LittleEndian.AppendUint32(wire, uint32(len(text))), text...)
}

// Flag returns 1 for true and 0 for false.
func Flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// Micros returns d in microseconds, rounded up so that no lease is cut short.
func Micros(d time.Duration) int64 {
	return int64(max(d, 0)/time.Microsecond) + int64(Flag(d%time.Microsecond > 0))
}

// AllLanes has each lane once, in order.
var AllLanes = []driver.Lane{0, 1}

// AppendLog appends what a write does to the log, as finish.lua reads it, and
// returns the lanes whose keys that needs. It takes LogSize bytes.
func AppendLog(wire []byte, write driver.Write, lines []driver.Line, keep int) ([]byte, []driver.Lane) {
	if write == driver.Delete {
		return wire, AllLanes
	}
	if write != driver.Replace || len(lines) == 0 {
		return wire, nil
	}
	for _, line := range lines {
		wire = AppendText(AppendNumbers(wire, int64(max(keep, 0))), line.Data)
	}
	if len(lines) == 1 {
		return wire, AllLanes[lines[0].Lane:][:1]
	}
	lanes := make([]driver.Lane, len(lines))
	for i, line := range lines {
		lanes[i] = line.Lane
	}
	return wire, lanes
}

// LogSize returns how many log keys and bytes AppendLog needs for a write.
func LogSize(write driver.Write, lines []driver.Line) (keys, size int) {
	switch write {
	case driver.Delete:
		return driver.Lanes, 0
	case driver.Replace:
		for _, line := range lines {
			size += 12 + len(line.Data)
		}
		return len(lines), size
	}
	return 0, 0
}

// Validate returns why ops cannot be sent, if they cannot.
func Validate(ops []driver.Op) error {
	for i := range ops {
		op := &ops[i]
		if op.Kind > driver.Restore || op.Write > driver.Delete {
			return fmt.Errorf("no operation has kind %d and write %d", op.Kind, op.Write)
		}
		for _, line := range op.Append {
			if line.Lane >= driver.Lanes {
				return fmt.Errorf("a log has no lane %d", line.Lane)
			}
		}
	}
	return nil
}
