package document

import (
	"reflect"
	"strings"
	"testing"
)

var awkwardLists = []string{
	"jobs:\n- a\n- b\n- c\n",
	"\uFEFFjobs: # all of them\r\n  - a: 1\r\n\r\n  # between\r\n  - b: [1,\r\n     2]\r\n  -\r\n    c: 3\r\nafter: 1\r\n",
	"x: &x {k: v}\njobs:\n- &first {<<: *x, n: 1}\n- *first\n- {<<: [*first, *x], n: 3}\nlast: *first\n",
	"jobs:\n- text: |+\n    - not an item\n\n- b\n",
	"jobs:\n- \"quoted\n- still quoted\"\n- b\n",
	"note: \"a\njobs:\n- b\n- c\"\n",
	"jobs:\n- a\n- b\njobs:\n- c\n",
	"a: 1\njobs:\n- a\n- b\na: 2\n",
	"<<: {a: 1}\njobs:\n- a\n- b\n",
	"jobs:\n- a\n- b\n<<: {a: 1, jobs: 2}\n",
	"---\njobs:\n- a\n- b\n---\n",
	"jobs:\n- a\n- b\n---\nmore: 1\n",
	"first: 1\n---\njobs:\n- a\n- b\n",
	"jobs:\n- a\n- {k: 1, k: 2}\n- b\n",
	"jobs:\n- a\n- b\n- {cut: sho",
	"jobs:\n- a\n- [b\n- c\n",
	"jobs:\n- a\n- b\n- @c\n",
}

// Reading a list in pieces must not be something that anyone can observe.
func FuzzPiecesReadAsTheWhole(f *testing.F) {
	for _, text := range awkwardLists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, wholeProblems := parse([]byte(text), "jobs", len(text)+1)
		pieced, piecedProblems := parse([]byte(text), "jobs", 1)
		if !reflect.DeepEqual(whole, pieced) || !reflect.DeepEqual(wholeProblems, piecedProblems) {
			t.Fatalf("whole: %v, %v\npieces: %v, %v", whole, wholeProblems, pieced, piecedProblems)
		}
	})
}

func TestAListIsCutBeforeEachItemAndStillParses(t *testing.T) {
	pieces := cut([]byte(awkwardLists[1]), "jobs", 1)
	if _, _, err := parsePieces(pieces, "jobs"); len(pieces) != 3 || err != nil {
		t.Fatalf("pieces = %q, %v", pieces, err)
	}
}

func TestKeysAndEmptyValuesCountBeforeTheyAreParsed(t *testing.T) {
	const half = MaxAtOnce/2 + 1
	for _, text := range []string{"{" + strings.Repeat("a,", half) + "}", strings.Repeat("a:\n", half), strings.Repeat("?\n", half)} {
		if _, problems := Parse([]byte(text), "jobs"); !strings.Contains(problems.Error(), "values to read at once") {
			t.Errorf("%.20q: %.200v", text, problems)
		}
	}
}

func TestOwnKeysWinOverMergedOnesAndEarlierMergesOverLater(t *testing.T) {
	v, problems := Parse([]byte("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\n"), "")
	if got := string(v.Get("c").AppendJSON(nil)); got != `{"x":3,"y":1,"z":2}` || problems != nil {
		t.Errorf("c = %s, %v", got, problems)
	}
}

func TestSyntaxErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb:\n\t- c\n":                         "line 3: not valid YAML (found character that cannot start any token); indent with spaces",
		"a: 1\nb:\n  c: 1\n  d: [1]\n   e: 2\n":     "line 5: not valid YAML (did not find expected key); check the indentation",
		"a: 1\nb: 2\nc: {d: ${E}}\nf: 1\n":          "line 3: not valid YAML (did not find expected ',' or '}'); close the bracket",
		"a: 1\nb: \"open\n":                         "line 2: not valid YAML (found unexpected end of stream); a quote is never closed",
		"a: 1\nb: 2\nc: *hunter2\nd: 1\n":           "line 3: not valid YAML (unknown anchor); define",
		"a: 1\nb: caf\xe9 au lait\n":                "line 2: not valid YAML (invalid trailing UTF-8 octet); save the file as UTF-8",
		"a: 1\nb: echo x: y\n":                      "line 2: not valid YAML (mapping values are not allowed in this context); check",
		"a: 1\nb: !important\n":                     "line 2: YAML reads a value that starts with ! as a tag",
		"a: 1\nb: 2\na: 3\n":                        `line 3: key "a" is already set on line 1`,
		"a: 1\nb: {{ x }}\n":                        "line 2: a key must be text",
		"a: 1\nb: {<<: 5}\n":                        "line 2: << merges mappings only",
		"a:\u00a01\nb: 2\n":                         "no-break spaces",
		"```yaml\na: 1\n```\n":                      "remove the ``` lines",
		"a: &a [*a]\n":                              "line 1: an alias refers to a value that contains it",
		"a: 1\n---\nb: 2\n":                         "line 3: a second YAML document",
		"a: " + strings.Repeat("- ", 70) + "b\n":    "line 1: not valid YAML",
		strings.Repeat("- ", MaxDepth+1) + "x":      "line 1: values are nested more than 64 deep",
		strings.Repeat("[", 20_000):                 "exceeded max depth",
		"[" + strings.Repeat("a,", MaxAtOnce) + "]": "more than 1500000 values to read at once",
	} {
		if _, problems := Parse([]byte(text), "jobs"); !strings.Contains(problems.Error(), want) {
			t.Errorf("%.50q:\n got %v\nwant %s", text, problems, want)
		}
	}
}
