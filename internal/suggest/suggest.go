// Package suggest finds the name that a person probably meant to type.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed is how many names a hint spells out.
const maxListed = 24

// Closest returns the name nearest to word, if one is near enough to be a slip
// of the hand. Case does not count, and the earlier of two equals wins.
func Closest(word string, names []string) (string, bool) {
	typed := []rune(strings.ToLower(word))
	best, bound := "", min(1+len(typed)/4, 3)+1
	for _, name := range names {
		meant := []rune(strings.ToLower(name))
		if max(len(typed)-len(meant), len(meant)-len(typed)) >= bound {
			continue
		}
		if d := distance(typed, meant); d < bound && d < len(meant) {
			best, bound = name, d
		}
	}
	return best, best != ""
}

// Hint ends an error about an unknown word: `did you mean "x"?` when a name is
// close, else `use a, b or c`. It is empty when there are no names.
func Hint(word string, names []string) string {
	if name, ok := Closest(word, names); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	switch n := len(names); {
	case n == 0:
		return ""
	case n == 1:
		return "use " + names[0]
	case n > maxListed:
		return fmt.Sprintf("use %s or one of %d more", strings.Join(names[:maxListed], ", "), n-maxListed)
	default:
		return fmt.Sprintf("use %s or %s", strings.Join(names[:n-1], ", "), names[n-1])
	}
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b []rune) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, above, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range above {
		above[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, above, row = above, row, older
	}
	return above[len(b)]
}

// Choice is empty if value is one of the choices. Otherwise it is the rest of
// an error that starts with the value.
func Choice[T ~string](value T, choices []T) string {
	if slices.Contains(choices, value) {
		return ""
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return "is not a choice; " + Hint(string(value), names)
}
