package document

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	// pieceSize is how much of a long list is parsed at a time.
	pieceSize = 64 << 10
	// MaxAtOnce limits the keys and values that are parsed at one time, and with
	// them the library's memory, which is some 160 bytes for each.
	MaxAtOnce = 1_500_000
)

var errBadCut = errors.New("the text was cut where no list item starts")

// Parse reads one YAML document. The result is nil if the text is not YAML or
// passes a limit, and is Null if the text has no content.
//
// The library's own tree is many times larger than the result. So if the
// top-level key longList holds a list with a dash before each item, that list
// is parsed a piece at a time.
func Parse(data []byte, longList string) (*Value, Problems) {
	return parse(data, longList, pieceSize)
}

func parse(data []byte, longList string, size int) (*Value, Problems) {
	pieces := cut(data, longList, size)
	v, problems, err := parsePieces(pieces, longList)
	if errors.Is(err, errBadCut) {
		pieces = [][]byte{data}
		v, problems, err = parsePieces(pieces, longList)
	}
	if err != nil {
		return nil, Problems{syntaxProblem(err, data, (len(pieces)-1)*seamLines)}
	}
	return v, problems
}

// seamLines is how many lines go between pieces to make each a document.
const seamLines = 2

// parsePieces reads the pieces as one stream, in which anchors carry over.
func parsePieces(pieces [][]byte, longList string) (*Value, Problems, error) {
	var stream []io.Reader
	for i, piece := range pieces {
		if len(piece) > MaxAtOnce/2 && MostValues(piece) > MaxAtOnce {
			var problems Problems
			problems.Addf(0, nil, "there are more than %d values to read at once; write %s as a list with a dash before each item, and keep the rest small", MaxAtOnce, longList)
			return nil, problems, nil
		}
		if i > 0 {
			stream = append(stream, bytes.NewReader([]byte("---\n"+longList+":\n")))
		}
		stream = append(stream, bytes.NewReader(piece))
	}
	decoder := yaml.NewDecoder(io.MultiReader(stream...))
	var b builder
	var root Value
	for i := range pieces {
		b.lineShift = i * seamLines
		last := i == len(pieces)-1
		part, err := b.next(decoder)
		switch {
		case b.refused:
			return nil, b.problems, nil
		case err != nil && !errors.Is(err, io.EOF) && last:
			return nil, nil, err
		case i == 0:
			root = part
		case !join(&root, part):
			return nil, nil, errBadCut
		}
		if !last && (err != nil || !endsWithList(&root, longList)) {
			return nil, nil, errBadCut
		}
		if list := root.Get(longList); list != nil {
			if b.count(list.Line, len(list.Items)); b.refused {
				return nil, b.problems, nil
			}
		}
	}
	err := b.expectEnd(decoder)
	return &root, b.problems, err
}

func (b *builder) next(decoder *yaml.Decoder) (Value, error) {
	var doc yaml.Node
	if err := decoder.Decode(&doc); err != nil {
		return Value{}, err
	}
	return b.build(doc.Content[0], 0), nil
}

// expectEnd allows only empty documents, such as a last line of --- makes.
func (b *builder) expectEnd(decoder *yaml.Decoder) error {
	for !b.refused {
		extra, err := b.next(decoder)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if extra.Kind != Null {
			b.problems.Addf(extra.Line, nil, "a second YAML document starts here; remove the --- above it")
			break
		}
	}
	return nil
}

func endsWithList(root *Value, key string) bool {
	n := len(root.Items)
	return root.Kind == Map && n > 0 && root.Items[n-1].Key == key && root.Items[n-1].Kind == List
}

// join adds a piece to the list that ends root, and then the keys after that list.
func join(root *Value, piece Value) bool {
	if piece.Kind != Map || len(piece.Items) == 0 || piece.Items[0].Kind != List {
		return false
	}
	list, rest := &root.Items[len(root.Items)-1], piece.Items[1:]
	list.Items = append(list.Items, piece.Items[0].Items...)
	if len(rest) == 0 {
		return true
	}
	keys := map[string]bool{}
	for _, item := range root.Items {
		keys[item.Key] = true
	}
	root.Items = append(root.Items, rest...)
	return !slices.ContainsFunc(rest, func(item Value) bool { return keys[item.Key] })
}

// cut splits data before items of the list under key. It goes by the look of
// lines; a cut inside quotes or brackets fails to parse, and is then undone.
func cut(data []byte, key string, size int) [][]byte {
	var pieces [][]byte
	start := 0
	first, end := findItems(data, key, func(offset int) {
		if offset-start >= size {
			pieces, start = append(pieces, data[start:offset]), offset
		}
	})
	if first < end && bytes.Contains(data[end-1:], []byte("\n"+key+":")) {
		return [][]byte{data} // so that the repeated key is reported with its true lines
	}
	return append(pieces, data[start:])
}

// WithoutItems returns data less the items of the list under a top-level key,
// and with its other lines where they were. It goes by the look of lines, so
// mistakes in the result need not be the text's own. The items stay if what
// follows may use their anchors.
func WithoutItems(data []byte, key string) []byte {
	first, end := findItems(data, key, func(int) {})
	if end == len(data) {
		return data[:first]
	}
	if bytes.Contains(data[end:], []byte("*")) && bytes.Contains(data[first:end], []byte("&")) {
		return data
	}
	return slices.Concat(data[:first], bytes.Repeat([]byte("\n"), bytes.Count(data[first:end], []byte("\n"))), data[end:])
}

// findItems returns the offsets between which the list under key has its items,
// and calls next with that of each item after the first.
func findItems(data []byte, key string, next func(offset int)) (first, end int) {
	first = len(data)
	offset, inList, itemIndent := 0, false, -1
	for line := range bytes.Lines(data) {
		lineStart := offset
		offset += len(line)
		text := bytes.TrimLeft(line, " ")
		switch indent := len(line) - len(text); {
		case blank(text):
		case !inList:
			rest, found := bytes.CutPrefix(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte(key+":"))
			inList = found && blank(rest)
		case itemIndent < 0 && isItem(text):
			first, itemIndent = lineStart, indent
		case itemIndent < 0:
			return lineStart, lineStart
		case indent == itemIndent && isItem(text):
			next(lineStart)
		case indent <= itemIndent:
			return first, lineStart
		}
	}
	return first, len(data)
}

func blank(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || text[0] == '#'
}

func isItem(text []byte) bool {
	return len(text) > 1 && text[0] == '-' && (text[1] == ' ' || text[1] == '\r' || text[1] == '\n')
}

// MostValues bounds the keys and values in data by the punctuation that each needs.
func MostValues(data []byte) (values int) {
	keyed := false // since the last comma
	for i, mark := range data {
		switch mark {
		case ':', '?':
			values, keyed = values+2, true
		case ',':
			if !keyed {
				values += 2 // in {a, b} each key has an empty value
			}
			keyed = false
		case '[', '{':
			values++
		case '-':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' { // not one inside a word
				values++
			}
		}
	}
	return values
}
