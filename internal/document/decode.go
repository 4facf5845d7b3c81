package document

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/internal/duration"
	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/internal/suggest"
)

// Decoder fills Go values from a tree, by their yaml tags. Unknown keys and
// wrong types are mistakes. Quotes do not stop text from being a number, since
// a reference inside braces needs them.
type Decoder struct {
	// OneOrMany lets a scalar stand for a list of one.
	OneOrMany bool
	// KeepAny gives a field of type any its *Value, undecoded.
	KeepAny bool
	// ParseTime, if set, reads fields of type time.Time.
	ParseTime func(text string) (time.Time, error)
}

// Decode fills what out points to, as far as it can. The paths of the mistakes
// start with path.
func (d Decoder) Decode(v *Value, out any, path ...string) Problems {
	if v == nil {
		return nil
	}
	state := decoding{Decoder: d, path: append(make([]string, 0, 4), path...)}
	state.value(v, reflect.ValueOf(out).Elem())
	return state.problems
}

type decoding struct {
	Decoder
	path     []string
	problems Problems
}

var (
	durationType = reflect.TypeFor[time.Duration]()
	timeType     = reflect.TypeFor[time.Time]()
	libraryLine  = lazy.Regexp(`^(yaml: )?line \d+: `)
)

func (d *decoding) failf(v *Value, format string, args ...any) {
	d.problems.Addf(v.Line, d.path, format, args...)
}

// mismatch does not show the value: a scalar in the wrong place may be a secret.
func (d *decoding) mismatch(v *Value, want string) {
	got := "a single value"
	switch v.Kind {
	case List:
		got = "a list"
	case Map:
		got = "a mapping"
	default:
		if strings.Contains(v.Written(), ":\u00a0") {
			got += ", for a no-break space (U+00A0) follows a colon"
		}
	}
	d.failf(v, "is %s; it must be %s", got, want)
}

func (d *decoding) at(step string, v *Value, out reflect.Value) {
	d.path = append(d.path, step)
	d.value(v, out)
	d.path = d.path[:len(d.path)-1]
}

func (d *decoding) value(v *Value, out reflect.Value) {
	kind := out.Kind()
	switch {
	case v.Kind == Null, v.Kind == Unknown && kind != reflect.String && kind != reflect.Slice:
	case kind == reflect.Pointer:
		d.value(v, allocate(out))
	case kind == reflect.Interface && d.KeepAny:
		kept := *v // a copy, so that its siblings can be freed
		out.Set(reflect.ValueOf(&kept))
	case out.Type() == timeType && d.ParseTime != nil:
		d.scalar(v, out)
	case kind == reflect.Slice && d.OneOrMany:
		d.list(v, out)
	case kind == reflect.Interface, kind == reflect.Array, layoutOf(out.Type()).custom:
		d.custom(v, out)
	case kind == reflect.Slice:
		d.list(v, out)
	case kind == reflect.Struct:
		d.fields(v, out)
	case kind == reflect.Map && v.Kind != Map:
		d.mismatch(v, "a mapping, as in {key: value}")
	case kind == reflect.Map:
		out.Set(reflect.MakeMapWithSize(out.Type(), len(v.Items)))
		for i := range v.Items {
			d.entry(&v.Items[i], out)
		}
	default:
		d.scalar(v, out)
	}
}

func (d *decoding) list(v *Value, out reflect.Value) {
	switch {
	case v.Kind == List:
		out.Set(reflect.MakeSlice(out.Type(), len(v.Items), len(v.Items)))
		for i := range v.Items {
			if v.Items[i].Kind == Null && d.OneOrMany {
				d.failf(&v.Items[i], "has an empty item; fill it in or remove it")
			}
			d.at(strconv.Itoa(i), &v.Items[i], out.Index(i))
		}
	case d.OneOrMany && v.Kind != Map:
		out.Set(reflect.MakeSlice(out.Type(), 1, 1))
		d.value(v, out.Index(0))
	case v.Kind != Unknown:
		d.mismatch(v, "a list, as in [a, b]")
	}
}

func (d *decoding) entry(item *Value, out reflect.Value) {
	key, value := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
	d.at(item.Key, &Value{Kind: String, Text: item.Key, Line: item.Line}, key)
	d.at(item.Key, item, value)
	if out.IsNil() {
		out.Set(reflect.MakeMap(out.Type()))
	}
	out.SetMapIndex(key, value)
}

func (d *decoding) fields(v *Value, out reflect.Value) {
	l := layoutOf(out.Type())
	if v.Kind != Map {
		d.mismatch(v, "a mapping; "+keyHint("", l.keys))
		return
	}
	for i := range v.Items {
		item := &v.Items[i]
		if index, ok := l.fields[item.Key]; ok {
			d.at(item.Key, item, fieldAt(out, index))
		} else if l.rest != nil {
			d.entry(item, fieldAt(out, l.rest))
		} else {
			d.unknownKey(item, l.keys)
		}
	}
}

func (d *decoding) unknownKey(item *Value, keys []string) {
	if before, _, glued := strings.Cut(item.Key, ":"); glued { // the rest is a value, perhaps a secret
		d.failf(item, "unknown key %s; put a space after the colon", Quote(before+":..."))
	} else if _, near := suggest.Closest(item.Key, keys); !near && item.Kind == Null && item.Text == "" {
		d.failf(item, "unknown key %s; if it is the rest of a value with a comma, that value needs quotes", Quote(item.Key))
	} else {
		d.failf(item, "unknown key %s; %s", Quote(item.Key), keyHint(item.Key, keys))
	}
}

func keyHint(key string, keys []string) string {
	if len(keys) == 0 {
		return "it takes no keys"
	}
	return suggest.Hint(key, keys)
}

func (d *decoding) scalar(v *Value, out reflect.Value) {
	if v.Kind == List || v.Kind == Map {
		d.mismatch(v, `a single value; text that has ": " in it, or starts with { or [, needs quotes`)
		return
	}
	if out.Type() == timeType {
		t, err := d.ParseTime(v.Text)
		if err != nil {
			d.failf(v, "%s", v.Redact(err.Error()))
		}
		out.Set(reflect.ValueOf(t))
	} else if err := setScalar(v.Text, out); err != nil {
		d.failf(v, "%s %v", Quote(v.Written()), err)
	}
}

// setScalar reads numbers as decimal, where YAML would take 010 for eight.
func setScalar(text string, out reflect.Value) error {
	switch {
	case out.Kind() == reflect.String:
		out.SetString(text)
	case out.Type() == durationType:
		d, err := duration.Parse(text)
		out.SetInt(int64(d))
		return err
	case out.CanInt():
		n, err := strconv.ParseInt(digits(text), base(text), out.Type().Bits())
		out.SetInt(n)
		return numberError(err, "a whole number")
	case out.CanUint():
		n, err := strconv.ParseUint(digits(text), base(text), out.Type().Bits())
		out.SetUint(n)
		return numberError(err, "a whole number, zero or more")
	default:
		plain := yaml.Node{Kind: yaml.ScalarNode, Value: text}
		if plain.ShortTag() != "!!null" && plain.Decode(out.Addr().Interface()) == nil {
			return nil
		}
		if out.Kind() == reflect.Bool {
			return errors.New("is not true or false")
		}
		return fmt.Errorf("is not a number (%s)", out.Type())
	}
	return nil
}

func digits(text string) string { return strings.ReplaceAll(text, "_", "") }

func base(text string) int {
	if strings.ContainsAny(text, "xob") {
		return 0
	}
	return 10
}

func numberError(err error, want string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return errors.New("is out of range; use a smaller number")
	default:
		return errors.New("is not " + want)
	}
}

// custom leaves a value to the YAML library, and so to the type's own methods.
func (d *decoding) custom(v *Value, out reflect.Value) {
	defer func() {
		if cause := recover(); cause != nil {
			d.failf(v, "reading it as %s panicked: %s", out.Type(), v.Redact(fmt.Sprint(cause)))
		}
	}()
	node := v.node(func(v *Value) string { return v.Text })
	if out.Type() == timeType {
		node.Tag = "" // JSON has to quote a date
	}
	err := node.Decode(out.Addr().Interface())
	typeErr, mistyped := errors.AsType[*yaml.TypeError](err)
	switch {
	case err == nil || v.Incomplete():
	case v.Expanded(): // the message may hold a part of the value, which Redact would miss
		d.failf(v, "is not a valid %s once expanded; check what %s stands for", out.Type(), Quote(v.firstReference()))
	case mistyped:
		for _, message := range typeErr.Errors {
			d.failf(v, "%s", libraryLine().ReplaceAllString(message, ""))
		}
	default:
		d.failf(v, "%v", err)
	}
}
