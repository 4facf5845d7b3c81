package document_test

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/internal/document"
)

type Common struct{ Region string }

type sample struct {
	*Common `yaml:",inline"`
	Text    string
	Count   int8 `yaml:"count,omitempty"`
	Size    uint
	Ratio   float64
	On      bool
	Wait    time.Duration
	At      time.Time
	Address netip.Addr
	Pair    [2]int
	Names   []string
	Ports   map[int]*string
	Extra   any
	Hidden  string `yaml:"-"`
}

func parse(t *testing.T, text string) *document.Value {
	t.Helper()
	v, problems := document.Parse([]byte(text), "")
	if problems != nil {
		t.Fatal(problems)
	}
	return v
}

func TestDecodingAgreesWithTheYAMLLibraryAlsoAfterJSON(t *testing.T) {
	const text = `{region: eu, text: 007, count: -0x10, size: 1_000, ratio: .5, on: yes, wait: 90s, at: 2027-03-01,
address: 10.0.0.1, pair: [1, 2], names: [a, 1.10, "~"], ports: {80: web, 81: ~}, extra: {k: [1, "2", true, null]}}`
	var want sample
	if err := yaml.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	fromJSON, err := document.FromJSON(parse(t, text).AppendJSON(nil))
	if err != nil {
		t.Fatal(err)
	}
	fromGo, err := document.From(want)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range []*document.Value{parse(t, text), fromJSON, fromGo} {
		var got sample
		if problems := (document.Decoder{}).Decode(v, &got); problems != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v\n got %+v, %v\nwant %+v", v, got, problems, want)
		}
	}
}

func TestEveryMistakeIsReportedWithItsLineAndPath(t *testing.T) {
	problems := document.Decoder{}.Decode(parse(t, `txet: a
text: [a]
count: 300
size: -1
ratio: half
on: maybe
wait: 30
address: nowhere
names: a
ports: {http: x}
hidden: x
region:eu: 1
`), new(sample), "args")
	want := `line 1: args: unknown key "txet"; did you mean "text"?
line 2: args.text: is a list; it must be a single value; text that has ": " in it, or starts with { or [, needs quotes
line 3: args.count: "300" is out of range; use a smaller number
line 4: args.size: "-1" is not a whole number, zero or more
line 5: args.ratio: "half" is not a number (float64)
line 6: args.on: "maybe" is not true or false
line 7: args.wait: "30" has no unit; add ms, s, m, h, d or w, as in 30s
line 8: args.address: ParseAddr("nowhere"): unable to parse IP
line 9: args.names: is a single value; it must be a list, as in [a, b]
line 10: args.ports.http: "http" is not a whole number
line 11: args: unknown key "hidden"; use region, text, count, size, ratio, on, wait, at, address, pair, names, ports or extra
line 12: args: unknown key "region:..."; put a space after the colon`
	if problems.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", problems, want)
	}
}

func TestANoBreakSpaceThatHidesAKeyIsNamed(t *testing.T) {
	problems := document.Decoder{}.Decode(parse(t, "ports:\n  http:\u00a080\n"), new(sample))
	if !strings.Contains(problems.Error(), "ports: is a single value, for a no-break space (U+00A0) follows a colon") {
		t.Error(problems)
	}
}

func TestNumbersAreNeitherOctalNorRounded(t *testing.T) {
	var got sample
	if problems := (document.Decoder{}).Decode(parse(t, "count: 010"), &got); problems != nil || got.Count != 10 {
		t.Errorf("010 = %d, %v", got.Count, problems)
	}
	if problems := (document.Decoder{}).Decode(parse(t, "count: 1.5"), &got); problems == nil {
		t.Errorf("1.5 was read as %d", got.Count)
	}
}

func TestAnInlineMapTakesTheOtherKeys(t *testing.T) {
	var got struct {
		Name string
		Rest map[string]int `yaml:",inline"`
	}
	if problems := (document.Decoder{}).Decode(parse(t, "{name: a, b: 1}"), &got); problems != nil || got.Name != "a" || got.Rest["b"] != 1 {
		t.Errorf("got %+v, %v", got, problems)
	}
}

func TestJSONThatYAMLWouldRefuseIsRead(t *testing.T) {
	v, err := document.FromJSON([]byte("{\"<<\":\t\"\\ud83d\\ude00\\/\x7f\"}"))
	if err != nil || v.Get("<<").Text != "😀/\x7f" {
		t.Errorf("got %v, %v", v, err)
	}
	for _, text := range []string{`{"a":1,"a":2}`, `{"a":1} x`, ``, strings.Repeat("[", 100) + strings.Repeat("]", 100)} {
		if _, err := document.FromJSON([]byte(text)); err == nil {
			t.Errorf("%.20s was accepted", text)
		}
	}
}

func expander() *document.Expander {
	return &document.Expander{Lookup: func(name string, _ int32) (string, error) {
		if name == "UNSET" {
			return "", errors.New("not set")
		}
		return map[string]string{"SECRET": `hunter"2-and-more`, "NESTED": "${SECRET}", "N": "7"}[name], nil
	}}
}

func TestReferencesExpandOnceAndLeaveAnchorsAlone(t *testing.T) {
	v := parse(t, "a: &a {text: '$${N} ${NESTED} $N', count: '${N}'}\nb: *a")
	var got sample
	if problems := (document.Decoder{}).Decode(expander().Expand(v.Get("a"), nil), &got); problems != nil || got.Text != "${N} ${SECRET} $N" || got.Count != 7 {
		t.Errorf("got %+v, %v", got, problems)
	}
	if text := v.Get("b", "count").Text; text != "${N}" {
		t.Errorf("the alias became %q", text)
	}
}

func TestExpandedTextIsNeverShown(t *testing.T) {
	v := expander().Expand(parse(t, "{count: '${SECRET}', address: '${SECRET}', pair: ['${SECRET}', 1], wait: 'x${SECRET}'}"), nil)
	problems := document.Decoder{}.Decode(v, new(sample))
	asYAML, err := yaml.Marshal(v)
	if len(problems) != 4 || err != nil {
		t.Fatal(problems, err)
	}
	quoted := v.Redact(fmt.Sprintf("%q", v.Get("count").Text))
	for _, shown := range []string{problems.Error(), string(asYAML), string(v.AppendJSON(nil)), fmt.Sprintf("%v %+v %#v", v, v, v), quoted} {
		if strings.Contains(shown, "hunter") || !strings.Contains(shown, "${SECRET}") {
			t.Errorf("shown: %s", shown)
		}
	}
}

func TestABadReferenceIsOneMistake(t *testing.T) {
	e := expander()
	v := e.Expand(parse(t, "count: ${UNSET}\nsize: ${N\nwait: ${A:-${B}}\n"), nil)
	if problems := (document.Decoder{}).Decode(v, new(sample)); len(e.Problems) != 3 || problems != nil {
		t.Errorf("expanding: %v\ndecoding: %v", e.Problems, problems)
	}
}
