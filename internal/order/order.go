// Package order sorts with one copy of each algorithm. Package slices compiles
// a copy for every element type, of 20 to 40 KB, which each replica then maps.
package order

import "sort"

// By is slices.SortFunc.
func By[T any](items []T, compare func(a, b T) int) {
	sort.Slice(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}

// StableBy is slices.SortStableFunc.
func StableBy[T any](items []T, compare func(a, b T) int) {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}
