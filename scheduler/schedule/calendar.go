package schedule

import "slices"

// A Calendar is a set of times at which jobs do not fire. It is read on the
// wall clock of the job that uses it, and is immutable.
type Calendar struct {
	name string

	dates    []stretch // of days
	yearly   [13]uint64
	weekdays uint64
	hours    []stretch      // of seconds in a day
	dayCrons []*cronPattern // those that cover whole days
	crons    []*cronPattern

	lastNamedDay int64
}

// A stretch is the numbers in [from, to).
type stretch struct{ from, to int64 }

func within(stretches []stretch, n int64) bool {
	return slices.ContainsFunc(stretches, func(s stretch) bool { return s.from <= n && n < s.to })
}

func (c *Calendar) excludes(wall int64) bool {
	day := floorDiv(wall, secondsPerDay)
	second := wall - day*secondsPerDay
	return c.excludesDay(day) || within(c.hours, second) || slices.ContainsFunc(c.crons, func(p *cronPattern) bool {
		return p.matchesClock(int(second)) && p.matchesDay(day)
	})
}

// excludesDay reports whether one entry excludes the whole day.
func (c *Calendar) excludesDay(day int64) bool {
	date := dateOf(day)
	_, month, n := date.Date()
	return has(c.weekdays, int(date.Weekday())) || has(c.yearly[month], n) || within(c.dates, day) ||
		slices.ContainsFunc(c.dayCrons, func(p *cronPattern) bool { return p.matchesDay(day) })
}

// removeSeconds takes out what the calendar excludes of a part of the day.
func (c *Calendar) removeSeconds(allowed *daySeconds, day int64) {
	for _, hours := range c.hours {
		allowed.remove(int(hours.from), int(hours.to))
	}
	for _, p := range c.crons {
		if p.matchesDay(day) {
			allowed.removeClock(p)
		}
	}
}
