package schedule_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/schedule"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestErrorsNameTheValueAndTheFix(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"0 25 * * *":              `schedule "0 25 * * *": hour 25 is out of range; use 0-23`,
		"* * * *":                 "has 4 fields; use 5",
		"*/90 * * * *":            "step 90 is out of range",
		"*-5 * * * *":             "needs a value at each end",
		"0 0 1,,15 * *":           "empty item",
		"0 0 * * MONDAY":          "names have three letters, such as MON",
		"0 0 12 * ?":              `five fields take no "?"`,
		"0 12 * * ? *":            "start with seconds",
		"CRON_TZ=UTC":             "set timezone",
		"0 0 9 ? * 2-6":           `weekday "2-6" is MON-FRI in Quartz and TUE-SAT in Spring`,
		"0 0 9 ? * 6#3":           "FRI#3 in Quartz and SAT#3 in Spring",
		"0 0 9 * * 0":             "an error in Quartz and SUN in Spring",
		"0 0 9 ? * L":             "SAT in Quartz and an error in Spring",
		"0 0 9 ? * */2":           "SUN,TUE,THU,SAT in Quartz and SUN,MON,WED,FRI in Spring",
		"0 0 9 ? * MON-FRI/2":     "MON-FRI in Quartz and MON,WED,FRI in Spring",
		"0 0 9 ? * SUN-SUN":       "SUN in Quartz and SUN-SAT in Spring",
		"0 0 9 1 JAN/3 ?":         "JAN in Quartz and JAN,APR,JUL,OCT in Spring",
		"0 0 9 13 * FRI":          "both day fields are set",
		"0 0 9 ? * MON-FRI/2 *":   "a step after a name, which Quartz ignores",
		"0 0 9 1W,15W * ? *":      "W in a list",
		"0 0 9 ? * SAT,SUN,L *":   "# or L in a list",
		"0 0 9 * * ? 28":          "year 28 is out of range",
		"@every 5":                "has no unit; write 5s",
		"@every 0s":               "too short; use 10ms or more",
		"@every -5m":              "too short",
		"@every 0d":               "more than zero",
		"@every 1d12h":            "one of d, w and mo alone",
		"@every 1y":               "12mo",
		"@every 10500us":          "whole milliseconds",
		"@at tomorrow":            "write it like 2027-03-01",
		"@daily 9:00":             "takes nothing after it",
		"@reboot":                 "no single start",
		"@dayly":                  "use @hourly, @daily",
		strings.Repeat("1,", 600): "at most 1000 bytes",
	} {
		table, err := schedule.Parse([]string{expr}, schedule.Options{})
		wantError(t, err, want)
		if table != nil || errors.Is(err, schedule.ErrNever) {
			t.Errorf("%s was taken for an impossible schedule", expr)
		}
	}
}

func TestEveryBadExpressionOfAListIsReported(t *testing.T) {
	t.Parallel()
	_, err := schedule.Parse([]string{"61 * * * *", "@daily", "@every 1"}, schedule.Options{})
	wantError(t, err, "minute 61")
	wantError(t, err, "no unit")
}

func TestLimitsAreStated(t *testing.T) {
	t.Parallel()
	for want, exprs := range map[string][]string{
		"no schedule": nil, "at most 100": slices.Repeat([]string{"@daily"}, 101), "may have 4": slices.Repeat([]string{"@every 1h"}, 5),
	} {
		_, err := schedule.Parse(exprs, schedule.Options{})
		wantError(t, err, want)
	}
	_, err := schedule.Parse([]string{"@daily"}, schedule.Options{Dialect: "aws"})
	wantError(t, err, "use unix, quartz or spring")
}

func TestOnlyImpossibleSchedulesAreErrNever(t *testing.T) {
	t.Parallel()
	for _, expr := range []string{"0 0 30 2 *", "0 0 0 31 4,6 ?", "0 0 0 29 2 ? 2029-2031", "0 0 0 L-30 2 ?"} {
		table, err := schedule.Parse([]string{expr}, schedule.Options{})
		if !errors.Is(err, schedule.ErrNever) || !table.Next(time.Time{}).IsZero() {
			t.Errorf("%s: got %v", expr, err)
		}
	}
	if _, err := schedule.Parse([]string{"@daily"}, schedule.Options{Start: time.Unix(2e9, 0), End: time.Unix(1e9, 0)}); !errors.Is(err, schedule.ErrNever) {
		t.Errorf("an end before the start: got %v", err)
	}
	parse(t, schedule.Options{End: time.Unix(1e9, 0)}, "@at 2001-01-01", "0 0 0 * * ? 2005", "0 0 30 2 MON")
}

func TestSpringReadsWeekdaysItsOwnWay(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{ // days of January 2027, which starts on a Friday
		"* * 1": "04 11", "* * 0": "03 10", "* * 7": "03 10", "? * 6L": "30", "? * 6#3": "16", "* * */2": "01 03 04 06",
		"* * MON-FRI/2": "01 04 06", "* * SUN-SUN": "01 02 03", "* * SUN-TUE": "03 04 05 10", "10-20 * FRI": "15", "? * 1#1,5#2": "04 08",
	} {
		table := parse(t, schedule.Options{Dialect: schedule.Spring}, "0 0 9 "+fields)
		days := strings.Fields(want)
		got := firings(table, instant(t, "2027-01-01T00:00:00Z"), len(days))
		if !slices.EqualFunc(got, days, func(got, day string) bool { return got == "2027-01-"+day+"T09:00:00Z" }) {
			t.Errorf("%s: got %v, want days %s", fields, got, want)
		}
	}
}

func TestLoadZoneSuggests(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"Local": "depends on the host", "Europe/Berln": "mean Europe/Berlin?", "Australia/Sidney": "mean Australia/Sydney?",
		"america/new york": "mean America/New_York?", "America/NewYork": "mean America/New_York?", "Tokyo": "mean Asia/Tokyo?",
		"Europ/Paris": "mean Europe/Paris?", "PST": "mean America/Los_Angeles?", "utc": "mean UTC?",
		"Mars/Olympus": "an IANA name", "posixrules": "an IANA name", "+02:00": "an IANA name", "Europe/": "an IANA name",
	} {
		_, err := schedule.LoadZone(name)
		wantError(t, err, want)
	}
}

func TestParseTime(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"2027-06-01":                  "2027-06-01T04:00:00Z",
		" 2027-06-01 09:30 ":          "2027-06-01T13:30:00Z",
		"2027-06-01t09:30:15.25z":     "2027-06-01T09:30:15.25Z",
		"2027-06-01T09:30+02:00":      "2027-06-01T07:30:00Z",
		"2027-06-01 09:30:00 +02:00":  "2027-06-01T07:30:00Z",
		"2027-03-14T02:30:00":         "2027-03-14T07:00:00Z",
		"2027-11-07T01:30:00":         "2027-11-07T05:30:00Z",
		"2027-11-07T01:30:00.5-05:00": "2027-11-07T06:30:00.5Z",
	} {
		if got, err := schedule.ParseTime(text, zone(t, "America/New_York")); err != nil || !got.Equal(instant(t, want)) {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "01/02/2027", "2027-02-30", "2027-01-01T25:00"} {
		_, err := schedule.ParseTime(text, nil)
		wantError(t, err, "not a valid time")
	}
}

func FuzzParse(f *testing.F) {
	for i, expr := range []string{
		"*/5 9-17 * * MON-FRI", "0 0 22-2/2 L-3W NOV-FEB ? 2027-2040/4", "0 0 9 ? * 6#3", "0 0 9 1,L * FRIL", "0 0 */2 * 7",
		"@every 1500ms", "@every 2mo", "@at 2027-03-14T02:30", "@weekly", "2027-12-24..2028-01-02", "22:00-06:00", "Dec 25",
	} {
		f.Add(expr, uint8(i), int64(1_800_000_000+i*3_000_000))
	}
	loc := zone(f, "America/New_York")
	f.Fuzz(func(t *testing.T, expr string, dialect uint8, second int64) {
		entry := schedule.List{expr}
		if c, err := schedule.NewCalendar("c", schedule.CalendarSpec{Dates: entry, Yearly: entry, Monthly: entry, Weekdays: entry, Hours: entry, Cron: entry}); err == nil {
			t.Fatalf("%q is valid as every kind of calendar: %v", expr, c)
		}
		dialects := []schedule.Dialect{"", schedule.Unix, schedule.Quartz, schedule.Spring}
		table, _ := schedule.Parse([]string{expr}, schedule.Options{Zone: loc, Dialect: dialects[dialect%4]})
		if table == nil {
			return
		}
		from := time.Unix(second%4e9, 0)
		table.Warnings(from)
		if table.Describe() == "" {
			t.Fatal("no description")
		}
		at := from
		for n := 1; n <= 20 && !table.Next(at).IsZero(); n++ {
			next := table.Next(at)
			if span := table.Between(from, next, 1); !next.After(at) || span.Count != n || !span.Newest[0].Equal(next) {
				t.Fatalf("firing %d after %s is %s, but Between gives %v", n, from, next, span)
			}
			at = next
		}
	})
}
