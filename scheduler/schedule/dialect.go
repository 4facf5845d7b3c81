package schedule

import (
	"errors"
	"fmt"
	"strings"
)

// Dialect names a way to read cron fields. When it is empty, five fields are
// Unix, seven are Quartz, and six are accepted if Quartz and Spring agree.
type Dialect string

// The dialects.
const (
	Unix   Dialect = "unix"   // five fields; Sunday is 0 or 7
	Quartz Dialect = "quartz" // seconds first, an optional year last; Sunday is 1
	Spring Dialect = "spring" // seconds first; Sunday is 0 or 7
)

func (d Dialect) check() error {
	if d != "" && d != Unix && d != Quartz && d != Spring {
		return fmt.Errorf("unknown dialect %s; use unix, quartz or spring", quote(string(d)))
	}
	return nil
}

func (d Dialect) checkFieldCount(n int) error {
	const five = "minute hour day month weekday"
	found := func() string { return "has " + plural(int64(n), "field") }
	switch {
	case d == Unix && n != 5:
		return fmt.Errorf("%s; the unix dialect takes 5 (%s)", found(), five)
	case d == Spring && n != 6:
		return fmt.Errorf("%s; the spring dialect takes 6 (second %s)", found(), five)
	case d == Quartz && n != 6 && n != 7:
		return fmt.Errorf("%s; the quartz dialect takes 6 (second %s) or 7 (and year)", found(), five)
	case n < 5 || n > 7:
		return fmt.Errorf("%s; use 5 (%s), 6 with seconds first, or a form such as @daily or @every 5m", found(), five)
	}
	return nil
}

func (d Dialect) checkDayFields(t cronText) error {
	if d == Quartz && (t.day == "?") == (t.weekday == "?") {
		return fmt.Errorf(`Quartz needs "?" in exactly one of the day of the month (%s) and the weekday (%s)`, quote(t.day), quote(t.weekday)) //nolint:staticcheck // a name
	}
	if d == Unix && (t.day == "?" || t.weekday == "?") {
		return errors.New(`five fields take no "?"; use *, or add the missing field if this is meant for Quartz`)
	}
	return nil
}

// parseSixFields accepts an expression of no stated dialect if the dialects agree on it.
func parseSixFields(t cronText) (*cronPattern, error) {
	spring, springErr := t.parse(Spring)
	if _, quartzErr := t.parse(Quartz); springErr != nil && quartzErr != nil {
		return nil, springErr
	}
	var doubts []string
	if weekdayIsAmbiguous(t.weekday) {
		doubts = append(doubts, showReadings("weekday", t.weekday, spellWeekdays))
	}
	if dropStepsAfterNames(t.month, monthField) != t.month {
		doubts = append(doubts, showReadings("month", t.month, spellMonths))
	}
	if !isOpen(t.day) && !isOpen(t.weekday) {
		doubts = append(doubts, "both day fields are set, which Quartz refuses, Spring reads as both matching and robfig/cron as either; "+
			"put ? in one, give a list of schedules, or set dialect to spring")
	}
	if doubts != nil {
		return nil, errors.New(strings.Join(doubts, "; also, "))
	}
	return spring, springErr
}

func weekdayIsAmbiguous(text string) bool {
	for item := range strings.SplitSeq(text, ",") {
		day, _, _ := strings.Cut(item, "#")
		if strings.ContainsAny(day, "0123456789/") || item == "L" || item == "SUN-SUN" {
			return true
		}
	}
	return false
}

func showReadings(name, text string, spell func(string, Dialect) string) string {
	return fmt.Sprintf("%s %s is %s in Quartz and %s in Spring; write the names that you mean, or set dialect to quartz or spring",
		name, quote(text), spell(text, Quartz), spell(text, Spring))
}

// dropStepsAfterNames returns what Quartz makes of a field.
func dropStepsAfterNames(text string, f field) string {
	items := strings.Split(text, ",")
	for i, item := range items {
		if len(item) > 3 && f.isName(item[:3]) {
			items[i], _, _ = strings.Cut(item, "/")
		}
	}
	return strings.Join(items, ",")
}

const unreadable = "an error"

// spellWeekdays writes a dialect's reading of a weekday field in names.
func spellWeekdays(text string, dialect Dialect) string {
	if dialect == Quartz {
		text = dropStepsAfterNames(text, weekdayField(dialect))
	}
	c := cronPattern{text: cronText{weekday: text}}
	if c.parseWeekdays(dialect) != nil {
		return unreadable
	}
	items := spellRuns(members(c.fields.Dow), "-", func(n int) string { return weekdayNames[n] })
	for _, d := range c.nthDays {
		suffix := "L"
		if d.n > 0 {
			suffix = fmt.Sprintf("#%d", d.n)
		}
		items = append(items, weekdayNames[d.weekday]+suffix)
	}
	return strings.Join(items, ",")
}

func spellMonths(text string, dialect Dialect) string {
	if dialect == Quartz {
		text = dropStepsAfterNames(text, monthField)
	}
	set, err := monthField.in(dialect).set(text)
	if err != nil {
		return unreadable
	}
	return strings.Join(spellRuns(members(set), "-", func(n int) string { return monthNames[n-1] }), ",")
}
