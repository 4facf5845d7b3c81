package importer

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/solocron/solocron/scheduler/schedule"
)

// setDaily writes a daily time interval trigger, such as "every 90 minutes from
// 09:00 to 17:00 on weekdays", as cron.
func (t *trigger) setDaily(j *job) error {
	step := t.interval * map[string]int64{"SECOND": 1, "MINUTE": 60, "HOUR": 3600}[t.unit]
	from, to, ok := parseDailyHours(t.hours)
	if !ok || step < 1 {
		return fmt.Errorf("has an interval (%d %s) or hours (%s) that cannot be read; write its schedule", t.interval, quote(t.unit), quote(t.hours))
	}
	weekdays := strings.ReplaceAll(t.weekdays, " ", "") // numbered as in Quartz's cron
	if weekdays == "" || weekdays == "1,2,3,4,5,6,7" {
		weekdays = "*"
	}
	j.Dialect = schedule.Quartz
	for _, times := range cronTimes(from, to, step) {
		j.Schedule = append(j.Schedule, times+" ? * "+weekdays)
	}
	if len(j.Schedule) > schedule.MaxExpressions {
		return errors.New("has an interval too uneven for cron; use @every with a calendar of hours")
	}
	if t.count > 0 {
		j.notef(t.line, "the repeat count of %d is not imported; set end instead", t.count)
	}
	return nil
}

// parseDailyHours reads "9,0,0,17,0,0" as seconds of the day. The end is included.
func parseDailyHours(text string) (from, to int64, ok bool) {
	clock := [6]int64{0, 0, 0, 23, 59, 59}
	for i, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
		n, err := strconv.ParseUint(strings.TrimSpace(part), 10, 8)
		if err != nil || i >= len(clock) || n > 59 || i%3 == 0 && n > 23 {
			return 0, 0, false
		}
		clock[i] = int64(n)
	}
	from, to = clock[0]*3600+clock[1]*60+clock[2], clock[3]*3600+clock[4]*60+clock[5]
	return from, to, from <= to
}

// cronTimes returns "second minute hour" fields that together name from, from+step and so on.
func cronTimes(from, to, step int64) []string {
	var seconds [24][60]uint64
	for at := from; at <= to; at += step {
		seconds[at/3600][at/60%60] |= 1 << (at % 60)
	}
	type withinHour struct{ seconds, minutes uint64 }
	var order []withinHour
	hours := map[withinHour]uint64{}
	for hour, byMinute := range seconds {
		minutes := map[uint64]uint64{}
		for minute, set := range byMinute {
			minutes[set] |= 1 << minute
		}
		for _, set := range byMinute {
			if set == 0 {
				continue
			}
			key := withinHour{set, minutes[set]}
			if hours[key] == 0 {
				order = append(order, key)
			}
			hours[key] |= 1 << hour
		}
	}
	times := make([]string, len(order))
	for i, key := range order {
		times[i] = cronField(key.seconds, 60) + " " + cronField(key.minutes, 60) + " " + cronField(hours[key], 24)
	}
	return times
}

func cronField(set uint64, size int) string {
	if set == 1<<size-1 {
		return "*"
	}
	var items []string
	for n := 0; n < size; n++ {
		if set>>n&1 == 0 {
			continue
		}
		item := strconv.Itoa(n)
		if set>>n&7 == 7 {
			for set>>(n+1)&1 == 1 {
				n++
			}
			item += "-" + strconv.Itoa(n)
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}
