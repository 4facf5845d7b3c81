package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field is the grammar of one cron field: lists of values, ranges and steps.
type field struct {
	name      string
	low, high int
	cycle     int      // the length of one turn, for ranges that wrap; 0 if they may not
	names     []string // in order, from firstName
	firstName int
	dialect   Dialect
}

var (
	monthNames   = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
	weekdayNames = strings.Fields("SUN MON TUE WED THU FRI SAT")

	secondField = field{name: "second", high: 59, cycle: 60}
	minuteField = field{name: "minute", high: 59, cycle: 60}
	hourField   = field{name: "hour", high: 23, cycle: 24}
	dayField    = field{name: "day of the month", low: 1, high: 31, cycle: 31}
	monthField  = field{name: "month", low: 1, high: 12, cycle: 12, names: monthNames, firstName: 1}
	yearField   = field{name: "year", low: 1970, high: 2199}
)

func (f field) in(dialect Dialect) field {
	f.dialect = dialect
	return f
}

func weekdayField(dialect Dialect) field {
	f := field{name: "weekday", high: 7, cycle: 7, names: weekdayNames, dialect: dialect}
	if dialect == Quartz {
		f.low, f.firstName = 1, 1
	}
	return f
}

func (f field) isWeekday() bool { return f.cycle == 7 }

func (f field) isName(text string) bool { return slices.Contains(f.names, text) }

// set parses a field into a bit set.
func (f field) set(text string) (set uint64, err error) {
	err = f.each(text, func(value int) { set |= 1 << f.bit(value) })
	return set, err
}

// bit numbers weekdays as robfig and package time do.
func (f field) bit(value int) int {
	if f.isWeekday() {
		return (value - f.firstName) % 7
	}
	return value
}

func (f field) list(text string) (values []int, err error) {
	err = f.each(text, func(value int) { values = append(values, value) })
	slices.Sort(values)
	return slices.Compact(values), err
}

func (f field) each(text string, add func(value int)) error {
	for item := range strings.SplitSeq(text, ",") {
		low, high, step, err := f.item(item)
		if err != nil {
			return err
		}
		for value := low; value <= high; value += step {
			if value > f.high {
				add(value - f.cycle)
			} else {
				add(value)
			}
		}
	}
	return nil
}

// item parses one item of a list. In a range that wraps, high is beyond f.high.
func (f field) item(text string) (low, high, step int, err error) {
	base, stepText, stepped := strings.Cut(text, "/")
	step = 1
	if stepped {
		if step, err = f.step(base, stepText); err != nil {
			return 0, 0, 0, err
		}
	}
	switch from, to, ranged := strings.Cut(base, "-"); {
	case base == "*" || base == "" && stepped && f.dialect != Unix:
		low, high = f.low, f.high
		if f.isWeekday() && f.dialect == Spring {
			low = 1
		}
	case ranged:
		low, high, err = f.span(from, to)
	default:
		low, err = f.value(base)
		high = low
		if stepped {
			high = f.high
		}
	}
	return low, high, step, err
}

func (f field) step(base, text string) (int, error) {
	if from, _, _ := strings.Cut(base, "-"); f.dialect == Quartz && f.isName(from) {
		return 0, fmt.Errorf("%s %s has a step after a name, which Quartz ignores; list the values that you mean", f.name, quote(base+"/"+text))
	}
	longest := f.cycle
	if f.dialect == Quartz || f.cycle == 0 {
		longest = f.high
	}
	step, ok := number(text)
	if !ok || step < 1 {
		return 0, fmt.Errorf("%s %s needs a step of 1-%d after the /", f.name, quote(base+"/"+text), longest)
	}
	if step > longest {
		return 0, fmt.Errorf("%s step %d is out of range; use 1-%d, or @every for a longer interval", f.name, step, longest)
	}
	return step, nil
}

func (f field) span(from, to string) (low, high int, err error) {
	text := quote(from + "-" + to)
	if from == "" || to == "" || from == "*" {
		return 0, 0, fmt.Errorf("%s range %s needs a value at each end, such as %d-%d", f.name, text, f.low, f.high)
	}
	if low, err = f.value(from); err != nil {
		return 0, 0, err
	}
	if high, err = f.value(to); err != nil {
		return 0, 0, err
	}
	if f.dialect == Quartz && f.isName(from) != f.isName(to) {
		return 0, 0, fmt.Errorf("%s range %s mixes a name and a number; use names at both ends", f.name, text)
	}
	if f.isWeekday() && f.dialect == Spring && low == 7 {
		low = 0
	}
	if high < low && f.cycle == 0 {
		return 0, 0, fmt.Errorf("%s range %s runs backwards; write %d-%d", f.name, text, high, low)
	}
	if high < low {
		high += f.cycle
	}
	return low, high, nil
}

func (f field) value(text string) (int, error) {
	if text == "SUN" && f.isWeekday() && f.dialect == Spring {
		return 7, nil
	}
	if i := slices.Index(f.names, text); i >= 0 {
		return f.firstName + i, nil
	}
	value, ok := number(text)
	switch {
	case text == "":
		return 0, fmt.Errorf("%s has an empty item; remove the extra comma or add a value", f.name)
	case text == "?":
		return 0, fmt.Errorf(`%s is "?", which may only stand alone in a day field; use *, and mind that six or seven fields start with seconds`, f.name)
	case !ok && len(text) > 3 && f.isName(text[:3]):
		return 0, fmt.Errorf("%s %s is not valid; names have three letters, such as %s", f.name, quote(text), text[:3])
	case !ok:
		return 0, fmt.Errorf("%s %s is not valid; use %s", f.name, quote(text), f.allowed())
	case value < f.low || value > f.high:
		return 0, fmt.Errorf("%s %d is out of range; use %s", f.name, value, f.allowed())
	}
	return value, nil
}

func (f field) allowed() string {
	text := fmt.Sprintf("%d-%d", f.low, f.high)
	if f.names != nil {
		text += " or " + f.names[0] + "-" + f.names[len(f.names)-1]
	}
	return text
}

// number reads digits and nothing else.
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}

// quote makes a user's text fit for a message.
func quote(text string) string {
	const longest = 120
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strconv.Quote(text)
}
