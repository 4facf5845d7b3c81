package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// CalendarSpec is a calendar as written. It excludes whatever any entry names.
type CalendarSpec struct {
	Dates    List `yaml:"dates,omitempty" json:"dates,omitempty"`       // 2027-12-25, 2027-12-24..2028-01-02
	Yearly   List `yaml:"yearly,omitempty" json:"yearly,omitempty"`     // 12-25, Dec 25, 12-24..01-02
	Monthly  List `yaml:"monthly,omitempty" json:"monthly,omitempty"`   // 1, 10-15, L
	Weekdays List `yaml:"weekdays,omitempty" json:"weekdays,omitempty"` // sat, Sunday, mon-fri
	Hours    List `yaml:"hours,omitempty" json:"hours,omitempty"`       // 22:00-06:00, without its end
	Cron     List `yaml:"cron,omitempty" json:"cron,omitempty"`         // five fields cover whole minutes
	// Dialect is how Cron is read.
	Dialect Dialect `yaml:"dialect,omitempty" json:"dialect,omitempty"`
}

// A List is entries as they were typed. In YAML, one entry needs no brackets.
type List []string

// UnmarshalYAML reads a list or a single entry.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

const maxCalendarEntries = 10_000

// NewCalendar checks a spec and reports every bad entry, joined with [errors.Join].
func NewCalendar(name string, spec CalendarSpec) (*Calendar, error) {
	if err := spec.Dialect.check(); err != nil {
		return nil, fmt.Errorf("calendar %s: %w", quote(name), err)
	}
	c := &Calendar{name: name}
	var errs []error
	read := func(key string, entries List, limit int, add func(string) error) {
		if len(entries) > limit {
			errs = append(errs, fmt.Errorf("calendar %s: %s has %d entries; use at most %d", quote(name), key, len(entries), limit))
			return
		}
		for _, entry := range entries {
			err := errTooLong
			if len(entry) <= maxExprBytes {
				err = add(strings.TrimSpace(entry))
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("calendar %s: %s %s: %w", quote(name), key, quote(entry), err))
			}
		}
	}
	read("dates", spec.Dates, maxCalendarEntries, c.addDates)
	read("yearly", spec.Yearly, maxCalendarEntries, c.addYearly)
	read("monthly", spec.Monthly, MaxExpressions, c.addMonthly)
	read("weekdays", spec.Weekdays, MaxExpressions, c.addWeekdays)
	read("hours", spec.Hours, MaxExpressions, c.addHours)
	read("cron", spec.Cron, MaxExpressions, func(expr string) error { return c.addCron(expr, spec.Dialect) })
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return c, nil
}

// parseDays reads a day or two days with ".." between them, in one of the layouts.
func parseDays(text string, layouts ...string) (first, last int64, ok bool) {
	parse := func(text string) (int64, bool) {
		for _, layout := range layouts {
			if date, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
				return date.Unix() / secondsPerDay, true
			}
		}
		return 0, false
	}
	from, to, ranged := strings.Cut(text, "..")
	if !ranged {
		to = from
	}
	first, firstOK := parse(from)
	last, lastOK := parse(to)
	return first, last, firstOK && lastOK
}

func (c *Calendar) addDates(text string) error {
	first, last, ok := parseDays(text, "2006-1-2")
	if !ok {
		return errors.New("not a valid date; write 2027-12-25, or 2027-12-24..2028-01-02 for a range")
	}
	if last < first {
		return errors.New("the range runs backwards; put the earlier date first")
	}
	if dateOf(last).Year() > yearField.high {
		return fmt.Errorf("the year is out of range; use at most %d", yearField.high)
	}
	c.dates = append(c.dates, stretch{first, last + 1})
	c.lastNamedDay = max(c.lastNamedDay, last)
	return nil
}

func (c *Calendar) addYearly(text string) error {
	// With no year these parse in year 0, a leap year.
	first, last, ok := parseDays(text, "1-2", "Jan 2", "January 2", "2 Jan", "2 January")
	if !ok {
		return errors.New("not a valid day of the year; write the month first, as in 12-25, Dec 25 or 12-24..01-02")
	}
	for day := first; ; day++ {
		if day == dayOf(1, time.January, 1) {
			day = dayOf(0, time.January, 1)
		}
		_, month, n := dateOf(day).Date()
		c.yearly[month] |= 1 << n
		if day == last {
			return nil
		}
	}
}

func (c *Calendar) addMonthly(text string) error {
	if strings.EqualFold(text, "last") {
		text = "L"
	}
	if len(strings.Fields(text)) != 1 {
		return errors.New("not a valid day of the month; write 15, 10-15, or L for the last")
	}
	return c.addCron("* * "+text+" * *", Unix)
}

func (c *Calendar) addWeekdays(text string) error {
	text = strings.ToUpper(strings.Join(strings.Fields(text), ""))
	for weekday, short := range weekdayNames {
		text = strings.ReplaceAll(text, strings.ToUpper(time.Weekday(weekday).String()), short)
	}
	set, err := weekdayField(Unix).set(text)
	if err != nil || strings.ContainsAny(text, "0123456789") {
		return errors.New("not a weekday's name; write sat, Sunday or mon-fri (numbers differ between dialects)")
	}
	c.weekdays |= set
	return nil
}

func (c *Calendar) addHours(text string) error {
	if hour, ok := number(text); ok && hour < 24 {
		text = fmt.Sprintf("%d:00-%d:00", hour, hour+1)
	}
	fromText, toText, _ := strings.Cut(text, "-")
	from, fromOK := parseClock(fromText)
	to, toOK := parseClock(toText)
	switch {
	case !fromOK || !toOK:
		return errors.New("not a range of times; write it like 09:00-17:30 or 22:00-06:00")
	case from == to:
		return errors.New("the range is empty; write 00:00-24:00 for the whole day")
	case from < to:
		c.hours = append(c.hours, stretch{from, to})
	default:
		c.hours = append(c.hours, stretch{from, secondsPerDay}, stretch{0, to})
	}
	return nil
}

func parseClock(text string) (second int64, ok bool) {
	if text = strings.TrimSpace(text); strings.Count(text, ":") == 1 {
		text += ":00"
	}
	if text == "24:00:00" {
		return secondsPerDay, true
	}
	clock, err := time.Parse(time.TimeOnly, text)
	return int64(clock.Hour()*3600 + clock.Minute()*60 + clock.Second()), err == nil
}

func (c *Calendar) addCron(expr string, dialect Dialect) error {
	p, err := parseCron(expr, dialect)
	if err != nil {
		return err
	}
	if p.text.second == "" {
		p.fields.Second = wholeMinute
	}
	if p.fields.Second&p.fields.Minute == wholeMinute && p.fields.Hour == bitRange(0, 23) {
		c.dayCrons = append(c.dayCrons, p)
	} else {
		c.crons = append(c.crons, p)
	}
	c.lastNamedDay = max(c.lastNamedDay, p.lastNamedDay())
	return nil
}
