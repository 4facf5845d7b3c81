package state

import "time"

// Time is an instant in Unix milliseconds. Zero means none.
type Time int64

// TimeOf rounds t down to a Time.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// Time returns t in UTC, or the zero time.Time.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}

// Add returns t + d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns t - earlier.
func (t Time) Sub(earlier Time) time.Duration { return t.Time().Sub(earlier.Time()) }

// Sooner returns the earlier of two times, either of which may be none.
func Sooner(a, b Time) Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func (t Time) String() string { return t.Time().Format(time.RFC3339Nano) }
