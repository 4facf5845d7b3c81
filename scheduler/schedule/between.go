package schedule

import "time"

// A Span sums up the firings in a stretch of time.
type Span struct {
	Count  int
	First  time.Time   // zero if Count is 0
	Newest []time.Time // the last few, oldest first
}

// Between returns the firings in (after, until], listing the newest keep of them.
// The count is exact, and its cost grows with the days, not with the firings.
func (t *Timetable) Between(after, until time.Time, keep int) Span {
	from, to := instantOf(after), min(instantOf(until), t.last)
	first := t.next(from)
	if first > to {
		return Span{}
	}
	count := t.count(first, to)
	span := Span{Count: int(count), First: t.timeOf(first)}
	if keep = min(keep, span.Count); keep <= 0 {
		return span
	}
	at := t.skip(first, to, count-int64(keep))
	span.Newest = append(make([]time.Time, 0, keep), t.timeOf(at))
	for len(span.Newest) < keep {
		at = t.next(at)
		span.Newest = append(span.Newest, t.timeOf(at))
	}
	return span
}

// fewFirings is how many firings are quicker to step through than to count.
const fewFirings = 16

// count returns the number of firings from the firing first up to and including until.
func (t *Timetable) count(first, until int64) int64 {
	var n int64
	for ; first <= until && n < fewFirings; n++ {
		first = t.next(first)
	}
	for first <= until {
		s := t.segmentFrom(first, until)
		n += t.countIn(s)
		first = t.candidate(s.to - 1)
	}
	return n
}

// skip returns the firing n places after the firing first, which is at or before until.
func (t *Timetable) skip(first, until, n int64) int64 {
	for n > fewFirings {
		middle := first + (until-first)/2
		if passed := t.count(first, middle); passed <= n {
			first, n = t.next(middle), n-passed
		} else {
			until = middle
		}
	}
	for ; n > 0; n-- {
		first = t.next(first)
	}
	return first
}

// countIn counts a segment's firings. An instant that several expressions name counts once.
func (t *Timetable) countIn(s segment) int64 {
	if t.excludesDay(s.day) {
		return 0
	}
	var allowed, ticks daySeconds
	t.allow(&allowed, s.day)
	for _, rule := range t.wallRules {
		t.mark(&ticks, rule, s)
	}
	ticks.remove(s.secondOf(s.to-1)+1, secondsPerDay)
	n := ticks.intersect(&allowed)
	for _, term := range t.terms {
		n += term.sign * term.all.countAmong(&allowed, s)
		if term.wholeSeconds.length > 0 {
			n -= term.sign * term.wholeSeconds.countAmong(&ticks, s)
		}
	}
	for _, at := range t.instants {
		if at >= s.from && at < s.to && t.excluder(at) == nil && t.nextRecurring(at-1) != at {
			n++
		}
	}
	return n
}

// mark adds a rule's firings from the segment's start on. Daylight saving can
// move or drop only the first of them; from the second, the pattern holds.
func (t *Timetable) mark(ticks *daySeconds, rule wallRule, s segment) {
	at := s.from - 1
	for range 2 {
		if at = rule.next(t.zone, at); at >= s.to {
			return
		}
		ticks.add(s.secondOf(at))
	}
	if c, ok := rule.pattern.(*cronPattern); ok {
		ticks.addClock(c, s.secondOf(at))
	}
}

// countAmong counts the interval's instants in a segment that fall within the given seconds.
func (v interval) countAmong(seconds *daySeconds, s segment) int64 {
	const minute = 60_000
	if minute%v.length != 0 {
		return v.countInRuns(seconds, s, s.from, s.to)
	}
	// The interval falls alike in every minute, so one stands for its equal neighbours.
	var n int64
	for from := s.from; from < s.to; {
		m := s.secondOf(from) / 60
		to := min(s.instantOf(m*60+60), s.to)
		each, whole := v.countInRuns(seconds, s, from, to), to-from == minute
		n += each
		for ; whole && to+minute <= s.to && seconds[m+1] == seconds[m]; m, to = m+1, to+minute {
			n += each
		}
		from = to
	}
	return n
}

func (v interval) countInRuns(seconds *daySeconds, s segment, from, to int64) int64 {
	var n int64
	for at := v.next(from - 1); at < to; {
		second := s.secondOf(at)
		end := seconds.next(second)
		if end == second {
			end = seconds.nextGap(second)
			n += v.count(at, min(s.instantOf(end), to))
		}
		at = v.next(s.instantOf(end) - 1)
	}
	return n
}

// A term is one part of the inclusion-exclusion sum that counts a union of intervals.
type term struct {
	sign int64
	all  interval
	// wholeSeconds are those of all that cron can name too. Its length is 0 if there are none.
	wholeSeconds interval
}

// unionTerms relies on the intervals having one anchor.
func unionTerms(intervals []interval) []term {
	var terms []term
	for _, v := range intervals {
		for _, earlier := range terms {
			terms = append(terms, newTerm(-earlier.sign, interval{v.anchor, commonMultiple(v.length, earlier.all.length)}))
		}
		terms = append(terms, newTerm(1, v))
	}
	return terms
}

func newTerm(sign int64, v interval) term {
	t := term{sign: sign, all: v}
	for k := range int64(1000) {
		if at := v.anchor + k*v.length; at%1000 == 0 {
			t.wholeSeconds = interval{at, v.length * (1000 / commonDivisor(v.length, 1000))}
			break
		}
	}
	return t
}

// commonMultiple stops at a length so great that only the anchor is in range.
func commonMultiple(a, b int64) int64 {
	const beyondRange = 4 * lastInstant
	a /= commonDivisor(a, b)
	if a > beyondRange/b {
		return beyondRange
	}
	return a * b
}

func commonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
