package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

// The kinds of trigger, by their names in the database.
const (
	cronTrigger     = "CRON"
	simpleTrigger   = "SIMPLE"
	calendarTrigger = "CAL_INT"
	dailyTrigger    = "DAILY_I"
)

const forever = -1 // as a repeat count

type trigger struct {
	quartzKey
	notes
	job  quartzKey
	line int
	kind string

	description, calendar string
	data                  jobData
	priority              int
	statesPriority        bool
	stopped               bool
	misfire               string // an instruction's name or number
	zone                  string // as Java or Windows names it
	start, end            bound

	expr            string // cron
	interval, count int64  // simple: milliseconds, and firings after the first
	unit            string // of the interval, for the calendar and daily kinds
	weekdays, hours string // daily, as the database has them
}

// A bound is a start or end. With isWall, it had no offset and is held as UTC.
type bound struct {
	at     time.Time
	isWall bool
}

// convertTrigger returns the timing and misfire policy of a job with just this trigger.
func (o *output) convertTrigger(t *trigger) job {
	j := job{line: t.line, notes: slices.Clone(t.notes)}
	j.Priority, j.Timezone = t.priority, o.Timezone
	if t.zone != "" {
		j.Timezone = ianaZone(&j, t.zone)
	}
	j.Start, j.End = o.place(&j, t.start), o.place(&j, t.end)
	j.Misfire = t.misfirePolicy(&j)
	if t.calendar != "" {
		j.Exclude = []string{nameOf(t.calendar)}
		j.notef(t.line, "calendar %s is empty, because Quartz keeps calendars as Java objects; fill it in under calendars", quote(t.calendar))
	}
	comment := fmt.Sprintf("Line %d, trigger %s", t.line, t)
	if t.description != "" {
		comment += " (" + t.description + ")"
	}
	if err := t.setSchedule(&j); err != nil {
		j.park("trigger %s %v", quote(t.String()), err)
	} else if table, err := o.check(&j); err != nil {
		j.park("%v%s", err, t.misreadHint(err))
	} else {
		comment += ": " + table.Describe()
	}
	j.comments = []string{comment}
	return j
}

func (t *trigger) misreadHint(err error) string {
	if t.kind != cronTrigger || errors.Is(err, schedule.ErrNever) {
		return ""
	}
	return ". Quartz accepts some such text and misreads it, ignoring a part: see when it really fired"
}

// place puts a time with no offset in the JVM's zone, as Quartz does even if the trigger has its own.
func (o *output) place(j *job, b bound) time.Time {
	name := j.Timezone
	if b.isWall {
		name = cmp.Or(o.Timezone, name)
	}
	zone, err := schedule.LoadZone(name)
	if err != nil || b.at.IsZero() {
		return b.at
	}
	if !b.isWall {
		return b.at.In(zone)
	}
	if o.Timezone == "" {
		j.notef(j.line, "a time with no offset is read in %s, but Quartz read it in the JVM's zone; give --timezone if that differs", zone)
	}
	at, _ := schedule.ParseTime(b.at.Format("2006-01-02T15:04:05.999"), zone) // valid, as it was just formatted
	return at
}

var monthEndWeekday = lazy.Regexp(`(?i)\b(31|L-(28|29|30))W\b`)

func (t *trigger) setSchedule(j *job) error {
	switch t.kind {
	case cronTrigger:
		j.Schedule, j.Dialect = spec.Schedule{strings.Join(strings.Fields(t.expr), " ")}, schedule.Quartz
		if strings.HasPrefix(j.Schedule[0], "@") {
			return fmt.Errorf("has %s, which is not a Quartz expression", quote(t.expr))
		}
		if day := monthEndWeekday().FindString(t.expr); day != "" {
			j.notef(t.line, "Quartz may misread %s in a month that lacks that day; here such a month has no firing", day)
		}
		return nil
	case simpleTrigger:
		return t.setSimple(j)
	case calendarTrigger:
		return t.setCalendarInterval(j)
	case dailyTrigger:
		return t.setDaily(j)
	}
	return fmt.Errorf("is of the kind %s, which cannot be read; write its schedule", quote(t.kind))
}

const century = 100 * 365 * 24 * time.Hour

func (t *trigger) setSimple(j *job) error {
	switch {
	case t.count != forever && j.Start.IsZero():
		return fmt.Errorf("fires %d time(s) each time Quartz loads the file, which has no equivalent; use @at, or @every with start and end", t.count+1)
	case t.count == 0:
		j.Schedule, j.Start = spec.Schedule{"@at " + formatTime(j.Start)}, time.Time{}
		return nil
	case t.count < forever || t.interval < 1 || t.interval > century.Milliseconds():
		return fmt.Errorf("repeats %d times every %d ms, which is out of range; write its schedule", t.count, t.interval)
	}
	length := time.Duration(t.interval) * time.Millisecond
	t.setEvery(j, elapsed(length))
	if t.count == forever {
		return nil
	}
	if t.count > int64(century/length) {
		j.notef(t.line, "the repeat count of %d lasts over a century, so it is left out", t.count)
	} else if last := j.Start.Add(time.Duration(t.count) * length); j.End.IsZero() || last.Before(j.End) {
		j.End = last
	}
	return nil
}

// elapsed writes a length in its largest whole unit short of d, which follows the wall clock.
func elapsed(length time.Duration) string {
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second} {
		if length%unit == 0 {
			return fmt.Sprintf("%d%c", length/unit, "hms"[i])
		}
	}
	return fmt.Sprintf("%dms", length.Milliseconds())
}

func (t *trigger) setEvery(j *job, length string) {
	j.Schedule = spec.Schedule{"@every " + length}
	if j.Start.IsZero() {
		j.notef(t.line, "Quartz counted this interval from when it loaded the file; here it counts from 1970, so set start if the phase matters")
	}
}

func (t *trigger) setCalendarInterval(j *job) error {
	suffix := map[string]string{"SECOND": "s", "MINUTE": "m", "HOUR": "h", "DAY": "d", "WEEK": "w", "MONTH": "mo", "YEAR": "mo"}[t.unit]
	if suffix == "" {
		return fmt.Errorf("has the interval unit %s, which is unknown; write its schedule", quote(t.unit))
	}
	n := t.interval
	if t.unit == "YEAR" {
		n *= 12
	}
	if suffix == "mo" && j.Start.Day() > 28 {
		j.notef(t.line, "after a shorter month this returns to day %d, where Quartz may have stayed on the earlier day", j.Start.Day())
	}
	t.setEvery(j, strconv.FormatInt(n, 10)+suffix)
	return nil
}

// Misfire instructions in order of their numbers, from -1.
var (
	cronInstructions   = []string{"IGNOREMISFIREPOLICY", "SMARTPOLICY", "FIREONCENOW", "DONOTHING"}
	simpleInstructions = []string{
		"IGNOREMISFIREPOLICY", "SMARTPOLICY", "FIRENOW",
		"RESCHEDULENOWWITHEXISTINGREPEATCOUNT", "RESCHEDULENOWWITHREMAININGREPEATCOUNT",
		"RESCHEDULENEXTWITHREMAININGCOUNT", "RESCHEDULENEXTWITHEXISTINGCOUNT",
	}
)

func (t *trigger) misfirePolicy(j *job) spec.Misfire {
	known := cronInstructions
	if t.kind == simpleTrigger {
		known = simpleInstructions
	}
	name := strings.TrimPrefix(strings.ReplaceAll(strings.ToUpper(cmp.Or(t.misfire, "0")), "_", ""), "MISFIREINSTRUCTION")
	if n, err := strconv.Atoi(name); err == nil && n >= -1 && n < len(known)-1 {
		name = known[n+1]
	}
	if !slices.Contains(known, name) {
		j.notef(t.line, "the misfire instruction %s is not one for this kind of trigger; Quartz's default is used", quote(t.misfire))
		name = "SMARTPOLICY"
	}
	repeats := t.kind == simpleTrigger && t.count != 0
	switch {
	case name == "IGNOREMISFIREPOLICY":
		j.notef(t.line, "Quartz ran every missed firing; run_all runs the newest %d, unless you raise max_catch_up", spec.DefaultMaxCatchUp)
		return spec.MisfireRunAll
	case name == "DONOTHING", strings.HasPrefix(name, "RESCHEDULENEXT"), name == "SMARTPOLICY" && repeats && t.count == forever:
		return spec.MisfireSkip
	case repeats:
		j.notef(t.line, "after a misfire Quartz restarted this interval from that moment; here one run catches up, and the times and the end stay put")
	}
	return spec.MisfireRunOnce
}
