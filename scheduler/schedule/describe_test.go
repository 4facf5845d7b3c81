package schedule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/solocron/solocron/scheduler/schedule"
)

func TestDescribe(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"* * * * * *":                "Every second",
		"*/15 * * * * *":             "Every 15 seconds",
		"30 * * * * *":               "At second 30 of every minute",
		"30 0/15 * * * ?":            "At second 30 of every 15th minute",
		"*/10 5 * * * *":             "Every 10 seconds of minute 5 of every hour",
		"* * * * *":                  "Every minute",
		"* 0 * * *":                  "Every minute from 00:00 to 00:59",
		"*/15 9-17 * * 1-5":          "Every 15 minutes from 09:00 to 17:59, on Monday to Friday",
		"*/45 * * * *":               "At minutes 0 and 45 of every hour",
		"0 */2 * * *":                "At minute 0 of every 2nd hour",
		"0 8-18 * * *":               "At minute 0 of every hour from 08:00 to 18:59",
		"30 2 * * *":                 "At 02:30 every day",
		"0 9,17 * 6-8 *":             "At 09:00 and 17:00 every day in June to August",
		"0 0 * * 6,0":                "At 00:00 on Saturday and Sunday",
		"@yearly":                    "At 00:00 on the 1st in January",
		"0 0 1,15 * 5":               "At 00:00 on the 1st and 15th of the month and also on Friday",
		"0 0 */10 * 1":               "At 00:00 on the 1st, 11th, 21st and 31st of the month if that falls on Monday",
		"5 15 10 L * ?":              "At 10:15:05 on the last day of the month",
		"0 0 9 LW * ?":               "At 09:00 on the last weekday of the month",
		"0 0 9 L-3W * ?":             "At 09:00 on the weekday nearest the 3rd day before the last day of the month",
		"0 0 9 ? * 6#3 2028-2030":    "At 09:00 on the third Friday of the month in 2028 to 2030",
		"0 0 9 ? 3 MONL 2028-2060/4": "At 09:00 on the last Monday in March in 2028, 2032, 2036 and so on to 2060",
		"@every 90s":                 "Every 90 seconds",
		"@every 1500ms":              "Every 1500 milliseconds",
		"@every 2w":                  "Every 2 weeks on Thursday at 00:00",
		"@at 2027-06-01T09:00":       "Once at 2027-06-01 09:00:00",
	} {
		if got := parse(t, schedule.Options{}, expr).Describe(); got != want+" (UTC)" {
			t.Errorf("%s: got %q, want %q", expr, got, want)
		}
	}
}

func TestDescribeCoversListsBoundsAndCalendars(t *testing.T) {
	t.Parallel()
	opts := excluding(t, "weekdays: sun")
	opts.Start, opts.End = instant(t, "2027-01-31T09:00:00+09:00"), instant(t, "2028-01-01T00:00:00+09:00")
	want := `Every month on the 31st (or a shorter month's last day) at 09:00; and every hour, from 2027-01-31 09:00:00, ` +
		`until 2028-01-01 00:00:00, except in calendar "closed" (Asia/Tokyo)`
	if got := parse(t, opts, "@every 1mo", "@every 1h").Describe(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	now := instant(t, "2027-01-01T00:00:00Z")
	for expr, want := range map[string][]string{
		"* 0 * * *":        {"all 60 minutes"},
		"* */5 * * * *":    {"60 times"},
		"*/45 * * * *":     {"gaps are uneven"},
		"0 0 1-7 * 1":      {"when either matches"},
		"0 0 */2 * 1":      {"gaps are uneven", "only when both match"},
		"0 0 31 * *":       {"has no 31st"},
		"30 2 * * *":       {"skips 02:30 on 2027-03-14; it fires once at 03:00"},
		"30 1 * * *":       {"repeats 01:30 on 2027-11-07; it fires in the first pass only"},
		"*/20 1-2 * * *":   {"does not fire for the skipped times", "both passes"},
		"@every 1w":        {"set start"},
		"@at 2020-01-01":   {"never fires again"},
		"0 0 0 * * ? 2005": {"never fires again"},
		"* * * * *":        nil, "* 9-17 * * 1-5": nil, "@hourly": nil, "0 0 31 12 *": nil, "@manual": nil, "@every 1d": nil, "0 0 0 1/1 * ? *": nil,
	} {
		got := parse(t, schedule.Options{Zone: zone(t, "America/New_York")}, expr).Warnings(now)
		if !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", expr, got, want)
		}
	}
	for want, opts := range map[string]schedule.Options{"calendars exclude every": excluding(t, "hours: 23:00-01:00"), "before its end": {End: now}} {
		if got := parse(t, opts, "@daily").Warnings(now); !slices.EqualFunc(got, []string{want}, strings.Contains) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
