package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// cronText holds an expression's fields as written, in upper case.
// The second is empty if there are five, and the year unless there are seven.
type cronText struct{ second, minute, hour, day, month, weekday, year string }

func isOpen(field string) bool { return field == "*" || field == "?" }

// followsElapsedTime reports whether this is a wildcard job to the daylight saving rule.
func (t cronText) followsElapsedTime() bool {
	return strings.ContainsAny(t.minute[:1]+t.hour[:1], "*/") || t.hour == "0/1"
}

func parseCron(expr string, dialect Dialect) (*cronPattern, error) {
	words := strings.Fields(strings.ToUpper(expr))
	if len(words) > 0 && strings.Contains(words[0], "TZ=") {
		return nil, errors.New("a zone does not go in the expression; set timezone instead")
	}
	if err := dialect.checkFieldCount(len(words)); err != nil {
		return nil, err
	}
	if len(words) == 5 {
		words, dialect = append([]string{""}, words...), Unix
	}
	text := cronText{words[0], words[1], words[2], words[3], words[4], words[5], ""}
	if len(words) == 7 {
		text.year, dialect = words[6], Quartz
	}
	if dialect == "" {
		return parseSixFields(text)
	}
	c, err := text.parse(dialect)
	if err == nil {
		err = dialect.checkDayFields(text)
	}
	return c, err
}

func (t cronText) parse(dialect Dialect) (*cronPattern, error) {
	c := &cronPattern{text: t}
	c.fields.Second, c.fields.Location = 1, time.UTC
	var err error
	read := func(f field, text string, set *uint64) {
		if err == nil && text != "" {
			*set, err = f.in(dialect).set(text)
		}
	}
	read(secondField, t.second, &c.fields.Second)
	read(minuteField, t.minute, &c.fields.Minute)
	read(hourField, t.hour, &c.fields.Hour)
	read(monthField, t.month, &c.fields.Month)
	if err == nil {
		err = c.parseDays(dialect)
	}
	if err == nil {
		err = c.parseWeekdays(dialect)
	}
	if err == nil && t.year != "" && t.year != "*" {
		c.years, err = yearField.list(t.year)
	}
	if err != nil {
		return nil, err
	}
	// Classic cron takes either day field, unless one of them begins with a star.
	if dialect != Unix || t.day[0] == '*' || t.weekday[0] == '*' {
		c.fields.Dom |= starBit
	}
	return c, nil
}

func dayItems(text string) []string {
	if text == "?" {
		text = "*"
	}
	return strings.Split(text, ",")
}

func (c *cronPattern) parseDays(dialect Dialect) error {
	items := dayItems(c.text.day)
	for _, item := range items {
		if !strings.HasPrefix(item, "L") && !strings.HasSuffix(item, "W") {
			set, err := dayField.in(dialect).set(item)
			if err != nil {
				return err
			}
			c.fields.Dom |= set
			continue
		}
		day, err := parseMonthDay(item)
		if err != nil {
			return err
		}
		if dialect == Quartz && len(items) > 1 && !day.fromEnd {
			return fmt.Errorf("day of the month %s has W in a list, of which Quartz uses one item; give a list of schedules instead", quote(c.text.day))
		}
		c.monthDays = append(c.monthDays, day)
	}
	return nil
}

func parseMonthDay(item string) (monthDay, error) {
	base, weekday := strings.CutSuffix(item, "W")
	if base == "L" {
		base = "L-0"
	}
	digits, fromEnd := strings.CutPrefix(base, "L-")
	n, ok := number(digits)
	switch {
	case !ok:
		return monthDay{}, fmt.Errorf("day of the month %s is not valid; use 1-31, L, L-3, 15W, LW or L-3W", quote(item))
	case fromEnd && n > 30:
		return monthDay{}, fmt.Errorf("day of the month %s is out of range; use L-0 to L-30", item)
	case !fromEnd && (n < 1 || n > 31):
		return monthDay{}, fmt.Errorf("day of the month %s is out of range; use 1W to 31W", item)
	}
	return monthDay{n: n, fromEnd: fromEnd, weekday: weekday}, nil
}

func (c *cronPattern) parseWeekdays(dialect Dialect) error {
	f := weekdayField(dialect)
	items := dayItems(c.text.weekday)
	if dialect == Quartz && c.text.weekday == "L" {
		items = []string{"SAT"}
	}
	for _, item := range items {
		if !strings.Contains(item, "#") && !strings.HasSuffix(item, "L") {
			set, err := f.set(item)
			if err != nil {
				return err
			}
			c.fields.Dow |= set
			continue
		}
		if dialect == Quartz && len(items) > 1 {
			return fmt.Errorf("weekday %s has # or L in a list, which Quartz cannot run; give a list of schedules instead", quote(c.text.weekday))
		}
		day, err := parseNthWeekday(f, item)
		if err != nil {
			return err
		}
		c.nthDays = append(c.nthDays, day)
	}
	return nil
}

func parseNthWeekday(f field, item string) (nthWeekday, error) {
	name, digits, counted := strings.Cut(item, "#")
	if !counted {
		name = strings.TrimSuffix(item, "L")
	}
	n, _ := number(digits)
	if name == "" || counted && (n < 1 || n > 5) {
		return nthWeekday{}, fmt.Errorf("weekday %s is not valid; write FRI#1 to FRI#5 for one of a month's Fridays, or FRIL for the last", quote(item))
	}
	value, err := f.value(name)
	return nthWeekday{weekday: time.Weekday(f.bit(value)), n: n}, err
}
