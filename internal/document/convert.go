package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/internal/order"
)

// From returns the tree of a Go value, as its yaml tags describe it. A
// json.RawMessage is read as JSON, a *Value is itself, and nil gives nil.
func From(value any) (v *Value, err error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case *Value:
		return value, nil
	case json.RawMessage:
		if len(value) == 0 {
			return nil, nil
		}
		return FromJSON(value)
	}
	defer func() {
		if cause := recover(); cause != nil { // how the library refuses a func or a channel
			v, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return nil, err
	}
	return fromNode(&node)
}

// FromJSON returns the tree of a JSON text.
func FromJSON(data []byte) (*Value, error) {
	if !json.Valid(data) {
		return nil, json.Unmarshal(data, new(json.RawMessage)) // which says why
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	node, err := readJSON(tokens, 0)
	if err != nil {
		return nil, err
	}
	return fromNode(node)
}

func fromNode(node *yaml.Node) (*Value, error) {
	var b builder
	v := b.build(node, 0)
	if len(b.problems) > 0 {
		return nil, b.problems
	}
	return &v, nil
}

// readJSON does not use the YAML parser, which refuses some JSON: escaped
// surrogate pairs, and characters that YAML calls unprintable.
func readJSON(tokens *json.Decoder, depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("values are nested more than %d deep; flatten them", MaxDepth)
	}
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case string:
		node.Tag, node.Value = "!!str", token
	case json.Number:
		node.Tag, node.Value = "!!float", token.String()
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for tokens.More() {
			item, err := readJSON(tokens, depth+1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, item)
		}
		_, err = tokens.Token()
	default:
		node.Tag, node.Value = "!!null", "null"
	}
	return node, err
}

// AppendJSON appends v as it was written, in a form that does not depend on
// layout, quoting or the order of keys.
func (v *Value) AppendJSON(out []byte) []byte {
	switch {
	case v == nil || v.Kind == Null:
		return append(out, "null"...)
	case v.Kind == List:
		return append(appendItems(append(out, '['), v.Items, false), ']')
	case v.Kind == Map:
		items, byKey := v.Items, func(a, b Value) int { return strings.Compare(a.Key, b.Key) }
		if !slices.IsSortedFunc(items, byKey) {
			items = slices.Clone(items)
			order.By(items, byKey)
		}
		return append(appendItems(append(out, '{'), items, true), '}')
	case v.Kind == Literal && json.Valid([]byte(v.Text)):
		return append(out, v.Text...)
	default:
		return appendString(out, v.Written())
	}
}

func appendItems(out []byte, items []Value, keyed bool) []byte {
	for i := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if keyed {
			out = append(appendString(out, items[i].Key), ':')
		}
		out = items[i].AppendJSON(out)
	}
	return out
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(out, quoted...)
}

// MarshalJSON writes v with its references unexpanded.
func (v *Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// MarshalYAML writes v with its references unexpanded.
func (v *Value) MarshalYAML() (any, error) { return v.node((*Value).Written), nil }

// Format prints v with its references unexpanded, whatever the verb.
func (v *Value) Format(out fmt.State, _ rune) { _, _ = out.Write(v.AppendJSON(nil)) }

// node gives v back to the YAML library, with text choosing each scalar's form.
func (v *Value) node(text func(*Value) string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text(v), Line: int(v.Line)}
	switch v.Kind {
	case Null:
		node.Tag, node.Value = "!!null", "null"
	case String, Unknown:
		node.Tag = "!!str"
	case List:
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
	case Map:
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
	}
	for i := range v.Items {
		item := &v.Items[i]
		if v.Kind == Map {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: item.Key, Line: int(item.Line)})
		}
		node.Content = append(node.Content, item.node(text))
	}
	return node
}

// AsProblems returns the mistakes that err stands for.
func AsProblems(err error) Problems {
	if problems, ok := errors.AsType[Problems](err); ok || err == nil {
		return problems
	}
	return Problems{{Message: err.Error()}}
}
