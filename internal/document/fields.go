package document

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// layout is what decoding needs to know about a Go type.
type layout struct {
	custom bool             // it decodes itself
	keys   []string         // a struct's keys, in order
	fields map[string][]int // their field indexes
	rest   []int            // the inline map that takes other keys
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	pointer := reflect.PointerTo(t)
	_, unmarshals := pointer.MethodByName("UnmarshalYAML") // the library knows two signatures
	l := &layout{custom: unmarshals || t == reflect.TypeFor[yaml.Node]() || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())}
	if t.Kind() == reflect.Struct {
		l.fields = map[string][]int{}
		l.addFields(t, nil)
	}
	layouts.Store(t, l)
	return l
}

// addFields names a struct's fields as the YAML library does.
func (l *layout) addFields(t reflect.Type, parent []int) {
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		inline := slices.Contains(strings.Split(options, ","), "inline")
		index := slices.Concat(parent, field.Index)
		inner := field.Type
		if inner.Kind() == reflect.Pointer && field.IsExported() {
			inner = inner.Elem()
		}
		switch {
		case inline && inner.Kind() == reflect.Struct && (field.IsExported() || field.Anonymous):
			l.addFields(inner, index)
		case key == "-" || !field.IsExported():
		case inline && field.Type.Kind() == reflect.Map:
			l.rest = index
		default:
			if key == "" {
				key = strings.ToLower(field.Name)
			}
			l.keys = append(l.keys, key)
			l.fields[key] = index
		}
	}
}

// fieldAt is FieldByIndex that makes the inlined structs on its way.
func fieldAt(out reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if out.Kind() == reflect.Pointer {
			out = allocate(out)
		}
		out = out.Field(i)
	}
	return out
}

func allocate(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		pointer.Set(reflect.New(pointer.Type().Elem()))
	}
	return pointer.Elem()
}

// HasKey reports whether the struct T has a field for key.
func HasKey[T any](key string) bool { return layoutOf(reflect.TypeFor[T]()).fields[key] != nil }
