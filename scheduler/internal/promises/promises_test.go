package promises_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/internal/promises"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func at(seconds float64) time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

// A story is a trace in which job j, with a lease of 5 s, fires at 60 s and 120 s.
// Until it is changed, replica a runs both firings on time.
type story struct{ promises.Trace }

func newStory() *story {
	s := &story{promises.Trace{
		Jobs:     []promises.Job{{Spec: spec.Job{Name: "j", Schedule: spec.Schedule{"* * * * *"}, Handler: "work", Lease: 5 * time.Second}, From: at(1)}},
		Replicas: []promises.Replica{{Name: "a", Started: at(0), Ready: at(1)}, {Name: "b", Started: at(0), Ready: at(1)}},
		End:      at(170),
		Stored:   map[string]promises.Stored{"j": {Record: state.Record{Watermark: state.TimeOf(at(120))}}},
	}}
	s.run("a", 60, 60, 1)
	s.run("a", 120, 120, 2)
	return s
}

func (s *story) call(replica string, due, start float64, token uint64) {
	s.Calls = append(s.Calls, promises.Call{
		Job: "j", RunID: state.Firing{Due: state.TimeOf(at(due))}.ID("j"), ScheduledAt: at(due), Attempt: 1,
		Token: token, Replica: replica, Start: at(start), End: at(start + 1),
	})
}

func (s *story) run(replica string, due, start float64, token uint64) {
	s.call(replica, due, start, token)
	stored := s.Stored["j"]
	stored.History = append(stored.History, state.Outcome{
		Status: state.Succeeded, Firing: state.Firing{Due: state.TimeOf(at(due))}, Attempt: 1, Count: 1,
		Started: state.TimeOf(at(start)), At: state.TimeOf(at(start + 1)), Token: token,
	})
	s.Stored["j"] = stored
}

func (s *story) fault(kind promises.Kind, replica string, from, until float64) {
	s.Faults = append(s.Faults, promises.Fault{Kind: kind, Replica: replica, From: at(from), Until: at(until)})
}

// lose has the first firing logged as lost at a time.
func (s *story) lose(when float64) {
	outcome := &s.Stored["j"].History[0]
	outcome.Status, outcome.Reason, outcome.At = state.Lost, "its replica died", state.TimeOf(at(when))
}

// overrun has the first firing still running when b starts the second.
func (s *story) overrun() { s.Calls[0].End, s.Calls[1].Replica = at(130), "b" }

func (s *story) delay(seconds float64) {
	s.Calls[1].Start, s.Calls[1].End = at(120+seconds), at(121+seconds)
}

func TestEachPromiseIsBrokenOnlyOutsideItsLimit(t *testing.T) {
	const none promises.Promise = ""
	for name, c := range map[string]struct {
		change func(*story)
		broken promises.Promise
	}{
		"a clean run":  {func(*story) {}, none},
		"a repeat":     {func(s *story) { s.call("b", 120, 125, 3) }, promises.NeverTwice},
		"a free retry": {func(s *story) { s.run("b", 120, 125, 3); s.Calls[2].Attempt, s.Stored["j"].History[2].Attempt = 2, 2 }, promises.NeverTwice},
		"a repeat after a loss that a could heal": {func(s *story) {
			s.call("b", 120, 130, 3)
			s.Faults = []promises.Fault{{Kind: promises.DataLoss, Until: at(125)}}
		}, promises.NeverTwice},
		"a repeat after a loss with a cut off": {func(s *story) {
			s.call("b", 120, 130, 3)
			s.Faults = []promises.Fault{{Kind: promises.DataLoss, Until: at(125)}}
			s.fault(promises.Cut, "a", 124, 140)
		}, none},
		"a repeat after a loss that left a in the snapshot": {func(s *story) {
			s.call("b", 120, 130, 3)
			s.fault(promises.DataLoss, "", 100, 125)
			s.fault(promises.Crash, "a", 124, 124)
		}, promises.NeverTwice},
		"a firing left out": {func(s *story) {
			s.Calls, s.Stored["j"] = s.Calls[1:], promises.Stored{Record: s.Stored["j"].Record, History: s.Stored["j"].History[1:]}
		}, promises.NeverDropped},
		"a failure called a success": {func(s *story) { s.Calls[0].Failed = true }, promises.NeverDropped},
		"a loss with no fault":       {func(s *story) { s.lose(70) }, promises.NeverDropped},
		"a lock lost in a short cut": {func(s *story) {
			s.lose(61)
			s.Calls[0].Told, s.Calls[0].Why = at(61), promises.LockLost
			s.fault(promises.Cut, "a", 60.5, 61)
		}, promises.KeepsLock},
		"a holder not told":         {func(s *story) { s.overrun(); s.fault(promises.Cut, "a", 100, 130) }, promises.ToldFirst},
		"a frozen holder not told":  {func(s *story) { s.overrun(); s.fault(promises.Freeze, "a", 100, 130) }, none},
		"a thawed holder not told":  {func(s *story) { s.overrun(); s.fault(promises.Freeze, "a", 100, 125) }, promises.ToldFirst},
		"an overlap under one lock": {func(s *story) { s.Calls[0].End, s.Calls[1].Token = at(130), 1 }, promises.NoOverlap},
		"a pool over its limit": {func(s *story) {
			s.Calls[0].End, s.Calls[1].Token = at(130), 1
			s.Jobs[0].Spec.Overlap, s.Jobs[0].Spec.Pool, s.Pools = spec.OverlapAllow, "p", map[string]spec.Pool{"p": {Limit: 1}}
		}, promises.WithinLimit},
		"a token that falls":       {func(s *story) { s.Calls[0].Token = 9 }, promises.TokensRise},
		"an early start":           {func(s *story) { s.delay(-1) }, promises.NeverEarly},
		"a recovery in time":       {func(s *story) { s.delay(24); s.fault(promises.Cut, "", 110, 130) }, none},
		"a slow recovery":          {func(s *story) { s.delay(26); s.fault(promises.Cut, "", 110, 130) }, promises.NothingSticks},
		"a short delay at a crash": {func(s *story) { s.delay(0.2); s.fault(promises.Crash, "b", 119, 119) }, none},
		"a long delay at a crash":  {func(s *story) { s.delay(0.3); s.fault(promises.Crash, "b", 119, 119) }, promises.CostsLittle},
		"a slow takeover": {func(s *story) {
			s.Calls[0].End, s.Calls[1].Replica = time.Time{}, "b"
			s.fault(promises.Crash, "a", 61, 61)
			s.lose(67.5)
		}, promises.CostsLittle},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			c.change(s)
			var trace promises.Trace // as it comes from a file
			encoded, err := json.Marshal(s.Trace)
			if err == nil {
				err = json.Unmarshal(encoded, &trace)
			}
			if err != nil {
				t.Fatal(err)
			}
			violations, err := promises.Check(&trace)
			other := slices.ContainsFunc(violations, func(v promises.Violation) bool { return v.Promise != c.broken })
			if err != nil || other || c.broken != none && len(violations) == 0 {
				t.Errorf("got %v, %v; want only %q", violations, err, c.broken)
			}
		})
	}
}
