package schedule

import (
	"fmt"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/lazy"
)

const (
	minInterval      = 10 * time.Millisecond
	maxIntervalYears = 100
)

// An interval is the instants anchor + k*length, for every whole k.
type interval struct{ anchor, length int64 }

func (v interval) next(after int64) int64 {
	return v.anchor + (floorDiv(after-v.anchor, v.length)+1)*v.length
}

// count returns the number of instants in [from, to).
func (v interval) count(from, to int64) int64 {
	return ceilDiv(to-v.anchor, v.length) - ceilDiv(from-v.anchor, v.length)
}

// A dateInterval is the same time on the wall clock every so many days or months.
type dateInterval struct {
	anchor       int64 // wall time
	days, months int64 // one of them is zero
}

func (v dateInterval) nextWall(from int64) int64 {
	if v.months == 0 {
		return interval{v.anchor, v.days * secondsPerDay}.next(from - 1)
	}
	anchor, now := time.Unix(v.anchor, 0).UTC(), time.Unix(from, 0).UTC()
	passed := int64(now.Year()-anchor.Year())*12 + int64(now.Month()-anchor.Month())
	for step := floorDiv(passed, v.months); ; step++ {
		// Counting from the anchor each time brings the 31st back after a short month.
		year, month := anchor.Year(), anchor.Month()+time.Month(step*v.months)
		day := min(anchor.Day(), daysIn(year, month))
		if wall := time.Date(year, month, day, anchor.Hour(), anchor.Minute(), anchor.Second(), 0, time.UTC).Unix(); wall >= from {
			return wall
		}
	}
}

var dateUnits = lazy.Regexp(`^(\d{1,9})(d|w|mo)$`)

// parseDateInterval reads 3d, 2w or 1mo. It reports false for any other form.
func parseDateInterval(text string) (dateInterval, bool, error) {
	match := dateUnits().FindStringSubmatch(text)
	if match == nil {
		return dateInterval{}, false, nil
	}
	n, _ := number(match[1])
	v := dateInterval{days: int64(n)}
	switch match[2] {
	case "w":
		v.days *= 7
	case "mo":
		v.days, v.months = 0, v.days
	}
	if n == 0 || v.days > maxIntervalYears*366 || v.months > maxIntervalYears*12 {
		return v, true, fmt.Errorf("interval %s is out of range; it must be more than zero and at most %d years", text, maxIntervalYears)
	}
	return v, true, nil
}

func parseDuration(text string) (time.Duration, error) {
	length, err := time.ParseDuration(text)
	switch _, bare := number(text); {
	case err != nil && bare:
		return 0, fmt.Errorf("interval %s has no unit; write %[1]ss, %[1]sm, %[1]sh or %[1]sd", text)
	case err != nil && strings.HasSuffix(text, "y"):
		return 0, fmt.Errorf("interval %s is not valid; write a day as 1d and a year as 12mo", quote(text))
	case err != nil:
		return 0, fmt.Errorf("interval %s is not valid; use ms, s, m and h, as in 90s or 1h30m, or one of d, w and mo alone, as in 2w", quote(text))
	case length < minInterval:
		return 0, fmt.Errorf("interval %s is too short; use %s or more", text, minInterval)
	case length%time.Millisecond != 0:
		return 0, fmt.Errorf("interval %s is too fine; use whole milliseconds", text)
	}
	return length, nil
}
