package promises

import (
	"slices"
	"sort"
	"time"
)

// A span is a stretch of time, with both its ends.
type span struct{ from, until time.Time }

func (s span) length() time.Duration { return s.until.Sub(s.from) }
func (s span) has(t time.Time) bool  { return s.meets(span{t, t}) }
func (s span) meets(other span) bool {
	return !s.from.After(other.until) && !other.from.After(s.until)
}

func (s span) widen(before, after time.Duration) span {
	return span{s.from.Add(-before), s.until.Add(after)}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A cover is spans that are in order and apart.
type cover []span

func coverOf(spans ...[]span) (merged cover) {
	all := slices.Concat(spans...)
	slices.SortFunc(all, func(a, b span) int { return a.from.Compare(b.from) })
	for _, s := range all {
		if last := len(merged) - 1; last >= 0 && !s.from.After(merged[last].until) {
			merged[last].until = later(merged[last].until, s.until)
		} else if s.length() >= 0 {
			merged = append(merged, s)
		}
	}
	return merged
}

// within returns the spans that meet s.
func (c cover) within(s span) cover {
	c = c[sort.Search(len(c), func(i int) bool { return !c[i].until.Before(s.from) }):]
	return c[:sort.Search(len(c), func(i int) bool { return c[i].from.After(s.until) })]
}

func (c cover) meets(s span) bool    { return len(c.within(s)) > 0 }
func (c cover) has(t time.Time) bool { return c.meets(span{t, t}) }

// gaps returns the parts of s that are not covered.
func (c cover) gaps(s span) (gaps cover) {
	for _, covered := range c.within(s) {
		if covered.from.After(s.from) {
			gaps = append(gaps, span{s.from, covered.from})
		}
		s.from = covered.until
	}
	if s.length() > 0 {
		gaps = append(gaps, s)
	}
	return gaps
}

// share returns how much of s is covered.
func (c cover) share(s span) time.Duration {
	share := s.length()
	for _, gap := range c.gaps(s) {
		share -= gap.length()
	}
	return share
}

// crowded returns the times at which at least n of the spans are open.
func crowded(spans []span, n int) cover {
	spans = slices.Clone(spans)
	slices.SortFunc(spans, func(a, b span) int { return a.from.Compare(b.from) })
	var ends []time.Time
	var found []span
	for _, s := range spans {
		ends = append(slices.DeleteFunc(ends, s.from.After), s.until)
		if slices.SortFunc(ends, time.Time.Compare); len(ends) >= n {
			found = append(found, span{s.from, ends[len(ends)-n]})
		}
	}
	return coverOf(found)
}
