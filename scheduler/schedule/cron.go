package schedule

import (
	"math/bits"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// starBit, on either day field, makes robfig's matcher require both.
const starBit = 1 << 63

// A cronPattern is a parsed cron expression.
type cronPattern struct {
	fields    cron.SpecSchedule
	monthDays []monthDay
	nthDays   []nthWeekday
	years     []int // sorted; nil for every year
	text      cronText
}

// A monthDay is a day of the month written with L or W.
type monthDay struct {
	n       int  // the day, or with fromEnd how many days before the last
	fromEnd bool // L
	weekday bool // W
}

// An nthWeekday is a weekday written with # or L.
type nthWeekday struct {
	weekday time.Weekday
	n       int // 0 for the last
}

func has(set uint64, n int) bool { return set>>n&1 != 0 }

// nextBit returns the lowest member of set that is at least n, or 64.
func nextBit(set uint64, n int) int { return bits.TrailingZeros64(set >> n << n) }

func bitRange(low, high int) uint64 { return (1<<(high+1) - 1) >> low << low }

func members(set uint64) []int {
	var list []int
	for set &^= starBit; set != 0; set &= set - 1 {
		list = append(list, bits.TrailingZeros64(set))
	}
	return list
}

func (c *cronPattern) nextWall(from int64) int64 {
	day := floorDiv(from, secondsPerDay)
	clock, ok := c.nextClock(int(from - day*secondsPerDay))
	if !ok {
		day++
	}
	match := c.nextDay(day)
	if match == never {
		return never
	}
	if !ok || match != day {
		clock, _ = c.nextClock(0)
	}
	return match*secondsPerDay + int64(clock)
}

// nextClock returns the first matching second of a day at or after from.
func (c *cronPattern) nextClock(from int) (int, bool) {
	f := &c.fields
	hour, minute := from/3600, from/60%60
	if has(f.Hour, hour) {
		if second := nextBit(f.Second, from%60); second < 60 && has(f.Minute, minute) {
			return hour*3600 + minute*60 + second, true
		}
		if minute = nextBit(f.Minute, minute+1); minute < 60 {
			return hour*3600 + minute*60 + nextBit(f.Second, 0), true
		}
	}
	hour = nextBit(f.Hour, hour+1)
	return hour*3600 + nextBit(f.Minute, 0)*60 + nextBit(f.Second, 0), hour < 24
}

// nextDay returns the first matching day at or after from, or never.
func (c *cronPattern) nextDay(from int64) int64 {
	if c.years == nil && c.monthDays == nil && c.nthDays == nil {
		midnights := c.fields
		midnights.Second, midnights.Minute, midnights.Hour = 1, 1, 1
		// Robfig gives up after five years; the search does not.
		if next := midnights.Next(dateOf(c.skipMonths(from)).Add(-time.Second)); !next.IsZero() {
			return next.Unix() / secondsPerDay
		}
	}
	return c.searchDay(from)
}

// skipMonths returns the first day at or after from that is in a matching month.
func (c *cronPattern) skipMonths(from int64) int64 {
	year, month, _ := dateOf(from).Date()
	if has(c.fields.Month, int(month)) {
		return from
	}
	twoYears := c.fields.Month | c.fields.Month<<12
	return dayOf(year, time.Month(nextBit(twoYears, int(month))), 1)
}

// searchDay is nextDay for any pattern.
func (c *cronPattern) searchDay(from int64) int64 {
	year, month, day := dateOf(from).Date()
	// Every kind of month comes round within 40 years.
	for giveUp := year + 40; c.years != nil || year <= giveUp; year, month, day = year+1, time.January, 1 {
		if i, listed := slices.BinarySearch(c.years, year); c.years != nil && !listed {
			if i == len(c.years) {
				break
			}
			year, month, day = c.years[i], time.January, 1
		}
		for ; month <= time.December; month, day = month+1, 1 {
			if match := nextBit(c.daysOfMonth(year, month), day); match < 64 {
				return dayOf(year, month, match)
			}
		}
	}
	return never
}

func (c *cronPattern) matchesDay(day int64) bool {
	year, month, n := dateOf(day).Date()
	return (c.years == nil || slices.Contains(c.years, year)) && has(c.daysOfMonth(year, month), n)
}

func (c *cronPattern) matchesClock(second int) bool {
	return has(c.fields.Hour, second/3600) && has(c.fields.Minute, second/60%60) && has(c.fields.Second, second%60)
}

func (c *cronPattern) needsBothDays() bool { return (c.fields.Dom|c.fields.Dow)&starBit != 0 }

// daysOfMonth returns the set of a month's days that match.
func (c *cronPattern) daysOfMonth(year int, month time.Month) uint64 {
	if !has(c.fields.Month, int(month)) {
		return 0
	}
	m := monthShape{first: dateOf(dayOf(year, month, 1)).Weekday(), length: daysIn(year, month)}
	byDate := c.fields.Dom
	for _, d := range c.monthDays {
		byDate |= 1 << m.find(d)
	}
	var byWeekday uint64
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if has(c.fields.Dow, int(weekday)) {
			byWeekday |= (1 | 1<<7 | 1<<14 | 1<<21 | 1<<28) << m.findNth(nthWeekday{weekday, 1})
		}
	}
	for _, d := range c.nthDays {
		byWeekday |= 1 << m.findNth(d)
	}
	if c.needsBothDays() {
		return byDate & byWeekday & bitRange(1, m.length)
	}
	return (byDate | byWeekday) & bitRange(1, m.length)
}

// A monthShape is all that decides on which days of a month a pattern falls.
// Its methods return a day outside 1..length when the month has no such day.
type monthShape struct {
	first  time.Weekday
	length int
}

func (m monthShape) find(d monthDay) int {
	day := d.n
	if d.fromEnd {
		day = max(m.length-d.n, 0)
	}
	if !d.weekday || day < 1 || day > m.length {
		return day
	}
	// The nearest weekday never leaves the month.
	switch weekday := (m.first + time.Weekday(day-1)) % 7; {
	case weekday == time.Saturday && day == 1:
		return 3
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == m.length:
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	}
	return day
}

func (m monthShape) findNth(d nthWeekday) int {
	first := 1 + int(d.weekday-m.first+7)%7
	if d.n == 0 {
		return first + (m.length-first)/7*7
	}
	return first + (d.n-1)*7
}

// lastNamedDay returns the day after the last year that the pattern lists, or 0.
func (c *cronPattern) lastNamedDay() int64 {
	if c.years == nil {
		return 0
	}
	return dayOf(c.years[len(c.years)-1]+1, time.January, 1)
}
