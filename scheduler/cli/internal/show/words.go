package show

import (
	"fmt"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Count returns "1 job" or "2 jobs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Date writes a time in its own zone, which it names.
func Date(at time.Time) string { return at.Format("Mon 2006-01-02 15:04:05.999 MST") }

// Relative returns "in 2m", "3h ago" or "now", and "-" for the zero time.
func Relative(at, now time.Time) string {
	ahead := at.Sub(now)
	switch {
	case at.IsZero():
		return "-"
	case ahead.Abs() < time.Second/2:
		return "now"
	}
	length := Duration(ahead.Abs().Round(time.Second))
	if years := max(at.Year()-now.Year(), now.Year()-at.Year()); years > 2 { // a Duration ends at 292
		length = fmt.Sprintf("%dy", years)
	}
	if ahead > 0 {
		return "in " + length
	}
	return length + " ago"
}

// Duration writes a length of time about as exactly as one would say it.
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(d.Abs())
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(time.Second / 10).String()
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return twoUnits(d, time.Minute, "m", time.Second, "s")
	case d < day:
		return twoUnits(d, time.Hour, "h", time.Minute, "m")
	}
	return twoUnits(d, day, "d", time.Hour, "h")
}

func twoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	if d/large >= 10 || d%large < small {
		return fmt.Sprintf("%d%s", d/large, largeName)
	}
	return fmt.Sprintf("%d%s%d%s", d/large, largeName, d%large/small, smallName)
}

// Brief returns the first line of text, cut to at most limit characters.
func Brief(text string, limit int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > limit || rest != "" {
		return string(runes[:min(len(runes), limit-1)]) + "…"
	}
	return line
}
