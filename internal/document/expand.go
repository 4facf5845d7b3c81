package document

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/solocron/solocron/internal/order"
)

// minSecret is the shortest text that Redact hides. Hiding "1" would garble
// every message, and give it away too.
const minSecret = 4

// origin is where an expanded Text came from.
type origin struct {
	text  string
	parts []Substitution
}

// Substitution is one reference and the text that took its place.
type Substitution struct{ Reference, Text string }

// ErrUnknown from an Expander's Lookup makes a value Unknown without that
// being a mistake.
var ErrUnknown = errors.New("the value is not known here")

// Expander replaces ${...} references in values; $${ stands for ${ itself.
type Expander struct {
	// Lookup returns the text for what stands between the braces.
	Lookup func(reference string, line int32) (string, error)
	// Problems collects the references that failed.
	Problems Problems

	path  []string
	bytes int
}

// Expand returns v with its references replaced, less those in the value keep.
// The paths of mistakes start with path.
func (e *Expander) Expand(v, keep *Value, path ...string) *Value {
	e.path = append(e.path[:0], path...)
	return e.value(v, keep)
}

// value returns v itself if nothing in it changes.
func (e *Expander) value(v, keep *Value) *Value {
	if v == keep {
		return v
	}
	if v.Kind == String && v.origin == nil && strings.Contains(v.Text, "${") {
		return e.scalar(*v)
	}
	result := v
	for i := range v.Items {
		item := &v.Items[i]
		step := item.Key
		if v.Kind == List {
			step = strconv.Itoa(i)
		}
		e.path = append(e.path, step)
		expanded := e.value(item, keep)
		e.path = e.path[:len(e.path)-1]
		if expanded == item {
			continue
		}
		if result == v {
			result = new(*v)
			result.Items = slices.Clone(v.Items)
		}
		result.Items[i] = *expanded
	}
	return result
}

func (e *Expander) scalar(v Value) *Value {
	v.origin = &origin{text: v.Text}
	var text strings.Builder
	for rest := v.Text; rest != ""; {
		before, after, found := strings.Cut(rest, "${")
		rest = after
		if found && strings.HasSuffix(before, "$") {
			text.WriteString(before + "{")
			continue
		}
		text.WriteString(before)
		if !found {
			break
		}
		reference, after, closed := strings.Cut(rest, "}")
		rest = after
		value, err := e.lookup(reference, closed, v.Line)
		if err != nil {
			v.Kind = Unknown
			if !errors.Is(err, ErrUnknown) {
				e.Problems.Addf(v.Line, e.path, "%v", err)
			}
		}
		text.WriteString(value)
		v.origin.parts = append(v.origin.parts, Substitution{"${" + reference + "}", value})
	}
	if v.Kind != Unknown {
		v.Text = text.String()
	}
	return &v
}

func (e *Expander) lookup(reference string, closed bool, line int32) (string, error) {
	switch {
	case !closed:
		return "", errors.New("${ is never closed; add the }, or write $${ for the characters themselves")
	case strings.Contains(reference, "${"):
		return "", errors.New("a reference cannot hold another; use one variable")
	}
	value, err := e.Lookup(reference, line)
	if e.bytes += len(value); e.bytes > MaxText {
		return "", errors.New("references expand to more than " + strconv.Itoa(MaxText>>20) + " MiB; pass large data by its path")
	}
	return value, err
}

// Substitutions returns what was expanded in and below v, longest text first.
func (v *Value) Substitutions() []Substitution {
	if v == nil {
		return nil
	}
	var all []Substitution
	for part := range v.All() {
		if part.origin != nil {
			all = append(all, part.origin.parts...)
		}
	}
	order.StableBy(all, func(a, b Substitution) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	return all
}

// Expanded reports whether v has text that came from a reference.
func (v *Value) Expanded() bool { return len(v.Substitutions()) > 0 }

func (v *Value) firstReference() string { return v.Substitutions()[0].Reference }

// Redact puts v's references back wherever message shows what they stand for:
// plainly or in Go's quotes, and whole or cut short with "...".
func (v *Value) Redact(message string) string {
	var forms []Substitution
	for _, s := range v.Substitutions() {
		if len(s.Text) >= minSecret && !strings.HasSuffix(s.Reference, ":-"+s.Text+"}") { // a default is no secret
			start := strconv.Quote(s.Text[:min(len(s.Text), len(message))])
			forms = append(forms, s, Substitution{s.Reference, start[1 : len(start)-1]})
		}
	}
	if forms == nil {
		return message
	}
	var safe strings.Builder
	for message != "" {
		text, n := message[:1], 1
		for _, form := range forms {
			if shown := shownOf(form.Text, message); shown >= minSecret {
				text, n = form.Reference, shown
				break
			}
		}
		safe.WriteString(text)
		message = message[n:]
	}
	return safe.String()
}

// shownOf returns how much of the start of message is secret, whole or cut short.
func shownOf(secret, message string) int {
	n := 0
	for n < len(secret) && n < len(message) && secret[n] == message[n] {
		n++
	}
	if n == len(secret) || strings.HasPrefix(message[n:], "...") {
		return n
	}
	return 0
}
