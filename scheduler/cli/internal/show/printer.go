// Package show prints for people. Whatever text it is given stays text: a
// control character is written as its escape, so the only codes that reach a
// terminal are this package's colours.
package show

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// A Style is a colour or a weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Styled is text in a Style.
type Styled struct {
	style Style
	text  string
}

// Text returns text in this style.
func (s Style) Text(text string) Styled { return Styled{s, text} }

// styled takes a Styled as it is, and anything else as fmt prints it.
func styled(part any) Styled {
	if s, ok := part.(Styled); ok {
		return s
	}
	return Styled{text: fmt.Sprint(part)}
}

// A Printer writes to stdout or stderr.
type Printer struct {
	// Terminal says whether a person is watching, and Colour whether they want it.
	Terminal, Colour bool

	out io.Writer
	err error
}

// New returns a Printer that uses colour on a terminal, unless NO_COLOR is set.
func New(file *os.File) *Printer {
	terminal := term.IsTerminal(int(file.Fd()))
	return &Printer{out: file, Terminal: terminal, Colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Err returns the first error from writing.
func (p *Printer) Err() error { return p.err }

// Raw writes text unchanged.
func (p *Printer) Raw(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.out, text)
	}
}

// Paint returns the parts, each a string or a Styled, as one harmless line.
func (p *Printer) Paint(parts ...any) string {
	var line strings.Builder
	for _, part := range parts {
		if s := styled(part); p.Colour && s.style != Plain && s.text != "" {
			line.WriteString("\x1b[" + string(s.style) + "m" + Clean(s.text) + "\x1b[0m")
		} else {
			line.WriteString(Clean(s.text))
		}
	}
	return line.String()
}

// Line prints the parts, each a string or a Styled, on one line.
func (p *Printer) Line(parts ...any) { p.Raw(p.Paint(parts...) + "\n") }

// Linef prints one line.
func (p *Printer) Linef(format string, args ...any) { p.Line(fmt.Sprintf(format, args...)) }

// Block prints text of several lines, the first after lead and the rest below it.
func (p *Printer) Block(lead Styled, text string) {
	for line := range strings.Lines(strings.TrimRight(text, "\r\n")) {
		p.Line(lead, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		lead = Plain.Text(strings.Repeat(" ", width(lead.text)))
	}
}

// JSON prints data, indented.
func (p *Printer) JSON(data any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(data); err != nil {
		return err
	}
	p.Raw(CleanJSON(text.String()))
	return nil
}

// harmful reports whether a terminal might act on r, or reorder a line for it.
func harmful(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Clean writes each control character in text, line ends too, as Go escapes it.
func Clean(text string) string {
	return escape(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// CleanJSON escapes the control characters that JSON encoders leave in strings.
func CleanJSON(text string) string {
	return escape(text, func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escape(text string, as func(rune) string) string {
	if !strings.ContainsFunc(text, harmful) {
		return text
	}
	var clean strings.Builder
	for _, r := range text {
		if harmful(r) {
			clean.WriteString(as(r))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// List returns items, but never nil, which JSON would write as null.
func List[S ~[]T, T any](items S) S {
	if items == nil {
		return S{}
	}
	return items
}

// Progress shows how far some work has got: as a bar that replaces the last on a
// terminal, and otherwise as a line.
func (p *Printer) Progress(done, total int) {
	const size = 30
	count := fmt.Sprintf("%d of %d done", done, total)
	if !p.Terminal {
		p.Line(count)
		return
	}
	full := min(size, size*done/max(total, 1))
	p.Raw("\r" + p.Paint(Green.Text(strings.Repeat("█", full)), Dim.Text(strings.Repeat("░", size-full)), "  ", count))
}

// EndProgress clears the bar.
func (p *Printer) EndProgress() {
	if p.Terminal {
		p.Raw("\r\x1b[K")
	}
}
