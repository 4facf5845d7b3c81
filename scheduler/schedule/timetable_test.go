package schedule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/schedule"
)

func parse(t testing.TB, opts schedule.Options, exprs ...string) *schedule.Timetable {
	t.Helper()
	table, err := schedule.Parse(exprs, opts)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// instant reads RFC 3339, and "" as the zero time.
func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		t.Fatal(err)
	}
	return at
}

// firings lists the next n, and "end" if the schedule ends first.
func firings(table *schedule.Timetable, after time.Time, n int) []string {
	var list []string
	for range n {
		if after = table.Next(after); after.IsZero() {
			return append(list, "end")
		}
		list = append(list, after.Format(time.RFC3339Nano))
	}
	return list
}

func TestFirings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, exprs, zone, start, end, from, want string }{
		{name: "a skipped time fires at the change", exprs: "30 2 * * *", zone: "America/New_York", from: "2027-03-13T12:00:00Z",
			want: "2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		{name: "a repeated time fires once", exprs: "30 1 * * *", zone: "America/New_York", from: "2027-11-06T12:00:00Z",
			want: "2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		{name: "Quartz's hourly 0/1 follows elapsed time", exprs: "0 0 0/1 * * ?", zone: "America/New_York", from: "2027-11-07T04:30:00Z",
			want: "2027-11-07T01:00:00-04:00 2027-11-07T01:00:00-05:00"},
		{name: "a weekly wildcard fires in the second pass", exprs: "*/30 1 * * SUN", zone: "America/New_York", from: "2027-11-07T05:45:00Z",
			want: "2027-11-07T01:00:00-05:00 2027-11-07T01:30:00-05:00 2027-11-14T01:00:00-05:00"},
		{name: "a last year's wildcard fires in the second pass", exprs: "0 */30 1 7 11 ? 2027", zone: "America/New_York", from: "2027-11-07T05:45:00Z",
			want: "2027-11-07T01:00:00-05:00 2027-11-07T01:30:00-05:00 end"},
		{name: "a wildcard that is always in the gap never fires", exprs: "0 * 2 ? 3 SUN#2", zone: "America/New_York", from: "2027-01-01T00:00:00Z", want: "end"},
		{name: "a skipped day fires at the change", exprs: "0 12 * * *", zone: "Pacific/Apia", from: "2011-12-29T23:00:00Z",
			want: "2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
		{name: "the end of a far leap year", exprs: "0 12 * * *", zone: "Europe/Berlin", from: "2040-12-30T12:00:00Z",
			want: "2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
		{name: "29 February across 2100", exprs: "0 0 29 2 *", from: "2096-03-01T00:00:00Z", want: "2104-02-29T00:00:00Z"},
		{name: "a fifth Monday in February across 2100", exprs: "0 0 0 ? 2 MON#5", from: "2072-03-01T00:00:00Z", want: "2112-02-29T00:00:00Z"},
		{name: "an interval counts from the epoch", exprs: "@every 7m", from: "1970-01-01T00:08:00Z", want: "1970-01-01T00:14:00Z 1970-01-01T00:21:00Z"},
		{name: "an interval in milliseconds", exprs: "@every 1500ms", from: "2027-01-01T00:00:00.0005Z", want: "2027-01-01T00:00:01.5Z 2027-01-01T00:00:03Z"},
		{name: "bounds are inclusive", exprs: "@every 90s", start: "2027-01-01T10:00:07Z", end: "2027-01-01T10:03:07Z", from: "2026-01-01T00:00:00Z",
			want: "2027-01-01T10:00:07Z 2027-01-01T10:01:37Z 2027-01-01T10:03:07Z end"},
		{name: "days keep the wall time through a gap", exprs: "@every 1d", zone: "Europe/Amsterdam", start: "2025-03-29T02:30:00+01:00", from: "2025-01-01T00:00:00Z",
			want: "2025-03-29T02:30:00+01:00 2025-03-30T03:00:00+02:00 2025-03-31T02:30:00+02:00"},
		{name: "hours do not", exprs: "@every 24h", zone: "Europe/Amsterdam", start: "2025-03-29T09:00:00+01:00", from: "2025-03-29T12:00:00Z", want: "2025-03-30T10:00:00+02:00"},
		{name: "a start in the second pass still fires", exprs: "@every 1d", zone: "America/New_York", start: "2027-11-07T01:30:00-05:00", from: "2027-01-01T00:00:00Z",
			want: "2027-11-07T01:30:00-05:00 2027-11-08T01:30:00-05:00"},
		{name: "days with no start fire at local midnight", exprs: "@every 1d", zone: "Asia/Tokyo", from: "2027-01-01T00:00:00Z", want: "2027-01-02T00:00:00+09:00"},
		{name: "weeks", exprs: "@every 2w", start: "2027-01-04T09:00:00Z", from: "2027-02-01T09:00:00Z", want: "2027-02-15T09:00:00Z"},
		{name: "months return to the 31st", exprs: "@every 1mo", start: "2027-01-31T09:00:00Z", from: "2027-02-01T00:00:00Z",
			want: "2027-02-28T09:00:00Z 2027-03-31T09:00:00Z 2027-04-30T09:00:00Z"},
		{name: "a list fires once where it coincides", exprs: "@hourly|0 */2 * * *|@at 2027-01-01 01:30|@manual", from: "2027-01-01T00:00:00Z",
			want: "2027-01-01T01:00:00Z 2027-01-01T01:30:00Z 2027-01-01T02:00:00Z 2027-01-01T03:00:00Z"},
		{name: "@at is read in the zone", exprs: "@at 2027-06-01T09:00", zone: "Europe/Berlin", from: "2027-01-01T00:00:00Z", want: "2027-06-01T09:00:00+02:00 end"},
		{name: "macros take any case and blanks", exprs: " @DAILY\t", from: "2027-01-01T00:00:00Z", want: "2027-01-02T00:00:00Z"},
		{name: "five fields take ranges that wrap", exprs: "0 23-0 * * SAT-SUN", from: "2027-01-02T01:00:00Z",
			want: "2027-01-02T23:00:00Z 2027-01-03T00:00:00Z 2027-01-03T23:00:00Z 2027-01-09T00:00:00Z"},
		{name: "from the zero time", exprs: "@yearly", want: "1970-01-01T00:00:00Z"},
		{name: "at the end of time", exprs: "* * * * * *|@every 1mo|@every 1h", from: "9999-12-31T23:59:58Z", want: "9999-12-31T23:59:59Z end"},
		{name: "@manual", exprs: "@manual", want: "end"},
	} {
		table := parse(t, schedule.Options{Zone: zone(t, c.zone), Start: instant(t, c.start), End: instant(t, c.end)}, strings.Split(c.exprs, "|")...)
		want := strings.Fields(c.want)
		if got := firings(table, instant(t, c.from), len(want)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c.name, got, want)
		}
	}
}

func TestBetweenCountsLongStretchesExactly(t *testing.T) {
	t.Parallel()
	berlin := zone(t, "Europe/Berlin")
	year := time.Date(2027, 1, 1, 0, 0, 0, 0, berlin).Add(-time.Millisecond)
	nights := calendar(t, "nights", schedule.CalendarSpec{Hours: schedule.List{"22:00-06:00"}, Yearly: schedule.List{"12-25"}})
	for _, c := range []struct {
		exprs   []string
		exclude []*schedule.Calendar
		want    int
	}{
		{[]string{"* * * * * *"}, nil, 365 * 86400},
		{[]string{"* * * * * *", "@every 1s", "@daily", "@every 1d"}, nil, 365 * 86400},
		{[]string{"* * * * * *", "@every 1500ms"}, nil, 365 * 86400 * 4 / 3},
		{[]string{"@every 100ms"}, []*schedule.Calendar{nights}, 364 * 16 * 36000},
		{[]string{"30 2 * * *"}, nil, 365},
		{[]string{"@every 1mo", "@every 1w"}, nil, 12 + 52 - 2},
	} {
		table := parse(t, schedule.Options{Zone: berlin, Exclude: c.exclude}, c.exprs...)
		until := year.AddDate(1, 0, 0)
		got := table.Between(year, until, 3)
		if got.Count != c.want || len(got.Newest) != 3 || got.Newest[2].After(until) || !table.Next(got.Newest[2]).After(until) {
			t.Errorf("%q: got %v, want %d firings and the last three", c.exprs, got, c.want)
		}
	}
}

func TestTheAutumnDayHasTwentyFiveHoursOfMinutes(t *testing.T) {
	t.Parallel()
	table := parse(t, schedule.Options{Zone: zone(t, "Europe/Berlin")}, "* * * * *")
	got := table.Between(instant(t, "2027-10-30T23:59:59+02:00"), instant(t, "2027-10-31T23:59:59+01:00"), 2000)
	if got.Count != 1500 || got.Newest[1499].Sub(got.First) != 1499*time.Minute {
		t.Errorf("got %d firings from %s", got.Count, got.First)
	}
}

func TestManualAndOneOff(t *testing.T) {
	t.Parallel()
	for exprs, want := range map[string][2]bool{
		"@manual":                       {true, false},
		"@at 2020-01-01":                {false, true},
		"@at 2030-01-01|@at 2031-01-01": {false, true},
		"@at 2030-01-01|@daily":         {false, false},
		"@manual|@every 1h":             {false, false},
	} {
		table := parse(t, schedule.Options{}, strings.Split(exprs, "|")...)
		if got := [2]bool{table.Manual(), table.OneOff()}; got != want {
			t.Errorf("%s: Manual, OneOff = %v, want %v", exprs, got, want)
		}
	}
}

func TestNextDoesNotAllocate(t *testing.T) {
	closed := calendar(t, "closed", schedule.CalendarSpec{Hours: schedule.List{"00:00-12:00"}, Monthly: schedule.List{"1"}})
	table := parse(t, schedule.Options{Zone: zone(t, "Europe/Berlin"), Exclude: []*schedule.Calendar{closed}},
		"*/5 * * * *", "0 0 0 LW * ?", "@every 1mo", "@every 7s", "@at 2030-01-01")
	from := instant(t, "2027-01-01T00:00:00Z")
	if n := testing.AllocsPerRun(10, func() { table.Next(from) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkNext(b *testing.B) {
	for _, c := range [][2]string{
		{"* * * * * *", "UTC"}, {"*/5 * * * *", "UTC"}, {"30 2 * * *", "UTC"}, {"30 2 * * *", "Europe/Berlin"},
		{"0 9 * * MON-FRI", "UTC"}, {"@monthly", "UTC"}, {"0 0 9 LW * ?", "UTC"}, {"@every 1s", "UTC"},
	} {
		b.Run(c[0]+" "+c[1], func(b *testing.B) {
			table, from := parse(b, schedule.Options{Zone: zone(b, c[1])}, c[0]), instant(b, "2027-01-05T10:11:12Z")
			for b.Loop() {
				table.Next(from)
			}
		})
	}
}

func BenchmarkBetweenOneYear(b *testing.B) {
	nights := calendar(b, "nights", schedule.CalendarSpec{Hours: schedule.List{"22:00-06:00"}, Weekdays: schedule.List{"sun"}})
	opts := schedule.Options{Zone: zone(b, "Europe/Berlin"), Exclude: []*schedule.Calendar{nights}}
	for _, exprs := range []string{"* * * * * *", "@every 1s", "*/2 * * * * *|@every 1500ms|@daily", "*/2 * * * * *|@every 7s"} {
		b.Run(exprs, func(b *testing.B) {
			table, from := parse(b, opts, strings.Split(exprs, "|")...), instant(b, "2027-01-05T10:11:12Z")
			for b.Loop() {
				table.Between(from, from.AddDate(1, 0, 0), 100)
			}
		})
	}
}
