package schedule

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// Warnings lists what is valid in the timetable but often not what was meant.
// It looks at the daylight saving changes of the year after now.
func (t *Timetable) Warnings(now time.Time) []string {
	if t.Manual() {
		return nil
	}
	var warnings []string
	if t.Next(now).IsZero() {
		warnings = append(warnings, "never fires again: "+t.whyOver(now))
	}
	for _, rule := range t.wallRules {
		switch p := rule.pattern.(type) {
		case *cronPattern:
			warnings = append(warnings, p.warnOfStars(), p.warnOfSteps(), p.warnOfBothDays(), p.warnOfShortMonths())
		case dateInterval:
			if t.start.IsZero() && p.days != 1 && p.months != 1 {
				warnings = append(warnings, "with no start, \""+p.describe()+"\" counts from Thursday 1 January 1970; set start to choose the day")
			}
		}
		warnings = append(warnings, t.warnOfClockChanges(rule, now)...)
	}
	var distinct []string
	for _, warning := range warnings {
		if warning != "" && !slices.Contains(distinct, warning) {
			distinct = append(distinct, warning)
		}
	}
	return distinct
}

func (t *Timetable) whyOver(now time.Time) string {
	switch {
	case !t.NextIgnoringCalendars(now).IsZero():
		return "its calendars exclude every remaining time"
	case !t.end.IsZero():
		return "it has no time left before its end, " + t.format(t.end)
	}
	return "it names no time after " + t.format(now.Truncate(time.Second))
}

// warnOfStars catches a star left in a smaller field than the one that was set.
// A range there, as in "* 9-17", is a window and meant.
func (c *cronPattern) warnOfStars() string {
	isPoint := func(field string) bool { return field != "*" && !strings.Contains(field, "-") }
	switch text := c.text; {
	case text.second == "*" && c.fields.Minute != wholeMinute && isPoint(text.minute):
		return "the second is *, so it fires 60 times in each matching minute; for once, make the second 0"
	case text.minute == "*" && c.fields.Hour != bitRange(0, 23) && isPoint(text.hour):
		return "the minute is *, so it fires in all 60 minutes of each matching hour; for once, make the minute 0"
	}
	return ""
}

func (c *cronPattern) warnOfSteps() string {
	for _, f := range []struct {
		field
		text string
	}{{secondField, c.text.second}, {minuteField, c.text.minute}, {hourField, c.text.hour}, {dayField, c.text.day}} {
		base, stepText, stepped := strings.Cut(f.text, "/")
		if !stepped {
			continue
		}
		step, ok := number(stepText)
		if ok && f.cycle%step != 0 && !strings.ContainsAny(base, ",-") {
			return fmt.Sprintf("%s %s starts afresh when the field wraps, so the gaps are uneven; for even gaps use @every", f.name, f.text)
		}
	}
	return ""
}

func (c *cronPattern) warnOfBothDays() string {
	switch {
	case isOpen(c.text.day) || isOpen(c.text.weekday):
		return ""
	case !c.needsBothDays():
		return "both day fields are set, so it fires when either matches; for one weekday of the month write it like MON#1"
	case c.everyDate() || c.everyWeekday():
		return ""
	}
	return "both day fields are set, and here it fires only when both match; for either, give a list of two schedules"
}

func (c *cronPattern) warnOfShortMonths() string {
	days := c.fields.Dom &^ starBit
	if c.monthDays != nil || !c.needsBothDays() || days&bitRange(1, 28) != 0 {
		return ""
	}
	day := bits.TrailingZeros64(days)
	const commonYear = 2027
	for _, month := range members(c.fields.Month) {
		if daysIn(commonYear, time.Month(month)) < day {
			return fmt.Sprintf("it does not fire in a month that has no %s; for the last day of the month use L", ordinal(day))
		}
	}
	return ""
}

func (t *Timetable) warnOfClockChanges(rule wallRule, now time.Time) []string {
	if c, ok := rule.pattern.(*cronPattern); ok && rule.elapsed && c.fields.Hour == bitRange(0, 23) {
		return nil // it keeps its pace
	}
	var warnings []string
	from := max(instantOf(now), t.first) / 1000
	until := min(from+366*secondsPerDay, t.last/1000)
	for before := periodAt(t.zone, from); before.end <= until; {
		after := periodAt(t.zone, before.end)
		low, high := before.end+min(before.offset, after.offset), before.end+max(before.offset, after.offset)
		if wall := rule.pattern.nextWall(low); wall < high {
			warnings = append(warnings, fmt.Sprintf("daylight saving in %s %s", t.zone,
				describeClockChange(time.Unix(wall, 0).UTC(), time.Unix(high, 0).UTC(), after.offset > before.offset, rule.elapsed)))
		}
		before = after
	}
	return warnings
}

func describeClockChange(wall, resumes time.Time, gap, elapsed bool) string {
	when := wall.Format("15:04 on 2006-01-02")
	switch {
	case gap && elapsed:
		return "skips " + when + "; with a wildcard hour or minute, it does not fire for the skipped times"
	case gap:
		return "skips " + when + "; it fires once at " + resumes.Format("15:04") + " instead"
	case elapsed:
		return "repeats " + when + "; with a wildcard hour or minute, it fires in both passes"
	}
	return "repeats " + when + "; it fires in the first pass only"
}
