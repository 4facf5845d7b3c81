package schedule

import (
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// A Timetable is the set of instants at which a job fires.
// It is immutable and safe for concurrent use.
type Timetable struct {
	zone        *time.Location
	start, end  time.Time // as given
	first, last int64     // the same as inclusive instants

	wallRules []wallRule // cron, and @every in days or months
	intervals []interval // any other @every
	instants  []int64    // @at, sorted
	terms     []term     // of intervals, for counting

	calendars   []*Calendar
	lastAllowed int64 // last, or earlier if the calendars are known to exclude the rest
}

var _ cron.Schedule = (*Timetable)(nil)

// Next returns the first firing strictly after the given time, in the
// timetable's zone, or the zero time if there is none. It does not allocate.
func (t *Timetable) Next(after time.Time) time.Time {
	return t.timeOf(t.next(instantOf(after)))
}

// NextIgnoringCalendars is [Timetable.Next] as if no calendar excluded anything.
func (t *Timetable) NextIgnoringCalendars(after time.Time) time.Time {
	return t.timeOf(t.candidate(instantOf(after)))
}

// Excluded returns the name of the first calendar that excludes the given time.
func (t *Timetable) Excluded(at time.Time) (calendarName string, ok bool) {
	if c := t.excluder(instantOf(at)); c != nil {
		return c.name, true
	}
	return "", false
}

// Manual reports whether the schedule is only @manual.
func (t *Timetable) Manual() bool { return !t.recurs() && len(t.instants) == 0 }

// OneOff reports whether the schedule is only @at, once or several times.
func (t *Timetable) OneOff() bool { return !t.recurs() && len(t.instants) > 0 }

func (t *Timetable) recurs() bool { return len(t.wallRules)+len(t.intervals) > 0 }

func (t *Timetable) timeOf(instant int64) time.Time {
	if instant == never {
		return time.Time{}
	}
	return time.UnixMilli(instant).In(t.zone)
}

// candidate returns the next firing within the bounds, calendars aside.
func (t *Timetable) candidate(after int64) int64 {
	after = max(after, t.first-1)
	next := t.nextRecurring(after)
	if i, _ := slices.BinarySearch(t.instants, after+1); i < len(t.instants) {
		next = min(next, t.instants[i])
	}
	if next > t.last {
		return never
	}
	return next
}

func (t *Timetable) nextRecurring(after int64) int64 {
	next := int64(never)
	for _, rule := range t.wallRules {
		next = min(next, rule.next(t.zone, after))
	}
	for _, v := range t.intervals {
		next = min(next, v.next(after))
	}
	return next
}

func (t *Timetable) excluder(instant int64) *Calendar {
	wall := wallAt(t.zone, instant)
	for _, c := range t.calendars {
		if c.excludes(wall) {
			return c
		}
	}
	return nil
}

func (t *Timetable) next(after int64) int64 {
	at := t.candidate(after)
	if at == never || len(t.calendars) == 0 || t.excluder(at) == nil {
		return at
	}
	return t.nextAllowed(at)
}

// nextAllowed searches day by day from an excluded candidate.
func (t *Timetable) nextAllowed(at int64) int64 {
	const leastTries = 5000 // for a schedule that fires years apart
	horizon := t.horizon(at)
	for tries := 0; at <= t.lastAllowed && (at <= horizon || tries < leastTries); tries++ {
		s := t.segmentFrom(at, t.last)
		if found := t.firstAllowedIn(s); found != never {
			return found
		}
		at = t.candidate(s.to - 1)
	}
	return never
}

// horizon is where a search gives up: 40 years, in which every kind of month
// comes round, past the last date that the schedule or a calendar names.
func (t *Timetable) horizon(from int64) int64 {
	day := from / 1000 / secondsPerDay
	for _, c := range t.calendars {
		day = max(day, c.lastNamedDay)
	}
	for _, rule := range t.wallRules {
		if c, ok := rule.pattern.(*cronPattern); ok {
			day = max(day, c.lastNamedDay())
		}
	}
	if n := len(t.instants); n > 0 {
		day = max(day, t.instants[n-1]/1000/secondsPerDay)
	}
	return (day + 40*366) * secondsPerDay * 1000
}

// firstAllowedIn leaps between candidates and allowed seconds until they meet.
// The segment starts at a candidate.
func (t *Timetable) firstAllowedIn(s segment) int64 {
	if t.excludesDay(s.day) {
		return never
	}
	var allowed daySeconds
	t.allow(&allowed, s.day)
	for at, leaps := s.from, 0; at < s.to; leaps++ {
		second := s.secondOf(at)
		open := allowed.next(second)
		if open == second {
			return at
		}
		// Two fine patterns can miss each other all day, and counting is quicker.
		if open == secondsPerDay || leaps == 4 && t.countIn(s) == 0 {
			break
		}
		at = t.candidate(min(s.instantOf(open), s.to) - 1)
	}
	return never
}

func (t *Timetable) excludesDay(day int64) bool {
	return slices.ContainsFunc(t.calendars, func(c *Calendar) bool { return c.excludesDay(day) })
}

// allow sets allowed to the seconds that the calendars leave of a day that they do not exclude whole.
func (t *Timetable) allow(allowed *daySeconds, day int64) {
	*allowed = wholeDay
	for _, c := range t.calendars {
		c.removeSeconds(allowed, day)
	}
}
