package plan

import (
	"cmp"
	"strings"

	"github.com/solocron/solocron/scheduler/internal/state"
)

// summaryError is how much of an error the record keeps for lists.
const summaryError = 120

// outcomeOf returns the outcome of a run as far as the record tells it.
func (p *planner) outcomeOf(run state.Run) state.Outcome {
	outcome := state.Outcome{
		Firing: run.Firing, Origin: run.Origin, Attempt: run.Attempt, Count: 1,
		At: p.Now, Started: run.Started, Replica: run.Replica,
	}
	if run.Started != 0 {
		outcome.Token = cmp.Or(run.Token, p.Token)
	}
	return outcome
}

func (p *planner) noteRow(row state.Row, status state.Status, reason string) {
	if row.Count > 0 {
		row.Reason = reason
		p.record(row.Outcome(status, p.Now))
	}
}

// record logs and announces an outcome, and notes any change in the job's health.
func (p *planner) record(outcome state.Outcome) {
	note := Note{Outcome: outcome, Log: true, Announce: true}
	switch outcome.Status {
	case state.Succeeded:
		note.Recovered = p.rec.Alerts&^state.AlertMissed != 0
		p.rec.Alerts = 0
	case state.Failed:
		note.Raised = p.raise(state.AlertFailed)
	case state.Lost:
		note.Raised = p.raise(state.AlertLost)
	case state.Missed:
		note.Raised = p.raise(state.AlertMissed)
	}
	p.note(note)
}

// raise returns the alert if it is news.
func (p *planner) raise(alert state.Alert) state.Alert {
	news := alert &^ p.rec.Alerts
	p.rec.Alerts |= alert
	return news
}

func (p *planner) note(note Note) {
	p.notes = append(p.notes, note)
	if !note.Log {
		return
	}
	summary, lane := &p.rec.Summary, note.Status.Lane()
	summary.Recent, summary.Logged[lane] = summary.Recent.With(note.Status), max(summary.Logged[lane], note.At)
	switch note.Status {
	case state.Skipped, state.Missed:
		return
	case state.Succeeded:
		summary.LastSuccess, summary.Failures = max(summary.LastSuccess, note.Due), 0
	case state.Failed, state.Lost:
		summary.Failures++
	}
	problem, _, _ := strings.Cut(cmp.Or(note.Error, note.Reason), "\n")
	problem = strings.ToValidUTF8(problem[:min(len(problem), summaryError)], "")
	summary.Last = state.LastRun{Status: note.Status, At: note.At, Took: note.Took, Error: problem}
}
