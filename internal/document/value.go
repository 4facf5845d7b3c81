// Package document holds YAML and JSON as a small immutable tree that knows
// its lines, and decodes that tree strictly into Go values.
//
// Every mistake is reported, not only the first. Text that came from a ${...}
// reference reaches the decoded Go value and nothing else: messages, printing
// and marshaling all show the reference as it was written.
package document

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Kind is the shape of a Value.
type Kind uint8

// The kinds of Value.
const (
	Null    Kind = iota
	String       // text that can only be text
	Literal      // unquoted text that YAML reads as a number, a boolean or a date
	Unknown      // text with a reference that could not be expanded
	List
	Map
)

// Value is a node of the tree. Aliases share their Items, so a Value is never
// changed in place.
type Value struct {
	Key   string // its key, if it is an item of a Map
	Text  string
	Items []Value
	Line  int32 // 0 if it did not come from a file
	Kind  Kind

	origin *origin // set if Text was expanded
}

// Get returns the value at a path of keys and list indexes, or nil. A nil
// Value has nothing in it.
func (v *Value) Get(path ...string) *Value {
	for _, step := range path {
		if v == nil {
			break
		}
		v = v.child(step)
	}
	return v
}

// Nearest returns the value at path, or as far along it as there are values.
func (v *Value) Nearest(path ...string) *Value {
	for _, step := range path {
		next := v.child(step)
		if next == nil {
			break
		}
		v = next
	}
	return v
}

func (v *Value) child(step string) *Value {
	if v.Kind == List {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(v.Items) {
			return &v.Items[i]
		}
		return nil
	}
	for i := range v.Items {
		if v.Items[i].Key == step {
			return &v.Items[i]
		}
	}
	return nil
}

// Without returns a Map less the items that drop selects.
func (v *Value) Without(drop func(item Value) bool) *Value {
	if v.Kind != Map || !slices.ContainsFunc(v.Items, drop) {
		return v
	}
	rest := *v
	rest.Items = slices.DeleteFunc(slices.Clone(v.Items), drop)
	return &rest
}

// All yields v and every value below it.
func (v *Value) All() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { v.walk(yield) }
}

func (v *Value) walk(yield func(*Value) bool) bool {
	if !yield(v) {
		return false
	}
	for i := range v.Items {
		if !v.Items[i].walk(yield) {
			return false
		}
	}
	return true
}

// Incomplete reports whether v has an Unknown in it, so that it cannot be judged.
func (v *Value) Incomplete() bool {
	return !v.walk(func(part *Value) bool { return part.Kind != Unknown })
}

// Empty reports whether v is absent, null or a Map with no keys.
func (v *Value) Empty() bool {
	return v == nil || v.Kind == Null || v.Kind == Map && len(v.Items) == 0
}

// Size is how much v holds once aliases and references are written out.
func (v *Value) Size() Size {
	var size Size
	for part := range v.All() {
		size.Values++
		size.Bytes += len(part.Key) + len(part.Text)
	}
	return size
}

// Written returns a scalar's text as it stands in the file.
func (v *Value) Written() string {
	if v.origin != nil {
		return v.origin.text
	}
	return v.Text
}

// Quote makes text safe and short enough to show in a message.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strconv.Quote(text)
}
