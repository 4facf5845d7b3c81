// Package duration reads and writes lengths of time as people do: Go's
// notation, plus d for 24 hours and w for 7 days.
package duration

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/lazy"
)

const day = 24 * time.Hour

var (
	errNoUnit  = errors.New("has no unit; add ms, s, m, h, d or w, as in 30s")
	errSyntax  = errors.New("is not a duration; write it as in 30s, 5m, 1h30m or 2d")
	errTooLong = errors.New("is too long; the limit is 290 years")

	leadingDays = lazy.Regexp(`^([0-9]+(?:\.[0-9]+)?)([dw])`)
)

// Parse reads a duration such as "90s", "1h30m" or "1w2d". Its errors do not
// repeat the text, and read on from it.
func Parse(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, errNoUnit
	}
	var days float64
	rest := text
	for m := leadingDays().FindStringSubmatch(rest); m != nil; m = leadingDays().FindStringSubmatch(rest) {
		n, _ := strconv.ParseFloat(m[1], 64) // too large is +Inf, which is caught below
		if m[2] == "w" {
			n *= 7
		}
		days, rest = days+n, rest[len(m[0]):]
	}
	if rest == text {
		return 0, errSyntax
	}
	d, err := time.ParseDuration("0s" + rest)
	if err != nil {
		return 0, errSyntax
	}
	if days*float64(day)+float64(d) >= math.MaxInt64 {
		return 0, errTooLong
	}
	return time.Duration(math.Round(days*float64(day))) + d, nil
}

// Format writes d exactly, without trailing zero units: "5m", not "5m0s".
func Format(d time.Duration) string {
	if d > day && d%day == 0 {
		return strconv.FormatInt(int64(d/day), 10) + "d"
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
