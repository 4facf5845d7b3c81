package state

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"
)

const noon Time = 1_798_977_600_000

// fullRecord and fullOutcome set every field.
func fullRecord() Record {
	run := Run{
		Firing: Firing{noon - 1000, "T1"}, Origin: Triggered, Attempt: 3, Reruns: 1, Ready: noon - 900, Started: noon + 5,
		Replica: "r1", Token: 1 << 52, Stop: "cancelled", Stopped: noon + 7, Stuck: true,
	}
	return Record{
		Watermark: noon, Timing: "* * * * * *", Changed: 1, Next: noon + 1000,
		Active: []Run{run}, Pending: []Run{run, {Firing: Firing{Due: noon}, Attempt: 1}},
		Skipped:  Row{2, noon - 2, noon - 1, "busy"},
		Pause:    Pause{noon, "ada", "migration"},
		Backfill: Backfill{noon, noon - 9000, noon - 3000, []Time{noon - 5000}, 5},
		Consumed: []Receipt{{"T1", noon - 1000}}, Checkpoint: "\x00\xff",
		Summary: Summary{
			LastSuccess: noon - 60_000, Last: LastRun{Failed, noon, time.Second, "boom"}, Failures: 4,
			Recent: Strip(0).With(Succeeded).With(Failed), Alerts: AlertFailed | AlertStuck, Logged: [2]Time{noon - 1, noon},
		},
		Orphaned: noon + 9,
	}
}

func fullOutcome() Outcome {
	return Outcome{
		Status: Missed, Firing: Firing{noon, "T1"}, Origin: Backfilled, Attempt: 2, Count: 7, Until: noon + 6000,
		At: noon + 7000, Started: noon + 1, Took: time.Millisecond, Replica: "r1", Token: 99,
		Reason: "why", Error: "what", Output: "said\n",
	}
}

// requireSet makes the round trip below cover any field that is added.
func requireSet(t *testing.T, value reflect.Value, path string) {
	t.Helper()
	switch {
	case value.IsZero():
		t.Errorf("%s is not set", path)
	case value.Kind() == reflect.Slice:
		requireSet(t, value.Index(0), path)
	case value.Kind() == reflect.Struct:
		for field, v := range value.Fields() {
			requireSet(t, v, path+"."+field.Name)
		}
	}
}

func TestEveryFieldSurvivesStoring(t *testing.T) {
	record, outcome := fullRecord(), fullOutcome()
	requireSet(t, reflect.ValueOf(record), "Record")
	requireSet(t, reflect.ValueOf(outcome), "Outcome")
	if got, err := DecodeRecord(record.Encode()); err != nil || !reflect.DeepEqual(got, record) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, record)
	}
	if got, err := DecodeOutcome(outcome.Line().Data); err != nil || got != outcome {
		t.Errorf("got %+v, %v\nwant %+v", got, err, outcome)
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	record := fullRecord()
	stored := record.Encode()
	for i := range stored {
		flipped := slices.Clone(stored)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, stored[:max(i, 1)]} {
			if _, err := DecodeRecord(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d: %v", i, err)
			}
		}
	}
}

func TestANewerFormatIsToldFromDamage(t *testing.T) {
	if _, err := DecodeRecord(seal([]byte{format + 1, 1, 2, 3})); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestAStripKeepsTheLastTwenty(t *testing.T) {
	strip := Strip(0).With(Failed).With(Lost)
	for range 19 {
		strip = strip.With(Succeeded)
	}
	if want := append([]Status{Lost}, slices.Repeat([]Status{Succeeded}, 19)...); !slices.Equal(strip.Statuses(), want) {
		t.Errorf("got %v", strip.Statuses())
	}
}

func TestRunIDs(t *testing.T) {
	for want, firing := range map[string]Firing{
		"a%2Fb%20%C3%A9@2027-01-03T12:00:00Z":    {Due: noon},
		"a%2Fb%20%C3%A9@2027-01-03T12:00:00.25Z": {Due: noon + 250},
		"a%2Fb%20%C3%A9@trigger-T1":              {noon, "T1"},
	} {
		if got := firing.ID("a/b é"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// FuzzDecode seals its input, so that it gets past the checksum.
func FuzzDecode(f *testing.F) {
	record, outcome := fullRecord(), fullOutcome()
	for _, stored := range [][]byte{record.Encode(), outcome.Line().Data, (&Member{ID: "a"}).Encode()} {
		body, _ := unseal(stored)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		stored := seal(append([]byte{format}, body...))
		if record, err := DecodeRecord(stored); err == nil {
			if again, err := DecodeRecord(record.Encode()); err != nil || !reflect.DeepEqual(again, record) {
				t.Errorf("%+v came back as %+v, %v", record, again, err)
			}
		}
		if outcome, err := DecodeOutcome(stored); err == nil {
			if again, err := DecodeOutcome(outcome.Line().Data); err != nil || again != outcome {
				t.Errorf("%+v came back as %+v, %v", outcome, again, err)
			}
		}
		_, _ = DecodeDefinition(stored)
		_ = new(Table).decodeChunk(stored, true)
	})
}
