package schedule

import (
	"math"
	"time"
)

// Inside the package an instant is Unix milliseconds, unless it is named as
// seconds. A wall time is a clock's reading, counted in seconds as if it were
// UTC, and a day is a wall time divided by secondsPerDay.
const (
	secondsPerDay = 24 * 60 * 60
	lastDay       = 2932896 // 9999-12-31
	lastInstant   = (lastDay+1)*secondsPerDay*1000 - 1
	never         = math.MaxInt64
)

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

func ceilDiv(a, b int64) int64 { return -floorDiv(-a, b) }

func dateOf(day int64) time.Time { return time.Unix(day*secondsPerDay, 0).UTC() }

func dayOf(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func daysIn(year int, month time.Month) int {
	return int(dayOf(year, month+1, 1) - dayOf(year, month, 1))
}

// instantOf rounds t down, and keeps it just outside the years that have firings.
func instantOf(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < 0:
		return -1
	case seconds > lastInstant/1000:
		return lastInstant + 1
	}
	return t.UnixMilli()
}

// A period is a stretch of Unix seconds, [start, end), with one offset from UTC.
type period struct{ start, end, offset int64 }

func periodAt(zone *time.Location, second int64) period {
	p := period{start: math.MinInt64 / 2, end: never}
	if zone == time.UTC {
		return p
	}
	t := time.Unix(second, 0).In(zone)
	_, offset := t.Zone()
	p.offset = int64(offset)
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		p.start = start.Unix()
	}
	if !end.IsZero() {
		p.end = end.Unix()
	}
	if p.end <= second {
		// Past a zone's listed changes, ZoneBounds ends a leap year a day early.
		p.end += secondsPerDay
	}
	return p
}

func wallAt(zone *time.Location, instant int64) int64 {
	second := floorDiv(instant, 1000)
	return second + periodAt(zone, second).offset
}

// firstInstant returns the first Unix second at which the clock reads wall or later.
func firstInstant(zone *time.Location, wall int64) int64 {
	for second := wall - secondsPerDay; ; {
		p := periodAt(zone, second)
		if at := max(wall-p.offset, second); at < p.end {
			return at
		}
		second = p.end
	}
}

// A wallPattern is a set of wall times. It knows nothing of zones.
type wallPattern interface {
	// nextWall returns the first wall time of the set at or after from, or never.
	nextWall(from int64) int64
	describe() string
}

// A wallRule turns a pattern's wall times into instants.
type wallRule struct {
	pattern wallPattern
	// elapsed makes it fire whenever the clock shows a matching time: not at
	// all in a gap, and in both passes of a repeat.
	elapsed bool
}

func (r wallRule) next(zone *time.Location, after int64) int64 {
	for second := floorDiv(after, 1000) + 1; second <= lastInstant/1000; {
		p := periodAt(zone, second)
		wall := r.pattern.nextWall(r.firstUnseenWall(zone, p, second))
		at := int64(never)
		if wall != never {
			at = max(wall-p.offset, second)
		}
		switch {
		case at < p.end:
			return at * 1000
		case p.end-secondsPerDay <= second:
			second = p.end // the clock may be about to go back over a match
		default:
			second = max(p.end, at-2*secondsPerDay)
		}
	}
	return never
}

// firstUnseenWall returns the earliest wall time that may fire at second or later.
func (r wallRule) firstUnseenWall(zone *time.Location, p period, second int64) int64 {
	wall := second + p.offset
	if r.elapsed || second-p.start > secondsPerDay {
		return wall
	}
	reachedBeforeChange := p.start + periodAt(zone, p.start-1).offset
	if second == p.start {
		return reachedBeforeChange
	}
	return max(wall, reachedBeforeChange)
}
