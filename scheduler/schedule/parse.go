package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrNever marks a schedule that no date can satisfy, such as 30 February.
// One that has merely ended is valid; see [Timetable.Warnings].
var ErrNever = errors.New("never fires")

// MaxExpressions is the longest list that [Parse] takes.
const MaxExpressions = 100

const (
	maxExprBytes = 1000
	maxIntervals = 4 // counting the firings of n intervals takes 2^n terms
)

// recentPast, the start of 2025, is from where Parse looks for a firing that the
// calendars allow. Finding none takes long enough to be worth remembering.
const recentPast = 1_735_689_600_000

var errTooLong = fmt.Errorf("is too long; use at most %d bytes", maxExprBytes)

// Options are the parts of a job's timing beside its expressions.
type Options struct {
	Zone       *time.Location // nil for UTC
	Dialect    Dialect        // empty to infer it
	Start, End time.Time      // inclusive; zero for no bound. Intervals count from Start
	Exclude    []*Calendar
}

// Parse returns the timetable that fires whenever one of exprs does. It reports
// every bad expression, joined with [errors.Join].
//
// When the only fault is [ErrNever], the timetable is returned with the error,
// for callers that only want to show it.
func Parse(exprs []string, opts Options) (*Timetable, error) {
	if len(exprs) == 0 {
		return nil, errors.New(`no schedule given; use cron such as "30 2 * * *", @every 5m, or @manual`)
	}
	if len(exprs) > MaxExpressions {
		return nil, fmt.Errorf("a list of %d schedules is too long; use at most %d", len(exprs), MaxExpressions)
	}
	if err := opts.Dialect.check(); err != nil {
		return nil, err
	}
	t := newTimetable(opts)
	var errs []error
	if !opts.End.IsZero() && opts.End.Before(opts.Start) {
		errs = append(errs, fmt.Errorf("schedule %w: end %s is before start %s; swap them", ErrNever, t.format(opts.End), t.format(opts.Start)))
	}
	for _, expr := range exprs {
		if err := t.add(expr, opts.Dialect); err != nil {
			errs = append(errs, fmt.Errorf("schedule %s: %w", quote(expr), err))
		}
	}
	if slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, ErrNever) }) {
		return nil, errors.Join(errs...)
	}
	slices.Sort(t.instants)
	t.instants = slices.Compact(t.instants)
	t.terms = unionTerms(t.intervals)
	if len(t.calendars) > 0 && t.next(recentPast) == never {
		t.lastAllowed = min(t.last, recentPast)
	}
	return t, errors.Join(errs...)
}

func newTimetable(opts Options) *Timetable {
	t := &Timetable{
		zone: cmp.Or(opts.Zone, time.UTC), start: opts.Start, end: opts.End,
		last: lastInstant, calendars: slices.Clone(opts.Exclude),
	}
	if !opts.Start.IsZero() {
		t.first = max(0, instantOf(opts.Start.Add(time.Millisecond-1)))
	}
	if !opts.End.IsZero() {
		t.last = min(lastInstant, instantOf(opts.End))
	}
	t.lastAllowed = t.last
	return t
}

var macros = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

func (t *Timetable) add(expr string, dialect Dialect) error {
	if len(expr) > maxExprBytes {
		return errTooLong
	}
	word, rest, _ := strings.Cut(strings.Join(strings.Fields(expr), " "), " ")
	word = strings.ToLower(word)
	switch macro, isMacro := macros[word]; {
	case !strings.HasPrefix(word, "@"):
		return t.addCron(expr, dialect)
	case word == "@every":
		return t.addInterval(rest)
	case word == "@at":
		return t.addInstant(rest)
	case word == "@reboot":
		return errors.New("a cluster has no single start; run it from your deployment, or use @manual and trigger it")
	case !isMacro && word != "@manual":
		return fmt.Errorf("%s is unknown; use @hourly, @daily, @weekly, @monthly, @yearly, @every, @at or @manual", quote(word))
	case rest != "":
		return fmt.Errorf("%s takes nothing after it; remove %s, or use cron fields for another time", word, quote(rest))
	case isMacro:
		return t.addCron(macro, Unix)
	}
	return nil
}

func (t *Timetable) addCron(expr string, dialect Dialect) error {
	c, err := parseCron(expr, dialect)
	if err != nil {
		return err
	}
	t.wallRules = append(t.wallRules, wallRule{pattern: c, elapsed: c.text.followsElapsedTime()})
	if c.searchDay(0) == never {
		return fmt.Errorf("%w: there is no date %s; change the day or the month", ErrNever, c.describeDates())
	}
	return nil
}

func (t *Timetable) addInterval(text string) error {
	if dates, ok, err := parseDateInterval(text); ok {
		if err == nil {
			t.addDateInterval(dates)
		}
		return err
	}
	length, err := parseDuration(text)
	if err != nil {
		return err
	}
	if len(t.intervals) == maxIntervals {
		return fmt.Errorf("is one interval too many; a list may have %d in ms, s, m or h", maxIntervals)
	}
	t.intervals = append(t.intervals, interval{anchor: t.anchor(), length: length.Milliseconds()})
	return nil
}

func (t *Timetable) addDateInterval(dates dateInterval) {
	if !t.start.IsZero() {
		start := ceilDiv(t.anchor(), 1000)
		dates.anchor = wallAt(t.zone, start*1000)
		if firstInstant(t.zone, dates.anchor) != start { // the second pass of a repeated hour
			t.instants = append(t.instants, start*1000)
		}
	}
	t.wallRules = append(t.wallRules, wallRule{pattern: dates})
}

// anchor is the instant that intervals count from.
func (t *Timetable) anchor() int64 {
	if !t.start.IsZero() && t.start.Unix() < 0 {
		return t.start.UnixMilli()
	}
	return t.first
}

func (t *Timetable) addInstant(text string) error {
	at, err := ParseTime(text, t.zone)
	if err != nil {
		return err
	}
	t.instants = append(t.instants, at.UnixMilli())
	return nil
}
