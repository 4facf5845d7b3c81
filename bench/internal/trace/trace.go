// Package trace carries the start of each run from a replica to the benchmark,
// through a file, at the same small cost for every contestant.
package trace

import (
	"encoding/binary"
	"io"
	"os"
	"strconv"
	"sync"
	"time"
)

// FlushDelay is how long a start may take to reach the file.
const FlushDelay = 100 * time.Millisecond

// Size is the length of one Start in the file.
const Size = 24

// A Start is one call of a handler.
type Start struct {
	Job     int
	Due, At time.Time
}

// A Writer writes Starts. It has no timer while nothing runs.
type Writer struct {
	To io.Writer

	mu      sync.Mutex
	pending []byte
}

// Started notes that a job's handler is being called. Jobs are named by their number.
func (w *Writer) Started(job string, due time.Time) {
	now := time.Now()
	number, err := strconv.Atoi(job[len(prefix):])
	if err != nil {
		panic(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) == 0 {
		time.AfterFunc(FlushDelay, w.flush)
	}
	for _, field := range [...]int64{int64(number), due.UnixMicro(), now.UnixMicro()} {
		w.pending = binary.LittleEndian.AppendUint64(w.pending, uint64(field))
	}
}

func (w *Writer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.To.Write(w.pending); err != nil {
		panic(err)
	}
	w.pending = w.pending[:0]
}

const prefix = "job-"

// Name returns the name of the job with a number.
func Name(job int) string { return prefix + strconv.Itoa(job) }

// Read returns the whole Starts in a file that may still be growing.
func Read(path string) ([]Start, error) {
	data, err := os.ReadFile(path)
	starts := make([]Start, len(data)/Size)
	for i := range starts {
		field := func(n int) int64 { return int64(binary.LittleEndian.Uint64(data[i*Size+n*8:])) }
		starts[i] = Start{Job: int(field(0)), Due: time.UnixMicro(field(1)), At: time.UnixMicro(field(2))}
	}
	return starts, err
}
