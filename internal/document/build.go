package document

import (
	"encoding/base64"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Limits on a document, with its aliases written out.
const (
	MaxDepth  = 64
	MaxItems  = 250_000 // of one list or mapping
	MaxValues = 5_000_000
	MaxText   = 128 << 20
)

// Size measures a tree.
type Size struct{ Values, Bytes int }

// TooLarge reports whether s is past MaxValues or MaxText.
func (s Size) TooLarge() bool { return s.Values > MaxValues || s.Bytes > MaxText }

// builder turns the YAML library's nodes into Values, resolving aliases and
// merge keys.
type builder struct {
	anchors   map[*yaml.Node]anchor
	size      Size
	deepest   int
	lineShift int
	problems  Problems
	refused   bool // a limit was passed
}

// anchor remembers what an alias costs, so that a bomb is measured, not built.
type anchor struct {
	value  Value
	size   Size
	height int
}

func (b *builder) line(n *yaml.Node) int32 { return int32(max(n.Line-b.lineShift, 0)) }

func (b *builder) refuse(line int32, format string, args ...any) {
	if !b.refused {
		b.refused = true
		b.problems = Problems{{Line: int(line), Message: fmt.Sprintf(format, args...)}}
	}
}

func (b *builder) charge(n *yaml.Node, size Size, depth int) {
	b.size.Values += size.Values
	b.size.Bytes += size.Bytes
	b.deepest = max(b.deepest, depth)
	if depth > MaxDepth {
		b.refuse(b.line(n), "values are nested more than %d deep; flatten them", MaxDepth)
	}
	if b.size.TooLarge() {
		b.refuse(b.line(n), "with its aliases written out, this is more than %d values or %d MiB; use fewer or smaller aliases", MaxValues, MaxText>>20)
	}
}

func (b *builder) count(line int32, items int) {
	if items > MaxItems {
		b.refuse(line, "there are too many items here; the limit is %d, so split them up", MaxItems)
	}
}

func (b *builder) build(n *yaml.Node, depth int) Value {
	if n.Anchor == "" {
		return b.value(n, depth)
	}
	before, deepest := b.size, b.deepest
	b.deepest = depth
	v := b.value(n, depth)
	if b.anchors == nil {
		b.anchors = map[*yaml.Node]anchor{}
	}
	b.anchors[n] = anchor{v, Size{b.size.Values - before.Values, b.size.Bytes - before.Bytes}, b.deepest - depth}
	b.deepest = max(b.deepest, deepest)
	return v
}

func (b *builder) value(n *yaml.Node, depth int) Value {
	b.charge(n, Size{1, len(n.Value)}, depth)
	v := Value{Line: b.line(n)}
	if n.Kind == yaml.MappingNode {
		b.count(v.Line, len(n.Content)/2)
	} else {
		b.count(v.Line, len(n.Content))
	}
	if b.refused {
		return v
	}
	switch n.Kind {
	case yaml.AliasNode:
		target, built := b.anchors[n.Alias]
		if !built {
			b.refuse(b.line(n), "an alias refers to a value that contains it; point it at another anchor")
		}
		b.charge(n, target.size, depth+target.height)
		v.Kind, v.Text, v.Items = target.value.Kind, target.value.Text, target.value.Items
	case yaml.SequenceNode:
		v.Kind, v.Items = List, make([]Value, len(n.Content))
		for i, item := range n.Content {
			v.Items[i] = b.build(item, depth+1)
		}
	case yaml.MappingNode:
		v.Kind, v.Items = Map, b.entries(n, depth)
	default:
		v.Kind, v.Text = b.scalar(n)
	}
	return v
}

func (b *builder) scalar(n *yaml.Node) (Kind, string) {
	switch n.ShortTag() {
	case "!!null":
		return Null, n.Value
	case "!!str", "!!merge":
		return String, n.Value
	case "!!int", "!!float", "!!bool", "!!timestamp":
		return Literal, n.Value
	case "!!binary":
		if data, err := base64.StdEncoding.DecodeString(n.Value); err == nil {
			return String, string(data)
		}
	}
	b.problems.Addf(b.line(n), nil, "YAML reads a value that starts with ! as a tag; put it in quotes")
	return Unknown, ""
}

// entries builds a mapping's items. Its own keys win over merged ones, and an
// earlier merged mapping wins over a later one.
func (b *builder) entries(n *yaml.Node, depth int) []Value {
	items := make([]Value, 0, len(n.Content)/2)
	lines := map[string]int32{}
	var merged []Value
	for i := 0; i+1 < len(n.Content) && !b.refused; i += 2 {
		key, item := b.build(n.Content[i], depth+1), b.build(n.Content[i+1], depth+1)
		b.size.Values-- // a key is part of its item
		item.Key, item.Line = key.Text, key.Line
		first, repeated := lines[item.Key]
		switch {
		case key.Kind == List || key.Kind == Map:
			b.problems.Addf(key.Line, nil, "a key must be text; if this is a value that starts with { or [, put it in quotes")
		case n.Content[i].Tag == "!!merge" && item.Kind == List:
			merged = append(merged, item.Items...)
		case n.Content[i].Tag == "!!merge":
			merged = append(merged, item)
		case repeated:
			b.problems.Addf(key.Line, nil, "key %s is already set%s; remove one, or start a new list item with a dash", Quote(item.Key), onLine(first))
		default:
			lines[item.Key] = item.Line
			items = append(items, item)
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			b.problems.Addf(source.Line, nil, "<< merges mappings only; give it an alias of one, as in <<: *common")
			continue
		}
		for _, item := range source.Items {
			if _, set := lines[item.Key]; !set {
				lines[item.Key] = item.Line
				items = append(items, item)
			}
		}
	}
	return items
}

func onLine(line int32) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" on line %d", line)
}
