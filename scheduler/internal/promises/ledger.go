package promises

import (
	"iter"
	"slices"
	"time"

	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// An attempt names one try at a firing.
type attempt struct {
	id     string
	number int
}

func attemptOf(run *call) attempt { return attempt{run.RunID, run.Attempt} }

// An entry is what the store says of one attempt. Its Status is Running if the
// record has it still, as active or pending.
type entry struct {
	state.Outcome
	// waiting is set if it is pending, and guessed if it is part of a row whose
	// firings the checker cannot list for sure.
	waiting, guessed bool
}

// A ledger is a job's history and record, by attempt.
type ledger struct {
	attempts map[attempt][]entry
}

func (c *checker) ledgerOf(j *job, stored Stored) ledger {
	l := ledger{map[attempt][]entry{}}
	add := func(e entry) {
		key := attempt{e.ID(j.name), max(e.Attempt, 1)}
		l.attempts[key] = append(l.attempts[key], e)
	}
	history := slices.Clip(stored.History)
	if row := stored.Record.Skipped; row.Count > 0 {
		history = append(history, row.Outcome(state.Skipped, state.TimeOf(c.End)))
	}
	for _, outcome := range history {
		if outcome.Attempt > 0 {
			add(entry{Outcome: outcome})
		} else if outcome.Origin != state.Backfilled {
			firings, sure := j.firingsOf(outcome)
			for _, outcome.Due = range firings {
				add(entry{Outcome: outcome, guessed: !sure})
			}
		}
	}
	for i, run := range slices.Concat(stored.Record.Active, stored.Record.Pending) {
		outcome := state.Outcome{Firing: run.Firing, Origin: run.Origin, Attempt: run.Attempt, At: state.TimeOf(c.End), Started: run.Started}
		add(entry{Outcome: outcome, waiting: i >= len(stored.Record.Active)})
	}
	return l
}

// firingsOf lists a row, by whichever definition has that many firings there.
func (j *job) firingsOf(row state.Outcome) (listed []state.Time, sure bool) {
	for _, e := range j.eras {
		found := slices.Collect(firings(e.Compiled, span{row.Due.Time().Add(-time.Millisecond), row.Until.Time()}))
		if len(found) == row.Count && found[0] == row.Due && found[len(found)-1] == row.Until {
			return found, true
		}
	}
	return []state.Time{row.Due}, false
}

// firings yields those after the start of a span, up to and including its end.
func firings(def *spec.Compiled, s span) iter.Seq[state.Time] {
	return func(yield func(state.Time) bool) {
		for at := def.Timetable.Next(s.from); !at.IsZero() && !at.After(s.until) && yield(state.TimeOf(at)); {
			at = def.Timetable.Next(at)
		}
	}
}

// first returns the entries for a firing's first attempt, leaving out backfills.
func (l ledger) first(id string) []entry {
	return slices.DeleteFunc(slices.Clone(l.attempts[attempt{id, 1}]), func(e entry) bool { return e.Origin == state.Backfilled })
}
