package show

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestTablesAlignByWhatATerminalShows(t *testing.T) {
	var out strings.Builder
	table := (&Printer{out: &out, Colour: true}).Table()
	table.Row("請求", 1)
	table.Row("e\u0301", 2)
	table.Row(Red.Text("a\tb"), "")
	table.Row(Red.Text("x"), 4)
	table.Print()
	if want := "請求  1\ne\u0301     2\n\x1b[31ma\\tb\x1b[0m\n\x1b[31mx\x1b[0m     4\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestControlCharactersBecomeText(t *testing.T) {
	const nasty = "a\x1b[2J\r\n\x7f\u009b\u202eé"
	if got, want := Clean(nasty+"\x9b"), `a\x1b[2J\r\n\x7f\u009b\u202eé`+"\uFFFD"; got != want {
		t.Errorf("Clean = %q, want %q", got, want)
	}
	var out strings.Builder
	var back string
	if err := (&Printer{out: &out}).JSON(nasty); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != nasty || strings.ContainsFunc(strings.TrimSpace(out.String()), harmful) {
		t.Errorf("JSON = %q, which reads as %q, %v", &out, back, err)
	}
}

func TestTimesReadAsOneWouldSayThem(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for want, at := range map[string]time.Time{
		"-":        {},
		"now":      now.Add(-400 * time.Millisecond),
		"in 2s":    now.Add(1600 * time.Millisecond),
		"in 1m":    now.Add(59900 * time.Millisecond),
		"3m5s ago": now.Add(-185 * time.Second),
		"in 17h":   now.Add(17*time.Hour + time.Minute),
		"2d3h ago": now.Add(-51 * time.Hour),
		"in 7000y": now.AddDate(7000, 0, 0),
	} {
		if got := Relative(at, now); got != want {
			t.Errorf("Relative(%v) = %q, want %q", at, got, want)
		}
	}
}
