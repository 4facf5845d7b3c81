package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Describe returns the timetable in plain English, such as
// "At 02:30 on Monday to Friday (Europe/Berlin)".
func (t *Timetable) Describe() string {
	if t.Manual() {
		return "Only when triggered"
	}
	text := strings.Join(t.describeExpressions(), "; and ")
	if !t.start.IsZero() {
		text += ", from " + t.format(t.start)
	}
	if !t.end.IsZero() {
		text += ", until " + t.format(t.end)
	}
	if len(t.calendars) > 0 {
		names := make([]string, len(t.calendars))
		for i, c := range t.calendars {
			names[i] = quote(c.name)
		}
		text += ", except in " + noun(int64(len(names)), "calendar") + " " + sentence(names)
	}
	return strings.ToUpper(text[:1]) + text[1:] + " (" + t.zone.String() + ")"
}

func (t *Timetable) describeExpressions() []string {
	var parts []string
	for _, rule := range t.wallRules {
		parts = append(parts, rule.pattern.describe())
	}
	for _, v := range t.intervals {
		parts = append(parts, v.describe())
	}
	if len(t.instants) > 0 {
		times := make([]string, len(t.instants))
		for i, at := range t.instants {
			times[i] = t.format(t.timeOf(at))
		}
		parts = append(parts, "once at "+sentence(times))
	}
	return parts
}

func (t *Timetable) format(at time.Time) string {
	return at.In(t.zone).Format("2006-01-02 15:04:05.999")
}

func (v interval) describe() string {
	units := []struct {
		name   string
		length int64
	}{{"hour", 3_600_000}, {"minute", 60_000}, {"second", 1000}}
	for _, unit := range units {
		if v.length%unit.length == 0 {
			return every(v.length/unit.length, unit.name)
		}
	}
	return every(v.length, "millisecond")
}

func (v dateInterval) describe() string {
	anchor := time.Unix(v.anchor, 0).UTC()
	at := " at " + clock(anchor.Hour(), anchor.Minute(), anchor.Second())
	switch {
	case v.months > 0 && anchor.Day() > 28:
		return every(v.months, "month") + " on the " + ordinal(anchor.Day()) + " (or a shorter month's last day)" + at
	case v.months > 0:
		return every(v.months, "month") + " on the " + ordinal(anchor.Day()) + at
	case v.days%7 == 0:
		return every(v.days/7, "week") + " on " + anchor.Weekday().String() + at
	}
	return every(v.days, "day") + at
}

func (c *cronPattern) describe() string {
	times, listed := c.describeTimes()
	switch dates := c.describeDates(); {
	case listed && c.describeDays() == "":
		return strings.TrimSpace(times + " every day " + dates)
	case dates == "":
		return times
	case listed:
		return times + " " + dates
	default:
		return times + ", " + dates
	}
}

// describeTimes also reports whether it could list the times one by one.
func (c *cronPattern) describeTimes() (text string, listed bool) {
	seconds, minutes, hours := members(c.fields.Second), members(c.fields.Minute), members(c.fields.Hour)
	if len(seconds)*len(minutes)*len(hours) <= 6 {
		var times []string
		for second, ok := c.nextClock(0); ok; second, ok = c.nextClock(second + 1) {
			times = append(times, clock(second/3600, second/60%60, second%60))
		}
		return "at " + sentence(times), true
	}
	text, open := describeUnit(minutes, "minute")
	if c.fields.Second != 1 {
		perMinute, secondsOpen := describeUnit(seconds, "second")
		switch {
		case len(minutes) == 60 && secondsOpen:
			text = perMinute
		case open:
			text = perMinute + " of " + strings.Replace(text, strconv.Itoa(evenStep(minutes, 60))+" minutes", ordinal(evenStep(minutes, 60))+" minute", 1)
		default:
			text = perMinute + " of " + strings.TrimPrefix(text, "at ")
		}
	}
	return text + describeHours(hours, open), false
}

// describeUnit words a second or minute field, and reports whether it reads "every ...".
func describeUnit(values []int, unit string) (text string, even bool) {
	if step := evenStep(values, 60); step > 0 {
		return every(int64(step), unit), true
	}
	return "at " + noun(int64(len(values)), unit) + " " + sentence(spellRuns(values, " to ", strconv.Itoa)), false
}

func describeHours(hours []int, afterEvery bool) string {
	switch step := evenStep(hours, 24); {
	case step == 1 && afterEvery:
		return ""
	case step == 1:
		return " of every hour"
	case step > 1 && len(hours) > 3:
		return " of every " + ordinal(step) + " hour"
	}
	var spans []string
	for _, run := range runsOf(hours) {
		spans = append(spans, "from "+clock(run.first, 0, 0)+" to "+clock(run.last, 59, 0))
	}
	if afterEvery {
		return " " + sentence(spans)
	}
	return " of every hour " + sentence(spans)
}

// evenStep returns n if values are 0, n, 2n and so on evenly round the cycle, and otherwise 0.
func evenStep(values []int, cycle int) int {
	if len(values) < 2 || cycle%len(values) != 0 {
		return 0
	}
	step := cycle / len(values)
	for i, value := range values {
		if value != i*step {
			return 0
		}
	}
	return step
}

func (c *cronPattern) describeDates() string {
	parts := []string{c.describeDays()}
	if months := members(c.fields.Month); len(months) < 12 {
		parts[0] = strings.TrimSuffix(parts[0], ofTheMonth)
		parts = append(parts, "in "+sentence(spellRuns(months, " to ", func(n int) string { return time.Month(n).String() })))
	}
	if years := spellRuns(c.years, " to ", strconv.Itoa); len(years) > 6 && !strings.Contains(c.text.year, ",") {
		parts = append(parts, "in "+strings.Join(years[:3], ", ")+" and so on to "+years[len(years)-1])
	} else if years != nil {
		parts = append(parts, "in "+sentence(years))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

const ofTheMonth = " of the month"

func (c *cronPattern) everyDate() bool { return c.fields.Dom&^starBit == bitRange(1, 31) }

func (c *cronPattern) everyWeekday() bool { return c.fields.Dow == bitRange(0, 6) }

func (c *cronPattern) describeDays() string {
	switch {
	case c.everyDate() && c.everyWeekday(), !c.needsBothDays() && (c.everyDate() || c.everyWeekday()):
		return ""
	case c.everyWeekday():
		return "on " + c.describeMonthDays()
	case c.everyDate():
		return "on " + c.describeWeekdays()
	case c.needsBothDays():
		return "on " + c.describeMonthDays() + " if that falls on " + strings.Replace(c.describeWeekdays(), " and ", " or ", 1)
	}
	return "on " + c.describeMonthDays() + " and also on " + c.describeWeekdays()
}

func (c *cronPattern) describeMonthDays() string {
	items := spellRuns(members(c.fields.Dom), " to ", ordinal)
	if items != nil {
		items[0] = "the " + items[0]
	}
	for _, d := range c.monthDays {
		items = append(items, d.describe())
	}
	return sentence(items) + ofTheMonth
}

func (d monthDay) describe() string {
	day := "the " + ordinal(d.n)
	switch {
	case d.fromEnd && d.n == 0 && d.weekday:
		return "the last weekday"
	case d.fromEnd && d.n == 0:
		day = "the last day"
	case d.fromEnd:
		day += " day before the last day"
	}
	if d.weekday {
		return "the weekday nearest " + day
	}
	return day
}

func (c *cronPattern) describeWeekdays() string {
	fromMonday := c.fields.Dow&^1 | c.fields.Dow&1<<7
	items := spellRuns(members(fromMonday), " to ", func(n int) string { return time.Weekday(n % 7).String() })
	if c.nthDays == nil {
		return sentence(items)
	}
	for _, d := range c.nthDays {
		items = append(items, "the "+[]string{"last", "first", "second", "third", "fourth", "fifth"}[d.n]+" "+d.weekday.String())
	}
	return sentence(items) + ofTheMonth
}

type run struct{ first, last int }

// runsOf groups sorted numbers into runs of neighbours.
func runsOf(values []int) []run {
	var runs []run
	for _, value := range values {
		if n := len(runs); n > 0 && runs[n-1].last == value-1 {
			runs[n-1].last = value
		} else {
			runs = append(runs, run{value, value})
		}
	}
	return runs
}

// spellRuns names sorted numbers, with three or more neighbours as a range.
func spellRuns(values []int, to string, name func(int) string) []string {
	var items []string
	for _, r := range runsOf(values) {
		switch r.last - r.first {
		case 0:
			items = append(items, name(r.first))
		case 1:
			items = append(items, name(r.first), name(r.last))
		default:
			items = append(items, name(r.first)+to+name(r.last))
		}
	}
	return items
}

func sentence(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func noun(n int64, singular string) string {
	if n == 1 {
		return singular
	}
	return singular + "s"
}

func plural(n int64, singular string) string { return fmt.Sprintf("%d %s", n, noun(n, singular)) }

func every(n int64, unit string) string {
	if n == 1 {
		return "every " + unit
	}
	return "every " + plural(n, unit)
}

func ordinal(n int) string {
	suffix := "th"
	if n%10 >= 1 && n%10 <= 3 && n/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[n%10-1]
	}
	return strconv.Itoa(n) + suffix
}

func clock(hour, minute, second int) string {
	if second == 0 {
		return fmt.Sprintf("%02d:%02d", hour, minute)
	}
	return fmt.Sprintf("%02d:%02d:%02d", hour, minute, second)
}
