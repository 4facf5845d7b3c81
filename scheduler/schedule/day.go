package schedule

import "math/bits"

const wholeMinute = 1<<60 - 1

// daySeconds is a set of a day's seconds on the wall clock, one word a minute.
type daySeconds [24 * 60]uint64

var wholeDay = func() (d daySeconds) {
	for minute := range d {
		d[minute] = wholeMinute
	}
	return d
}()

func (d *daySeconds) add(second int) { d[second/60] |= 1 << (second % 60) }

// addClock adds a pattern's times of day from a second on.
func (d *daySeconds) addClock(c *cronPattern, from int) {
	for minute := from / 60; minute < len(d); minute++ {
		if !has(c.fields.Hour, minute/60) || !has(c.fields.Minute, minute%60) {
			continue
		}
		skipped := max(0, from-minute*60)
		d[minute] |= c.fields.Second >> skipped << skipped
	}
}

// remove takes out the seconds in [from, to).
func (d *daySeconds) remove(from, to int) {
	for minute := from / 60; minute*60 < to; minute++ {
		d[minute] &^= bitRange(max(0, from-minute*60), min(59, to-1-minute*60))
	}
}

func (d *daySeconds) removeClock(c *cronPattern) {
	for minute := range d {
		if has(c.fields.Hour, minute/60) && has(c.fields.Minute, minute%60) {
			d[minute] &^= c.fields.Second
		}
	}
}

// intersect keeps the seconds that are also in other, and counts them.
func (d *daySeconds) intersect(other *daySeconds) int64 {
	n := 0
	for minute := range d {
		d[minute] &= other[minute]
		n += bits.OnesCount64(d[minute])
	}
	return int64(n)
}

// next returns the first member at or after from, or secondsPerDay.
func (d *daySeconds) next(from int) int { return d.scan(from, 0) }

// nextGap returns the first second at or after from that is not a member, or secondsPerDay.
func (d *daySeconds) nextGap(from int) int { return d.scan(from, wholeMinute) }

func (d *daySeconds) scan(from int, flip uint64) int {
	for minute, second := from/60, from%60; minute < len(d); minute, second = minute+1, 0 {
		if found := nextBit(d[minute]^flip, second); found < 60 {
			return minute*60 + found
		}
	}
	return secondsPerDay
}

// A segment is the instants [from, to), within one day and one offset from UTC.
type segment struct {
	from, to int64
	day      int64
	midnight int64 // the instant at which the day would begin, at this offset
}

func (t *Timetable) segmentFrom(from, until int64) segment {
	p := periodAt(t.zone, from/1000)
	day := floorDiv(from/1000+p.offset, secondsPerDay)
	midnight := day*secondsPerDay - p.offset
	return segment{from: from, to: min(min(midnight+secondsPerDay, p.end)*1000, until+1), day: day, midnight: midnight * 1000}
}

func (s segment) secondOf(instant int64) int { return int((instant - s.midnight) / 1000) }

func (s segment) instantOf(second int) int64 { return s.midnight + int64(second)*1000 }
