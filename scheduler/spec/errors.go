package spec

import (
	"fmt"
	"strings"

	"github.com/solocron/solocron/internal/document"
)

// Error is one mistake in a job, a calendar or a pool.
type Error struct {
	// Job is the name of the job at fault, if it is a job and has one.
	Job string
	// Path is the keys that lead to the value at fault: within the job, as in
	// {"retry", "backoff"}, or else within the table, as in {"pools", "db"}.
	Path []string
	// Message gives the value and the fix.
	Message string
}

func (e Error) Error() string {
	text := document.Problem{Path: e.Path, Message: e.Message}.Text()
	if e.Job == "" {
		return text
	}
	return fmt.Sprintf("job %s: %s", document.Quote(e.Job), text)
}

// Errors is every mistake that was found, one to a line.
type Errors []Error

func (es Errors) Error() string {
	lines := make([]string, len(es))
	for i, e := range es {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

func (es Errors) orNil() error {
	if len(es) == 0 {
		return nil
	}
	return es
}

// addf records a mistake at a key; "retry.backoff" is a key within a key.
func (es *Errors) addf(key, format string, args ...any) {
	es.addAt(strings.Split(key, "."), format, args...)
}

func (es *Errors) addAt(path []string, format string, args ...any) {
	*es = append(*es, Error{Path: path, Message: fmt.Sprintf(format, args...)})
}
