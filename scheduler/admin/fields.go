package admin

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// fields are pointers to the strings, ints and bools that travel as text, by name.
type fields map[string]any

// fieldsOf names a struct's fields by their JSON keys. The one that has none is "job".
func fieldsOf(pointer any) fields {
	named := fields{}
	for field, value := range reflect.ValueOf(pointer).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" {
			name = "job"
		}
		named[name] = value.Addr().Interface()
	}
	return named
}

func (f fields) value(name string) reflect.Value { return reflect.ValueOf(f[name]).Elem() }

func (f fields) get(name string) string { return fmt.Sprint(f.value(name)) }

// set leaves the field as it is if text is empty, as a form's blank box is.
func (f fields) set(name, text string) error {
	switch field := f.value(name); {
	case text == "":
	case field.Kind() == reflect.Int:
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return fmt.Errorf("%s is %q; use a whole number below two billion", name, text)
		}
		field.SetInt(n)
	case field.Kind() == reflect.Bool:
		is, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%s is %q; use true or false", name, text)
		}
		field.SetBool(is)
	default:
		field.SetString(text)
	}
	return nil
}
