package schedule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/scheduler/schedule"
)

func calendar(t testing.TB, name string, spec schedule.CalendarSpec) *schedule.Calendar {
	t.Helper()
	c, err := schedule.NewCalendar(name, spec)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func decodeSpec(t testing.TB, text string) (spec schedule.CalendarSpec) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func excluding(t testing.TB, text string) schedule.Options {
	t.Helper()
	return schedule.Options{Zone: zone(t, "Asia/Tokyo"), Exclude: []*schedule.Calendar{calendar(t, "closed", decodeSpec(t, text))}}
}

func TestCalendarsExcludeOnTheJobsWallClock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ spec, excluded, allowed string }{
		{"dates: 2027-12-25", "2027-12-25 2027-12-25T23:59:59.999", "2027-12-24T23:59:59 2027-12-26 2028-12-25"},
		{"dates: [2027-12-25, 2027-12-30..2028-01-02]", "2027-12-25 2027-12-30 2028-01-02T23:00", "2027-12-29 2028-01-03"},
		{"yearly: [12-25, Feb 29, 1 may]", "2031-12-25 2028-02-29 2027-05-01", "2027-03-01 2027-01-05"},
		{"yearly: 12-30..01-02", "2027-12-31 2030-01-02", "2027-12-29 2027-01-03"},
		{"monthly: [1, 10-12, last]", "2027-03-01 2027-04-11T12:00 2027-02-28", "2027-03-02 2028-02-28"},
		{"monthly: 15", "2027-03-15", "2027-03-16"},
		{"weekdays: [Saturday, SUN]", "2027-01-02 2027-01-03T23:59", "2027-01-01T23:59 2027-01-04"},
		{"weekdays: fri - monday", "2027-01-01 2027-01-04", "2027-01-05"},
		{"hours: 22:00-06:00", "2027-01-01T22:00 2027-01-01T05:59:59.5", "2027-01-01T06:00 2027-01-01T21:59:59"},
		{"hours: [3, 9:00:30-24:00]", "2027-01-01T03:59 2027-01-01T09:00:30", "2027-01-01T04:00 2027-01-01T09:00:29"},
		{`cron: "0 9 * * 1"`, "2027-01-04T09:00:45", "2027-01-04T09:01 2027-01-05T09:00"},
		{`{cron: "0 * 9 ? * 1", dialect: quartz}`, "2027-01-03T09:10", "2027-01-03T09:10:01 2027-01-04T09:10"},
	} {
		opts := excluding(t, c.spec)
		for want, times := range map[string]string{"closed": c.excluded, "": c.allowed} {
			for text := range strings.FieldsSeq(times) {
				table := parse(t, opts, "@at "+text)
				at := table.NextIgnoringCalendars(time.Time{})
				if name, ok := table.Excluded(at); name != want || ok != (want != "") || table.Next(time.Time{}).IsZero() != ok {
					t.Errorf("%s at %s: excluded by %q, want %q", c.spec, text, name, want)
				}
			}
		}
	}
}

func TestCalendarsThatLeaveLittleOrNothingGetAnAnswer(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ spec, expr, want string }{
		{"weekdays: mon-sun", "* * * * * *", "end"},
		{"hours: 00:00-24:00", "@every 10ms", "end"},
		{`cron: "*/2 * * * * *"`, "*/2 * * * * *", "end"},
		{`cron: "* * * * * ? 2027-2150"`, "@every 1s", "2151-01-01T00:00:00+09:00"},
		{"dates: 2020-01-01..2099-12-31", "* * * * * *", "2100-01-01T00:00:00+09:00"},
		{"weekdays: mon-sat", "@every 360mo", "2090-01-01T00:00:00+09:00"},
		{"yearly: 03-01..02-28", "@hourly", "2028-02-29T00:00:00+09:00"},
	} {
		table := parse(t, excluding(t, c.spec), c.expr)
		if got := firings(table, instant(t, "2027-01-01T00:00:00Z"), 1); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s less %s: got %v, want %s", c.expr, c.spec, got, c.want)
		}
	}
}

func TestBadCalendarEntriesAreAllReported(t *testing.T) {
	t.Parallel()
	_, err := schedule.NewCalendar("closed", decodeSpec(t, `{dates: [2027-02-30, 2027-02-03..2027-01-01], yearly: 25-12,
monthly: [32, ""], weekdays: [1, funday], hours: [9-17, 09:00-09:00], cron: "* * *"}`))
	for _, want := range []string{
		`calendar "closed": dates "2027-02-30": not a valid date`, "runs backwards", `yearly "25-12"`, "32 is out of range", `monthly ""`,
		`weekdays "1"`, `weekdays "funday"`, `hours "9-17"`, "the range is empty", "has 3 fields",
	} {
		wantError(t, err, want)
	}
}

func BenchmarkParseFullyExcluded(b *testing.B) {
	opts := excluding(b, `cron: "*/2 * * * * *"`)
	for b.Loop() {
		parse(b, opts, "*/2 * * * * *")
	}
}
