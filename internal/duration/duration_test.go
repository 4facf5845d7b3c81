package duration_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/solocron/solocron/internal/duration"
)

func TestParseKnowsDaysAndWeeks(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "2d": 48 * time.Hour, "1.5d": 36 * time.Hour, "1w1d1h30m": 193*time.Hour + 30*time.Minute,
	} {
		if got, err := duration.Parse(text); got != want || err != nil {
			t.Errorf("Parse(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"30": "no unit", "1.5": "no unit", "": "not a duration", "5 minutes": "not a duration", "1d5": "not a duration",
		"1d-1h": "not a duration", "99999w": "too long",
	} {
		if _, err := duration.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v, want %q", text, err, want)
		}
	}
}

func TestFormatIsShortAndExact(t *testing.T) {
	for _, text := range []string{"0s", "10s", "5m", "1h", "1h10m", "1m30s", "24h", "2d", "250ms"} {
		if d, _ := duration.Parse(text); duration.Format(d) != text {
			t.Errorf("Format(%s) = %s", text, duration.Format(d))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Minute, 24 * time.Hour}).Draw(t, "unit")
		d := time.Duration(rapid.Int64Range(0, 100_000).Draw(t, "n")) * unit
		if back, err := duration.Parse(duration.Format(d)); back != d || err != nil {
			t.Fatalf("%v came back as %v, %v", d, back, err)
		}
	})
}
