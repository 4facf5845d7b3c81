package spec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

var march = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

func plain() spec.Job { return spec.Job{Name: "a", Schedule: spec.Schedule{"@daily"}, Handler: "h"} }

// full sets every key to something other than its default.
func full() spec.Job {
	return spec.Job{
		Name: "b", Description: "d", Schedule: spec.Schedule{"0 0 9 ? * 2", "@every 36h"}, Timezone: "Europe/Berlin", Dialect: schedule.Quartz,
		Start: march, End: march.AddDate(1, 0, 0), Exclude: []string{"holidays"}, Jitter: 1500 * time.Millisecond, Paused: true,
		Handler: "g", Args: map[string]any{"id": uint64(1<<63 + 1), "text": "${HOME} \x7f😀", "list": []any{1.5, nil, "007"}},
		Overlap: spec.OverlapQueue, Misfire: spec.MisfireRunAll, MisfireAfter: time.Hour, MaxCatchUp: 5, OnLost: spec.OnLostRerun,
		Lease: time.Minute, Timeout: 48 * time.Hour, Retry: spec.Retry{Attempts: 2, Backoff: time.Second, MaxBackoff: time.Minute},
		Pool: "db", Requires: map[string]string{"zone": "a"}, Priority: -1,
	}
}

func compiler(t *testing.T, holidays ...string) *spec.Compiler {
	t.Helper()
	c, err := spec.NewCompiler(map[string]schedule.CalendarSpec{"holidays": {Dates: holidays, Weekdays: []string{"sun"}}}, map[string]spec.Pool{"db": {Limit: 1}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func compile(t *testing.T, c *spec.Compiler, job spec.Job) *spec.Compiled {
	t.Helper()
	compiled, err := c.Compile(job)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func fromJSON(t *testing.T, text string) (job spec.Job) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		t.Fatal(err)
	}
	return job
}

func toJSON(t *testing.T, job spec.Job) string {
	t.Helper()
	text, err := json.Marshal(job)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestZeroValuesTakeTheDocumentedDefaults(t *testing.T) {
	spelt := fromJSON(t, `{"name": "a", "schedule": "@daily", "handler": "h", "args": {}, "timezone": "UTC", "overlap": "skip",
		"misfire": "run_once", "misfire_after": "1m", "max_catch_up": 100, "on_lost": "abandon", "lease": "30s", "timeout": "none",
		"retry": {"attempts": 1, "backoff": "10s", "max_backoff": "10m"}}`)
	c := compiler(t)
	if got, want := compile(t, c, plain()), compile(t, c, spelt); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	for given, want := range map[spec.Retry]spec.Retry{
		{Backoff: time.Hour}:      {Attempts: 3, Backoff: time.Hour, MaxBackoff: time.Hour},
		{MaxBackoff: time.Second}: {Attempts: 3, Backoff: time.Second, MaxBackoff: time.Second},
	} {
		job := plain()
		job.Retry = given
		if got := compile(t, c, job).Retry; got != want {
			t.Errorf("%+v became %+v", given, got)
		}
	}
}

func TestAJobSurvivesJSONAndYAMLWhole(t *testing.T) {
	c, text := compiler(t), toJSON(t, full())
	back := fromJSON(t, text)
	if again := toJSON(t, back); again != text || !strings.Contains(text, `"timeout":"2d"`) || !strings.Contains(text, `"backoff":"1s"`) {
		t.Errorf("wrote %s\nthen  %s", text, again)
	}
	var args map[string]any
	if err := back.DecodeArgs(&args); err != nil || !reflect.DeepEqual(args, full().Args) {
		t.Errorf("args = %#v, %v", args, err)
	}
	var fromYAML spec.Job
	asYAML, err := yaml.Marshal(back)
	if err := errors.Join(err, yaml.Unmarshal(asYAML, &fromYAML)); err != nil {
		t.Fatal(err)
	}
	want := compile(t, c, full())
	for _, job := range []spec.Job{back, fromYAML, fromJSON(t, toJSON(t, want.Job()))} {
		if got := compile(t, c, job); got.Fingerprint != want.Fingerprint {
			t.Errorf("the fingerprint changed: %s", toJSON(t, job))
		}
	}
	if got := toJSON(t, plain()); got != `{"name":"a","schedule":"@daily","handler":"h"}` {
		t.Errorf("a plain job is %s", got)
	}
}

func TestJSONIsReadStrictly(t *testing.T) {
	for text, want := range map[string]string{
		`{"shedule": "@daily"}`:      `unknown key "shedule"; did you mean "schedule"?`,
		`{"lease": 30}`:              `lease: "30" has no unit`,
		`{"retry": {"attempts": 0}}`: `retry.attempts: "0" is too small`,
		`{"start": "soon"}`:          `start: "soon" is not a valid time`,
		`[]`:                         "is a list; it must be a mapping",
	} {
		if err := json.Unmarshal([]byte(text), new(spec.Job)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %s", text, err, want)
		}
	}
}

func TestATimeWithNoOffsetIsInTheJobsZone(t *testing.T) {
	if job := fromJSON(t, `{"start": "2027-03-01 09:00", "timezone": "Asia/Tokyo"}`); !job.Start.Equal(march) {
		t.Errorf("start = %v", job.Start)
	}
}

func TestEveryKeyCountsInTheFingerprintAndOnlySomeInTheTiming(t *testing.T) {
	timingKeys := " Schedule Timezone Dialect Start End Exclude Paused "
	c := compiler(t)
	base, other := compile(t, c, plain()), full()
	other.Schedule = spec.Schedule{"@hourly"}
	for field, value := range reflect.ValueOf(other).Fields() {
		job := plain()
		reflect.ValueOf(&job).Elem().FieldByIndex(field.Index).Set(value)
		got := compile(t, c, job)
		if got.Fingerprint == base.Fingerprint {
			t.Errorf("%s does not count in the fingerprint", field.Name)
		}
		if (got.Timing != base.Timing) != strings.Contains(timingKeys, " "+field.Name+" ") {
			t.Errorf("with %s, the timing is %q", field.Name, got.Timing)
		}
	}
}

func TestOrderAndLayoutDoNotCountButACalendarsContentsDo(t *testing.T) {
	want := compile(t, compiler(t, "2027-12-25", "2027-12-26"), full())
	job := full()
	job.Schedule = spec.Schedule{" @every  36h", "0 0 9  ? * 2 "}
	job.Start = job.Start.In(time.FixedZone("", 3600))
	if got := compile(t, compiler(t, "2027-12-26", "2027-12-25"), job); got.Fingerprint != want.Fingerprint || got.Timing != want.Timing {
		t.Errorf("timing %q, want %q", got.Timing, want.Timing)
	}
	if got := compile(t, compiler(t, "2027-12-25"), full()); got.Fingerprint == want.Fingerprint || got.Timing == want.Timing {
		t.Errorf("a changed calendar left the timing at %q", got.Timing)
	}
}

// Stores hold these, and replicas of different versions compare them.
func TestTimingsAndFingerprintsNeverChange(t *testing.T) {
	c := compiler(t, "2027-12-25")
	for want, job := range map[string]spec.Job{
		"512b639910497281 @daily": plain(),
		"c17b0ebe7f5f223e 0 0 9 ? * 2|@every 36h;tz=Europe/Berlin;dialect=quartz;start=2027-03-01T00:00:00Z;end=2028-03-01T00:00:00Z;exclude=42a6c4785f0d0e41;paused": full(),
	} {
		compiled := compile(t, c, job)
		if got := fmt.Sprintf("%016x %s", compiled.Fingerprint, compiled.Timing); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestParseTimingGivesTheSameFirings(t *testing.T) {
	job := full()
	if timetable, err := spec.ParseTiming(compile(t, compiler(t), job).Timing); timetable != nil || err != nil {
		t.Errorf("a paused job gave %v, %v", timetable, err)
	}
	job.Paused = false
	compiled := compile(t, compiler(t), job)
	timetable, err := spec.ParseTiming(compiled.Timing)
	if err != nil {
		t.Fatal(err)
	}
	for at := march.AddDate(0, -1, 0); !at.IsZero(); at = timetable.Next(at) {
		if got, want := timetable.Next(at), compiled.Timetable.NextIgnoringCalendars(at); !got.Equal(want) {
			t.Fatalf("after %v comes %v, want %v", at, got, want)
		}
	}
	for _, damaged := range []string{"", "@daily;tz=Mars", "@daily;start=x", "@daily;new=1"} {
		if _, err := spec.ParseTiming(damaged); err == nil {
			t.Errorf("%q was accepted", damaged)
		}
	}
}

func TestATableReportsEveryMistakeAtItsKey(t *testing.T) {
	_, err := spec.Table{
		Calendars: map[string]schedule.CalendarSpec{"broken": {Dates: []string{"someday"}}},
		Pools:     map[string]spec.Pool{"db": {Limit: 1001}},
		Jobs: []spec.Job{plain(), plain(), {}, {
			Name: "x\x1b[2J", Schedule: spec.Schedule{"0 25 * * *", "0 0 30 2 *"}, Handler: "h", Timezone: "Mars", Dialect: "cron", Overlap: "que",
			Lease: time.Millisecond, Timeout: -1, MaxCatchUp: -1, Retry: spec.Retry{Backoff: time.Hour, MaxBackoff: time.Second},
			Start: march, End: march.Add(-1), Exclude: []string{"broken", "brokn"}, Pool: "bd", Args: strings.Repeat("x", spec.MaxArgs),
		}},
	}.Compile()
	errs, _ := errors.AsType[spec.Errors](err)
	var got []string
	for _, e := range errs {
		got = append(got, strings.Join(e.Path, "."))
	}
	want := "calendars.broken pools.db.limit name name handler schedule " +
		"name overlap lease timeout max_catch_up retry.max_backoff pool timezone dialect end exclude.1 schedule schedule args"
	if strings.Join(got, " ") != want || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %v:\n%v", got, err)
	}
}

func TestALargeTablesMistakesAreAllListedInOrder(t *testing.T) {
	var table spec.Table
	for i := range 1000 {
		table.Jobs = append(table.Jobs, spec.Job{Name: strconv.Itoa(i), Schedule: spec.Schedule{"@daily"}, Handler: "h"})
	}
	table.Jobs[255].Handler, table.Jobs[256].Handler, table.Jobs[999].Handler = "", "", ""
	_, err := table.Compile()
	errs, _ := errors.AsType[spec.Errors](err)
	if !slices.EqualFunc(errs, []string{"255", "256", "999"}, func(e spec.Error, job string) bool { return e.Job == job }) {
		t.Errorf("mistakes: %v", err)
	}
}

func TestNamesAreAnyPrintableText(t *testing.T) {
	for name, valid := range map[string]bool{
		"nightly report": true, "<b>{a}/:*": true, "請求 👩‍💻": true, strings.Repeat("x", spec.MaxName): true,
		strings.Repeat("x", spec.MaxName+1): false, " ": false, "a\nb": false, "a\u202eb": false, "\xff": false,
	} {
		job := plain()
		job.Name = name
		if _, err := compiler(t).Compile(job); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestACompiledJobSharesItsTimetableButNothingOfItsCaller(t *testing.T) {
	c, job := compiler(t), full()
	first := compile(t, c, job)
	before := toJSON(t, first.Job())
	job.Schedule[0], job.Exclude[0], job.Requires["zone"], job.Args.(map[string]any)["id"] = "x", "x", "x", "x"
	var compiling sync.WaitGroup
	for range 4 {
		compiling.Go(func() {
			if second, err := c.Compile(full()); err != nil || second.Timetable != first.Timetable {
				t.Errorf("the timetable is not shared; %v", err)
			}
		})
	}
	compiling.Wait()
	if after := toJSON(t, first.Job()); after != before {
		t.Errorf("the job changed to %s", after)
	}
}

func TestACompilerForgetsOldTimings(t *testing.T) {
	c, job := compiler(t), plain()
	freed := make(chan struct{})
	runtime.AddCleanup(compile(t, c, job).Timetable, func(freed chan struct{}) { close(freed) }, freed)
	for i := range 20_000 {
		job.Start = march.Add(time.Duration(i) * time.Second)
		compile(t, c, job)
	}
	runtime.GC()
	select {
	case <-freed:
	case <-time.After(time.Minute):
		t.Error("the first timetable is still held")
	}
	runtime.KeepAlive(c)
}

func TestACompiledJobGivesBackEveryKey(t *testing.T) {
	job := full()
	job.Paused = true
	for field, value := range reflect.ValueOf(job).Fields() {
		if value.IsZero() {
			t.Errorf("this test leaves %s at its default", field.Name)
		}
	}
	if got, want := toJSON(t, compile(t, compiler(t), job).Job()), toJSON(t, job); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
