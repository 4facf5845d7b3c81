package main

import (
	"context"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/bench/internal/workload"
)

func TestTheSmallestComparisonRunsEndToEnd(t *testing.T) {
	var out strings.Builder
	b := &bench{window: time.Second, repeats: 1, out: &out, chosen: []string{"nothing"}, chart: filepath.Join(t.TempDir(), "chart.svg")}
	b.run(t)
	b.firings([]firingScenario{{label: label{title: "small"}, load: eachSecond(100), rivals: []string{recipe}}})
	if b.failed {
		t.Error("a measurement failed")
	}
	// A busy machine may make a firing miss the window, but never run twice.
	for _, row := range []string{"| small | solocron | 100 | 0 | ", "| small | recipe | 100 | 0 | ", "divided by solocron's"} {
		if !strings.Contains(out.String(), row) {
			t.Errorf("%q is not in:\n%s", row, &out)
		}
	}
	if strings.Contains(out.String(), "| 100 | 0 | 100 |") {
		t.Errorf("a contestant ran nothing:\n%s", &out)
	}
	svg, err := os.ReadFile(b.chart)
	must(t, err)
	var drawn struct {
		Texts []string `xml:"text"`
	}
	must(t, xml.Unmarshal(svg, &drawn))
	if !slices.Contains(drawn.Texts, "small") {
		t.Errorf("the chart has no row for the scenario: %q", drawn.Texts)
	}
}

func TestScoringCatchesDoubledAndMissedFirings(t *testing.T) {
	load, from := workload.Workload{Jobs: 2, Period: time.Second, Slots: 2}, time.Unix(1000, 0)
	start := func(job, dueMillis, lateMillis int) trace.Start {
		due := from.Add(time.Duration(dueMillis) * time.Millisecond)
		return trace.Start{Job: job, Due: due, At: due.Add(time.Duration(lateMillis) * time.Millisecond)}
	}
	three, fourth := []trace.Start{start(0, 0, 1), start(1, 500, 2), start(0, 1000, 3)}, start(1, 1500, 4)
	for name, test := range map[string]struct {
		other         []trace.Start
		extra, missed int
		p99Millis     int64
	}{
		"each once":               {[]trace.Start{fourth}, 0, 0, 4},
		"doubled":                 {[]trace.Start{fourth, start(0, 0, 90)}, 1, 0, 4},
		"missed":                  {nil, 0, 1, 3},
		"one doubled, one missed": {[]trace.Start{start(0, 1000, 2)}, 1, 1, 2},
		"at a time never due":     {[]trace.Start{start(1, 1000, 4)}, 1, 1, 3},
		"outside the window":      {[]trace.Start{fourth, start(1, -500, 90), start(0, 2000, 90)}, 0, 0, 4},
	} {
		got := judge(load, [][]trace.Start{three, test.other}, from, from.Add(2*time.Second))
		if got.firings != 4 || got.extra != test.extra || got.missed != test.missed || got.p99.Milliseconds() != test.p99Millis {
			t.Errorf("%s: got %+v, want %d extra, %d missed and p99 %d ms", name, got, test.extra, test.missed, test.p99Millis)
		}
	}
}

func TestALockThatNeverComesFailsItsRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan error)
		defer close(never)
		stuck, b := func(context.Context, string, func()) error { return <-never }, new(bench)
		b.attempt("a round", func(tb testing.TB) { lockScenario{}.play(tb, ourLocks, []locker{stuck}, time.Second) })
		if !b.failed {
			t.Error("the round counted")
		}
	})
}

func TestARivalsStalledWaiterDoesNotLowerItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := func(_ context.Context, _ string, hold func()) error { hold(); return nil }
		stalled := func(ctx context.Context, _ string, _ func()) error { <-ctx.Done(); return ctx.Err() }
		if got := (lockScenario{contended: true}).play(t, rueidisLocks, []locker{busy, stalled}, time.Second); got.perSecond != 1000 {
			t.Errorf("%v a second, want 1000", got.perSecond)
		}
	})
}

func TestRepeatsDoNotHideAFault(t *testing.T) {
	got := overall([]score{{p99: 1}, {p99: 9, extra: 1}, {p99: 2, missed: 3}})
	if got.extra != 1 || got.missed != 3 || got.p99 != 2 {
		t.Errorf("got %+v, want the worst counts and the median p99", got)
	}
}
