package main

import (
	"bytes"
	"fmt"
	"html"
	"time"
)

// The chart has no background. Each colour has a contrast of over 4 with both white and near black.
const (
	inkColour   = "#757b83"
	oursColour  = "#2f7de1"
	rivalColour = "#b8691e"
)

const (
	titlesWidth = 230
	panelWidth  = 210
	barWidth    = 145
	headHeight  = 62
	rowHeight   = 42
	barHeight   = 14
)

var panels = []struct {
	heading string
	value   func(score) float64
}{
	{"p99 lateness, ms", func(s score) float64 { return in(time.Millisecond, s.p99) }},
	{"Store CPU per firing, µs", func(s score) float64 { return in(time.Microsecond, s.cost.store) }},
	{"Replica CPU per firing, µs", func(s score) float64 { return in(time.Microsecond, s.cost.replicas) }},
}

type canvas struct{ bytes.Buffer }

func (c *canvas) text(x, y int, text string) {
	fmt.Fprintf(c, "<text x='%d' y='%d'>%s</text>\n", x, y, html.EscapeString(text))
}

// bar draws a bar with a text after it.
func (c *canvas) bar(x, y, width int, colour, text string) {
	fmt.Fprintf(c, "<rect x='%d' y='%d' width='%d' height='%d' fill='%s'/>\n", x, y, max(width, 1), barHeight, colour)
	c.text(x+width+6, y+barHeight-2, text)
}

// chart draws a pair of bars for each comparison in each panel, as SVG.
func chart(comparisons []comparison) []byte {
	var c canvas
	fmt.Fprintf(&c, "<svg xmlns='http://www.w3.org/2000/svg' width='%[1]d' height='%[2]d' viewBox='0 0 %[1]d %[2]d' "+
		"role='img' font-family='sans-serif' font-size='13' fill='%[3]s'>\n<title>solocron against the keyed recipe</title>\n",
		titlesWidth+len(panels)*panelWidth, headHeight+len(comparisons)*rowHeight, inkColour)
	c.bar(0, 4, barHeight, oursColour, solocron)
	c.bar(100, 4, barHeight, rivalColour, "robfig/cron and SET NX")
	c.text(titlesWidth+panelWidth, barHeight+2, "Shorter is better. Each pair has its own scale.")
	for column, panel := range panels {
		c.text(titlesWidth+column*panelWidth, headHeight-12, panel.heading)
	}
	for row, pair := range comparisons {
		y := headHeight + row*rowHeight
		c.text(0, y+barHeight+5, pair.title)
		for column, panel := range panels {
			x, ours, theirs := titlesWidth+column*panelWidth, panel.value(pair.ours), panel.value(pair.theirs)
			scale := barWidth / max(ours, theirs)
			c.bar(x, y, int(ours*scale), oursColour, figure(ours))
			c.bar(x, y+barHeight+2, int(theirs*scale), rivalColour, figure(theirs))
		}
	}
	c.WriteString("</svg>\n")
	return c.Bytes()
}
