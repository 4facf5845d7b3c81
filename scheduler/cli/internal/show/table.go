package show

import (
	"strings"
	"unicode"

	runewidth "golang.org/x/text/width"
)

// A Table aligns columns by the room that their text takes on a terminal.
type Table struct {
	printer *Printer
	rows    [][]Styled
	widths  []int
}

// Table starts a table, with a header if one is given.
func (p *Printer) Table(header ...string) *Table {
	t := &Table{printer: p}
	if len(header) > 0 {
		cells := make([]any, len(header))
		for i, title := range header {
			cells[i] = Bold.Text(title)
		}
		t.Row(cells...)
	}
	return t
}

// Row adds cells, each a Styled or a value that fmt can print.
func (t *Table) Row(cells ...any) {
	row := make([]Styled, len(cells))
	for i, cell := range cells {
		row[i] = styled(cell)
		row[i].text = Clean(row[i].text)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], width(row[i].text))
	}
	t.rows = append(t.rows, row)
}

// Print writes the table.
func (t *Table) Print() {
	var text strings.Builder
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(t.printer.Paint(cell))
			line.WriteString(strings.Repeat(" ", t.widths[i]-width(cell.text)+2))
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	t.printer.Raw(text.String())
}

// width is the number of a terminal's columns that text fills.
func width(text string) (columns int) {
	for _, r := range text {
		switch kind := runewidth.LookupRune(r).Kind(); {
		case r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == runewidth.EastAsianWide || kind == runewidth.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
