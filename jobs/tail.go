package jobs

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// tail keeps the last MaxOutput bytes written to it.
type tail struct {
	mu   sync.Mutex
	data []byte // up to twice MaxOutput, so that small writes seldom move it
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fresh := lastBytes(p)
	if len(t.data)+len(fresh) > 2*MaxOutput {
		t.data = append(t.data[:0], lastBytes(t.data)...)
	}
	t.data = append(t.data, fresh...)
	return len(p), nil
}

func (t *tail) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := lastBytes(t.data)
	for cut := 1; cut < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); cut++ {
		data = data[1:] // the rest of a character whose start is gone
	}
	return strings.ToValidUTF8(string(data), "?")
}

func lastBytes(p []byte) []byte { return p[max(len(p)-MaxOutput, 0):] }
