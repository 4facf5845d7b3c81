package jobs

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/solocron/solocron/internal/document"
)

// kept is more than is shown, so that a secret across the cut is still found.
const kept = 2 * MaxOutput

// tail keeps the end of what is written to it.
type tail struct {
	mu      sync.Mutex
	data    []byte          // up to twice kept, so that small writes seldom move it
	secrets *document.Value // args whose expanded values are not to be shown
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fresh := last(p, kept)
	if len(t.data)+len(fresh) > 2*kept {
		t.data = append(t.data[:0], last(t.data, kept)...)
	}
	t.data = append(t.data, fresh...)
	return len(p), nil
}

func (t *tail) hide(secrets *document.Value) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.secrets = secrets
}

func (t *tail) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := last(t.secrets.Redact(string(t.data)), MaxOutput)
	for cut := 1; cut < utf8.UTFMax && text != "" && !utf8.RuneStart(text[0]); cut++ {
		text = text[1:] // the rest of a character whose start is gone
	}
	return strings.Clone(strings.ToValidUTF8(text, "?"))
}

func last[T string | []byte](data T, n int) T { return data[max(len(data)-n, 0):] }
