package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/schedule"
)

// The model watches a clock tick, and shares no code with the package.

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomField returns a field's text and the test of a value against it.
func randomField(r *rand.Rand, size int) (string, func(int) bool) {
	a, b, step := r.IntN(size), r.IntN(size), 2+r.IntN(size/2)
	if size == 24 {
		a = pick(r, 23, 0, 1, 2, 3) // where clocks change
	}
	switch r.IntN(5) {
	case 0:
		return "*", func(int) bool { return true }
	case 1:
		return fmt.Sprintf("*/%d", step), func(n int) bool { return n%step == 0 }
	case 2:
		return fmt.Sprintf("%d-%d", a, b), func(n int) bool { return (n-a+size)%size <= (b-a+size)%size }
	case 3:
		return fmt.Sprintf("%d,%d", a, b), func(n int) bool { return n == a || n == b }
	}
	return fmt.Sprint(a), func(n int) bool { return n == a }
}

type modelCron struct {
	text     string
	matches  func(wall time.Time) bool
	wildcard bool
}

func randomCron(r *rand.Rand) modelCron {
	seconds, second := randomField(r, 60)
	minutes, minute := randomField(r, 60)
	hours, hour := randomField(r, 24)
	weekdays := pick(r, "*", "*", "SUN", "MON-SAT")
	return modelCron{
		text:     fmt.Sprintf("%s %s %s ? * %s", seconds, minutes, hours, weekdays),
		wildcard: minutes[0] == '*' || hours[0] == '*',
		matches: func(wall time.Time) bool {
			h, m, s := wall.Clock()
			return hour(h) && minute(m) && second(s) && (weekdays == "*" || (weekdays == "SUN") == (wall.Weekday() == time.Sunday))
		},
	}
}

func wallClock(at time.Time, zone *time.Location) time.Time {
	_, offset := at.In(zone).Zone()
	return at.Add(time.Duration(offset) * time.Second).UTC()
}

// simulate lists a cron's firings, as Unix milliseconds.
func (c modelCron) simulate(zone *time.Location, from, to time.Time) []int64 {
	var firings []int64
	reached := wallClock(from, zone)
	for at := from; !at.After(to); at = at.Add(time.Second) {
		wall := wallClock(at, zone)
		fires := c.wildcard && c.matches(wall)
		for !c.wildcard && reached.Before(wall) {
			reached = reached.Add(time.Second)
			fires = fires || c.matches(reached)
		}
		if fires {
			firings = append(firings, at.UnixMilli())
		}
	}
	return firings
}

func randomCalendar(r *rand.Rand, day time.Time) (schedule.CalendarSpec, func(wall time.Time) bool) {
	switch from, to := r.IntN(1440), r.IntN(1439); r.IntN(4) {
	case 0:
		to = (from + 1 + to) % 1440
		spec := schedule.CalendarSpec{Hours: schedule.List{fmt.Sprintf("%d:%02d-%d:%02d", from/60, from%60, to/60, to%60)}}
		return spec, func(wall time.Time) bool { return (wall.Hour()*60+wall.Minute()-from+1440)%1440 < (to-from+1440)%1440 }
	case 1:
		date := day.Format(time.DateOnly)
		return schedule.CalendarSpec{Dates: schedule.List{date}}, func(wall time.Time) bool { return wall.YearDay() == day.YearDay() }
	}
	c := randomCron(r)
	return schedule.CalendarSpec{Cron: schedule.List{c.text}}, c.matches
}

type scenario struct {
	exprs    []string
	opts     schedule.Options
	specs    []schedule.CalendarSpec
	from, to time.Time
	firings  []int64
}

func randomScenario(t *testing.T, r *rand.Rand) scenario {
	loc := zone(t, pick(r, "UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Asia/Kathmandu", "Antarctica/Troll", "America/Nuuk"))
	centre := time.Date(pick(r, 2027, 2028, 2040), pick(r, time.February, time.August), 1, 0, 0, 0, 0, loc)
	if _, change := centre.ZoneBounds(); !change.IsZero() {
		centre = change
	}
	s := scenario{opts: schedule.Options{Zone: loc}, from: centre.Add(-5 * time.Hour), to: centre.Add(5 * time.Hour)}
	first, last, anchor := s.from.UnixMilli()+1, s.to.UnixMilli(), int64(0)
	if r.IntN(3) == 0 {
		first += r.Int64N(7200)*1000 + pick[int64](r, 999, 499, 6)
		last -= r.Int64N(7200_000)
		s.opts.Start, s.opts.End, anchor = time.UnixMilli(first), time.UnixMilli(last), first
	}
	for range 1 + r.IntN(4) {
		s.addExpression(r, anchor, centre)
	}
	for range r.IntN(3) {
		spec, excludes := randomCalendar(r, centre)
		s.specs, s.opts.Exclude = append(s.specs, spec), append(s.opts.Exclude, calendar(t, "c", spec))
		s.firings = slices.DeleteFunc(s.firings, func(at int64) bool { return excludes(wallClock(time.UnixMilli(at), loc)) })
	}
	s.firings = slices.DeleteFunc(s.firings, func(at int64) bool { return at < first || at > last })
	slices.Sort(s.firings)
	s.firings = slices.Compact(s.firings)
	return s
}

func (s *scenario) addExpression(r *rand.Rand, anchor int64, centre time.Time) {
	switch r.IntN(6) {
	case 0, 1:
		length := pick[int64](r, 750, 1000, 1001, 1500, 2000, 7000, 60_000, 90_000, 3600_000)
		s.exprs = append(s.exprs, fmt.Sprintf("@every %dms", length))
		for at := anchor + (s.from.UnixMilli()-anchor)/length*length; at <= s.to.UnixMilli(); at += length {
			s.firings = append(s.firings, at)
		}
	case 2:
		at := centre.Add(time.Duration(r.IntN(7200)-3600) * 500 * time.Millisecond)
		s.exprs, s.firings = append(s.exprs, "@at "+at.Format(time.RFC3339Nano)), append(s.firings, at.UnixMilli())
	default:
		c := randomCron(r)
		s.exprs, s.firings = append(s.exprs, c.text), append(s.firings, c.simulate(s.opts.Zone, s.from, s.to)...)
	}
}

func (s scenario) between(after, until int64) []int64 {
	i, _ := slices.BinarySearch(s.firings, after+1)
	j, _ := slices.BinarySearch(s.firings, until+1)
	return s.firings[i:max(i, j)]
}

// randomInstant favours the firings and their neighbours.
func (s scenario) randomInstant(r *rand.Rand) int64 {
	if len(s.firings) > 0 && r.IntN(2) == 0 {
		return min(pick(r, s.firings...)+r.Int64N(3)-1, s.to.UnixMilli())
	}
	return s.from.UnixMilli() + r.Int64N(s.to.Sub(s.from).Milliseconds())
}

func (s scenario) check(r *rand.Rand, table *schedule.Timetable) error {
	for range 100 {
		after := s.randomInstant(r)
		got, want := table.Next(time.UnixMilli(after)), s.between(after, s.to.UnixMilli())
		if len(want) > 0 && got.UnixMilli() != want[0] || len(want) == 0 && !got.IsZero() && !got.After(s.to) {
			return fmt.Errorf("Next(%d) = %d, want the first of %d", after, got.UnixMilli(), want[:min(1, len(want))])
		}
		if len(want) == 0 {
			break // the search beyond may be long
		}
	}
	for range 20 {
		a, b, keep := s.randomInstant(r), s.randomInstant(r), r.IntN(30)
		after, until := min(a, b), max(a, b)
		got, want := table.Between(time.UnixMilli(after), time.UnixMilli(until), keep), s.between(after, until)
		sameTime := func(got time.Time, want int64) bool { return got.UnixMilli() == want }
		if got.Count != len(want) || len(want) > 0 && !sameTime(got.First, want[0]) || !slices.EqualFunc(got.Newest, want[max(0, len(want)-keep):], sameTime) {
			return fmt.Errorf("Between(%d, %d, %d) = %v, want %d firings", after, until, keep, got, len(want))
		}
	}
	return nil
}

func TestNextAndBetweenAgreeWithATickingClock(t *testing.T) {
	t.Parallel()
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		s := randomScenario(t, r)
		if err := s.check(r, parse(t, s.opts, s.exprs...)); err != nil {
			t.Fatalf("seed %d: %q in %s, %s to %s, less %+v: %v", seed, s.exprs, s.opts.Zone, s.opts.Start, s.opts.End, s.specs, err)
		}
	}
}

func isWeekday(day time.Time) bool { return day.Weekday()%6 != 0 }

func daysLeft(day time.Time) (n int) {
	for day.AddDate(0, 0, n+1).Month() == day.Month() {
		n++
	}
	return n
}

// isNearestWeekday reports whether no weekday of day's month is nearer to its target day.
func isNearestWeekday(day time.Time, target int) bool {
	length := day.Day() + daysLeft(day)
	distance := func(n int) int { return max(n-target, target-n) }
	for n := 1; n <= length; n++ {
		if distance(n) < distance(day.Day()) && isWeekday(day.AddDate(0, 0, n-day.Day())) {
			return false
		}
	}
	return isWeekday(day) && target >= 1 && target <= length
}

func TestSpecialDaysAgreeWithAWalkThroughTheCalendar(t *testing.T) {
	t.Parallel()
	rules := map[string]func(time.Time) bool{}
	for _, n := range []int{1, 2, 15, 27, 28, 29, 30, 31} {
		rules[fmt.Sprintf("%dW * ?", n)] = func(d time.Time) bool { return isNearestWeekday(d, n) }
		rules[fmt.Sprintf("L-%d * ?", n-1)] = func(d time.Time) bool { return daysLeft(d) == n-1 }
		rules[fmt.Sprintf("L-%dW * ?", n-1)] = func(d time.Time) bool { return isNearestWeekday(d, d.Day()+daysLeft(d)-n+1) }
	}
	for weekday := range time.Weekday(7) {
		name := strings.ToUpper(weekday.String()[:3])
		rules["? * "+name+"L"] = func(d time.Time) bool { return d.Weekday() == weekday && daysLeft(d) < 7 }
		for _, n := range []int{1, 4, 5} {
			rules[fmt.Sprintf("? * %s#%d", name, n)] = func(d time.Time) bool { return d.Weekday() == weekday && (d.Day()+6)/7 == n }
		}
	}
	for fields, matches := range rules {
		table, previous := parse(t, schedule.Options{}, "0 0 0 "+fields), instant(t, "2096-12-31T23:00:00Z")
		for day := previous.Add(time.Hour); day.Year() < 2102; day = day.AddDate(0, 0, 1) {
			if !matches(day) {
				continue
			}
			if got := table.Next(previous); !got.Equal(day) {
				t.Fatalf("%s after %s: got %s, want %s", fields, previous, got, day)
			}
			previous = day
		}
	}
}
