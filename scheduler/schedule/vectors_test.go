package schedule_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/schedule"
)

// A vector holds the first six firings after From, or all of them if the schedule
// ends. The times come from Quartz 2.3.2 (quartz) and cronsim 2.6 (unix, dst).
type vector struct {
	Expr, TZ string
	From     time.Time
	Next     []time.Time
	Invalid  bool
}

var vectorSets = map[string]schedule.Dialect{"quartz": schedule.Quartz, "unix": schedule.Unix, "dst": schedule.Unix}

func readVectors(t testing.TB, set string) []vector {
	t.Helper()
	data, err := os.ReadFile("testdata/" + set + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	for line := range bytes.Lines(data) {
		var v vector
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, v)
	}
	return vectors
}

func (v vector) check(t *testing.T, table *schedule.Timetable) {
	t.Helper()
	at := v.From
	for _, want := range v.Next {
		if at = table.Next(at); !at.Equal(want) {
			t.Errorf("%q in %s from %s: got %s, want %s", v.Expr, v.TZ, v.From, at.UTC(), want)
			return
		}
	}
	if extra := table.Next(at); len(v.Next) < 6 && !extra.IsZero() {
		t.Errorf("%q fires again at %s", v.Expr, extra)
	}
	if got := table.Between(v.From, at, 0).Count; got != len(v.Next) {
		t.Errorf("%q in %s from %s: counted %d, want %d", v.Expr, v.TZ, v.From, got, len(v.Next))
	}
}

func TestVectorsFireAsTheirOwnSchedulerDoes(t *testing.T) {
	t.Parallel()
	for set, dialect := range vectorSets {
		for _, v := range readVectors(t, set) {
			table, err := schedule.Parse([]string{v.Expr}, schedule.Options{Zone: zone(t, v.TZ), Dialect: dialect})
			impossible := errors.Is(err, schedule.ErrNever)
			switch {
			case v.Invalid && (err == nil || impossible):
				t.Errorf("%s %q: got %v, want a syntax error", set, v.Expr, err)
			case v.Invalid:
			case err != nil && (!impossible || len(v.Next) > 0):
				t.Errorf("%s: %v", set, err)
			default:
				v.check(t, table)
			}
		}
	}
}

func TestInferredDialectNeverChangesAVectorsTimes(t *testing.T) {
	t.Parallel()
	accepted := 0
	for set := range vectorSets {
		for _, v := range readVectors(t, set) {
			if table, err := schedule.Parse([]string{v.Expr}, schedule.Options{Zone: zone(t, v.TZ)}); err == nil && !v.Invalid {
				accepted++
				v.check(t, table)
			}
		}
	}
	if accepted < 400 {
		t.Errorf("only %d vectors need no dialect", accepted)
	}
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := schedule.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}
