package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// table begins a Markdown table, under a note on how to read it.
func (b *bench) table(note string, headings ...string) {
	fmt.Fprintf(b.out, "\n%s\n\n", note)
	b.row(headings...)
	fmt.Fprintln(b.out, strings.Repeat("|---", len(headings))+"|")
}

func (b *bench) row(cells ...string) { fmt.Fprintln(b.out, "|", strings.Join(cells, " | "), "|") }

// count writes a whole number in groups of three digits.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// figure writes a measurement with no more digits than it deserves.
func figure(x float64) string {
	switch {
	case math.IsInf(x, 0) || math.IsNaN(x):
		return "-"
	case x < 1:
		return fmt.Sprintf("%.2f", x)
	case x < 100:
		return fmt.Sprintf("%.1f", x)
	default:
		return count(int(math.Round(x)))
	}
}

func in(unit, d time.Duration) float64 { return float64(d) / float64(unit) }
func millis(d time.Duration) string    { return figure(in(time.Millisecond, d)) }
func micros(d time.Duration) string    { return figure(in(time.Microsecond, d)) }
func mebibytes(bytes int) string       { return figure(float64(bytes) / (1 << 20)) }

func ratio[N ~int | ~int64 | ~float64](over, under N) string {
	x := float64(over) / float64(under)
	if x < 10 {
		return fmt.Sprintf("%.2f×", x)
	}
	return figure(x) + "×"
}

// quantile returns the value of a field that a fraction of the results do not exceed.
func quantile[R any, V cmp.Ordered](fraction float64, results []R, field func(R) V) (value V) {
	if len(results) == 0 {
		return value
	}
	values := make([]V, len(results))
	for i, result := range results {
		values[i] = field(result)
	}
	slices.Sort(values)
	return values[min(int(fraction*float64(len(values))), len(values)-1)]
}

func median[R any, V cmp.Ordered](results []R, field func(R) V) V {
	return quantile(0.5, results, field)
}

func worst[R any, V cmp.Ordered](results []R, field func(R) V) V { return quantile(1, results, field) }

func itself[V any](value V) V { return value }

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
