package parallel_test

import (
	"slices"
	"testing"

	"github.com/solocron/solocron/internal/parallel"
)

func TestEachIndexIsDoneOnce(t *testing.T) {
	for _, atATime := range []int{1, 7} {
		for _, n := range []int{0, 1, 6, 7, 8, 14, 1000} {
			calls := make([]int, n)
			parallel.Each(n, atATime, func(i int) { calls[i]++ })
			if !slices.Equal(calls, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d, %d at a time: calls = %v", n, atATime, calls)
			}
		}
	}
}
