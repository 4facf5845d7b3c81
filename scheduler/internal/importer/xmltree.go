package importer

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/solocron/solocron/internal/lazy"
)

const (
	maxDepth    = 32
	maxElements = 20 * maxJobs
)

// An element remembers whether it was read, so that the rest can be reported.
type element struct {
	name     string
	line     int
	chars    []byte
	children []*element
	read     bool
}

var commentedOut = lazy.Regexp(`<(job|trigger|cron|simple)>`)

// singleByteReader decodes the ISO 8859 and Windows code pages. The tables of
// the multi-byte ones would add a megabyte to every replica.
func singleByteReader(label string, input io.Reader) (io.Reader, error) {
	plain := strings.NewReplacer(" ", "", "-", "", "_", "", "CP", "WINDOWS", "LATIN1", "ISO88591")
	for _, encoding := range charmap.All {
		if plain.Replace(strings.ToUpper(fmt.Sprint(encoding))) == plain.Replace(strings.ToUpper(label)) {
			return encoding.NewDecoder().Reader(input), nil
		}
	}
	return nil, errors.New("convert the file to UTF-8 first, as with iconv -t UTF-8 -f ENCODING")
}

func (o *output) parseXML(data []byte) (*element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if utf8.Valid(data) {
			return input, nil
		}
		return singleByteReader(label, input)
	}
	document := &element{}
	open := []*element{document}
	for count := 0; ; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return document, nil
		} else if err != nil {
			return nil, errors.New(printable(shorten(err.Error(), 300)) + "; the file must be well-formed XML, in UTF-8 or a single-byte encoding that it declares")
		}
		switch parent := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			if count++; count > maxElements {
				return nil, errTooMany
			}
			if len(open) > maxDepth {
				return nil, fmt.Errorf("line %d: elements are nested more than %d deep, which no Quartz file is", line, maxDepth)
			}
			child := &element{name: token.Name.Local, line: line}
			parent.children, open = append(parent.children, child), append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.chars = append(parent.chars, token...)
		case xml.Comment:
			if commentedOut().Match(token) {
				o.notef(line, "a job or trigger that is commented out is not imported")
			}
		}
	}
}

// all returns the children with one of the names.
func (e *element) all(names ...string) []*element {
	var found []*element
	for _, child := range e.children {
		if slices.Contains(names, child.name) {
			child.read = true
			found = append(found, child)
		}
	}
	return found
}

// first returns the first child with one of the names, or an empty element.
func (e *element) first(names ...string) *element {
	for _, child := range e.children {
		if slices.Contains(names, child.name) {
			child.read = true
			return child
		}
	}
	return &element{line: e.line}
}

func (e *element) text(names ...string) string {
	return strings.TrimSpace(string(e.first(names...).chars))
}

func (o *output) noteUnread(e *element) {
	for _, child := range e.children {
		if child.read {
			o.noteUnread(child)
		} else {
			o.notef(child.line, "<%s> is not imported", shorten(child.name, 60))
		}
	}
}
