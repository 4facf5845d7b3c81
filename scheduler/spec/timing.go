package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/scheduler/schedule"
)

// maxShared is how many Times, and how many policies, a Compiler remembers before it starts afresh.
const maxShared = 1 << 14

// timingKey is the keys of a job that decide its timing.
type timingKey struct {
	schedule, exclude   string // joined
	schedules, excludes int
	zone                string
	dialect             schedule.Dialect
	start, end          time.Time
	paused              bool
}

func (c *Compiler) timesOf(job *Job, errs *Errors) *Times {
	key := timingKey{
		strings.Join(job.Schedule, "\x00"), strings.Join(job.Exclude, "\x00"), len(job.Schedule), len(job.Exclude),
		job.Timezone, job.Dialect, job.Start.UTC(), job.End.UTC(), job.Paused,
	}
	if known := c.times.get(key); known != nil {
		return known
	}
	before := len(*errs)
	options, calendars := c.options(job, errs)
	times := &Times{
		Schedule: slices.Clone(job.Schedule), Timezone: job.Timezone, Dialect: job.Dialect,
		Start: job.Start, End: job.End, Exclude: slices.Clone(job.Exclude), Paused: job.Paused,
		Timetable: parseSchedule(job.Schedule, options, errs), Timing: timingText(job, calendars),
	}
	if len(*errs) == before && !times.Timetable.OneOff() {
		c.times.put(key, times)
	}
	return times
}

// options leaves out what is wrong, so that the schedule can still be checked.
// It also returns the hashes of the job's calendars.
func (c *Compiler) options(job *Job, errs *Errors) (options schedule.Options, calendars []uint64) {
	options = schedule.Options{Zone: time.UTC, Start: job.Start, End: job.End}
	if zone, err := schedule.LoadZone(job.Timezone); err != nil {
		errs.addf("timezone", "%v", err)
	} else {
		options.Zone = zone
	}
	if job.Dialect == "" || checkChoice(errs, "dialect", job.Dialect, schedule.Unix, schedule.Quartz, schedule.Spring) {
		options.Dialect = job.Dialect
	}
	if !checkYear(errs, "start", job.Start) {
		options.Start = time.Time{}
	}
	if !checkYear(errs, "end", job.End) {
		options.End = time.Time{}
	} else if !job.End.IsZero() && job.End.Before(job.Start) {
		errs.addf("end", "%s is before the start, %s; move one of them", job.End.Format(time.RFC3339), job.Start.Format(time.RFC3339))
		options.End = time.Time{}
	}
	if !checkLength(errs, "exclude", len(job.Exclude), MaxExcludes) {
		return options, nil
	}
	for i, name := range job.Exclude {
		if calendar, known := c.calendars[name]; !known {
			errs.addAt([]string{"exclude", strconv.Itoa(i)}, "%s", undefined(name, "calendars", c.calendars))
		} else if calendar.Calendar != nil {
			options.Exclude, calendars = append(options.Exclude, calendar.Calendar), append(calendars, calendar.hash)
		}
	}
	return options, calendars
}

// checkYear keeps to the times that RFC 3339 can write in any zone.
func checkYear(errs *Errors, key string, t time.Time) bool {
	if year := t.Year(); !t.IsZero() && (year < 1900 || year > 9998) {
		errs.addf(key, "the year %d is out of range; use 1900 to 9998", year)
		return false
	}
	return true
}

func parseSchedule(exprs Schedule, options schedule.Options, errs *Errors) *schedule.Timetable {
	if len(exprs) == 0 {
		errs.addf("schedule", `is missing; give one such as "30 2 * * *", "@every 5m" or "@manual"`)
		return nil
	}
	timetable, err := schedule.Parse(exprs, options)
	if err != nil {
		for _, err := range each(err) {
			errs.addf("schedule", "%s", strings.TrimPrefix(err.Error(), "schedule "))
		}
	}
	return timetable
}

// timingText writes the sorted expressions between bars, then ";key=value" for
// each key that is not at its default. Stored records hold it: never change it.
func timingText(job *Job, calendars []uint64) string {
	exprs := make([]string, len(job.Schedule))
	for i, expr := range job.Schedule {
		exprs[i] = strings.Join(strings.Fields(expr), " ")
	}
	slices.Sort(exprs)
	text := strings.Join(slices.Compact(exprs), "|")
	if job.Timezone != DefaultTimezone {
		text += ";tz=" + job.Timezone
	}
	if job.Dialect != "" {
		text += ";dialect=" + string(job.Dialect)
	}
	if !job.Start.IsZero() {
		text += ";start=" + job.Start.UTC().Format(time.RFC3339Nano)
	}
	if !job.End.IsZero() {
		text += ";end=" + job.End.UTC().Format(time.RFC3339Nano)
	}
	if len(calendars) > 0 {
		slices.Sort(calendars)
		text += fmt.Sprintf(";exclude=%016x", xxhash.Sum64(fmt.Append(nil, slices.Compact(calendars))))
	}
	if job.Paused {
		text += ";paused"
	}
	return text
}

// ParseTiming rebuilds a timetable from [Compiled.Timing], without its
// calendars, which the text does not hold. It returns nil for a paused job.
func ParseTiming(timing string) (*schedule.Timetable, error) {
	parts := strings.Split(timing, ";")
	options := schedule.Options{Zone: time.UTC}
	for _, part := range parts[1:] {
		var err error
		switch key, value, _ := strings.Cut(part, "="); key {
		case "tz":
			options.Zone, err = schedule.LoadZone(value)
		case "dialect":
			options.Dialect = schedule.Dialect(value)
		case "start":
			options.Start, err = time.Parse(time.RFC3339Nano, value)
		case "end":
			options.End, err = time.Parse(time.RFC3339Nano, value)
		case "exclude":
		case "paused":
			return nil, nil
		default:
			err = fmt.Errorf("unknown key %q", key)
		}
		if err != nil {
			return nil, fmt.Errorf("stored timing %q: %w", timing, err)
		}
	}
	return schedule.Parse(strings.Split(parts[0], "|"), options)
}

// calendar is a named calendar of the table. Calendar is nil if it has mistakes.
type calendar struct {
	*schedule.Calendar
	hash uint64
}

func newCalendar(name string, spec schedule.CalendarSpec, errs *Errors) calendar {
	path := []string{"calendars", name}
	if fault := nameFault(name); fault != "" {
		errs.addAt(path, "its name %s", fault)
	}
	parsed, err := schedule.NewCalendar(name, spec)
	if err != nil {
		for _, err := range each(err) {
			errs.addAt(path, "%s", strings.TrimPrefix(err.Error(), fmt.Sprintf("calendar %q: ", name)))
		}
		return calendar{}
	}
	return calendar{parsed, hashCalendar(spec)}
}

// hashCalendar ignores the order of a calendar's lists.
func hashCalendar(spec schedule.CalendarSpec) uint64 {
	var keys map[string]any
	text, _ := json.Marshal(spec) // it holds only text, numbers and lists of them
	_ = json.Unmarshal(text, &keys)
	for _, value := range keys {
		if list, ok := value.([]any); ok {
			order.By(list, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	text, _ = json.Marshal(keys)
	return xxhash.Sum64(text)
}
