package scheduler

import (
	"cmp"
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// complainEvery is how often the same trouble is logged while it lasts.
	complainEvery = 30 * time.Second
	// disagreementGrace keeps an ordinary reload of all replicas out of the warnings.
	disagreementGrace = 2 * time.Second
)

func (l *loop) emit(event Event) { l.hooks.emit(event, l.log) }

func (l *loop) reportStart(a *attempt, run state.Run) {
	if len(l.hooks) == 0 {
		return
	}
	due := run.Ready
	if run.Origin == state.Scheduled && run.Attempt == 1 {
		due = plan.DueAt(a.def.Compiled, run.Due)
	}
	now := l.clock.Now()
	l.emit(Event{
		Kind: RunStarted, At: now, Job: a.run.Job, Replica: l.ID, RunID: a.run.ID, ScheduledAt: a.run.ScheduledAt,
		Attempt: run.Attempt, Token: a.run.Token, Late: max(0, now.Sub(due.Time())), LastSuccess: a.run.LastSuccess,
	})
}

// reportNotes logs and announces the outcomes of an applied write.
func (l *loop) reportNotes(w *write) {
	for i := range w.notes {
		note := &w.notes[i]
		if !note.Announce {
			continue
		}
		line := l.log.WithLevel(levelOf(note.Status))
		if !line.Enabled() && len(l.hooks) == 0 {
			continue
		}
		event := eventOf(w, note)
		describe(line, &event, l.ID).Msg(cmp.Or(event.Status, string(event.Kind)))
		l.emit(event)
	}
}

// logUnrecorded keeps the outcomes that the history may never get.
func (l *loop) logUnrecorded(w *write, why string) {
	for i := range w.notes {
		if note := &w.notes[i]; note.Replica == l.ID && w.op.Kind != driver.Acquire {
			event := eventOf(w, note)
			describe(l.log.Warn(), &event, l.ID).Msg(note.Status.String() + ", but the history may say lost: " + why)
		}
	}
}

func levelOf(status state.Status) zerolog.Level {
	switch status {
	case state.Succeeded:
		return zerolog.InfoLevel
	case state.Cancelled, state.Skipped, state.Missed:
		return zerolog.WarnLevel
	}
	return zerolog.ErrorLevel
}

var alertNames = map[state.Alert]string{
	state.AlertFailed: "failed", state.AlertLost: "lost", state.AlertMissed: "missed", state.AlertStuck: "stuck",
}

func eventOf(w *write, note *plan.Note) Event {
	event := Event{
		Kind: RunEnded, At: note.At.Time(), Job: w.def.Name, Replica: note.Replica,
		RunID: note.ID(w.def.Name), ScheduledAt: note.Due.Time(), Attempt: note.Attempt, Token: note.Token,
		Status: note.Status.String(), Count: note.Count, Until: note.Until.Time(), Duration: note.Took,
		Reason: note.Reason, Error: note.Error, Output: note.Output,
		Alert: alertNames[note.Raised], LastSuccess: w.lastSuccess.Time(),
	}
	if note.Recovered {
		event.Alert = "recovered"
	}
	if note.Status == state.Running {
		event.Kind, event.Status = RunStuck, ""
	}
	return event
}

// describe adds to a log line those fields of an outcome that say something.
func describe(line *zerolog.Event, event *Event, self string) *zerolog.Event {
	line.Str("job", event.Job).Str("run", event.RunID)
	if event.Status != "" {
		line.Str("status", event.Status)
	}
	if event.Attempt > 0 {
		line.Int("attempt", event.Attempt)
	}
	if event.Count > 1 {
		line.Int("count", event.Count).Time("until", event.Until)
	}
	if event.Replica == self {
		line.Dur("duration", event.Duration)
	} else if event.Replica != "" {
		line.Str("ran_on", event.Replica)
	}
	if event.Reason != "" {
		line.Str("reason", event.Reason)
	}
	if event.Error != "" {
		line.Str(zerolog.ErrorFieldName, event.Error)
	}
	if event.Output != "" && event.Status == state.Failed.String() {
		line.Str("output", event.Output)
	}
	return line
}

func (l *loop) reportLoss(j *job) {
	h := j.hold
	if h.lossReported {
		return
	}
	h.lossReported = true
	answerSaves(h.takeSaves(), jobs.ErrLockLost)
	if w := j.write; w != nil {
		answerSaves(w.saves, jobs.ErrLockLost)
		w.saves = nil
	}
	why := cmp.Or(h.lease.Stop(), jobs.ErrLockLost)
	l.log.Error().Str("job", j.def.Name).Err(why).Msg("lock lost; its runs are cancelled")
	l.emit(Event{Kind: LockLost, At: l.now.Time(), Job: j.def.Name, Replica: l.ID, Token: j.entry.Version.Token, Error: why.Error()})
}

func (l *loop) reportFollowed(j *job, record *state.Record) {
	j.announced = true
	l.emit(Event{Kind: JobFollowed, At: l.now.Time(), Job: j.def.Name, LastSuccess: record.LastSuccess.Time()})
	if record.Watermark > l.storeNow.Add(time.Minute) && !j.def.dynamic() {
		l.log.Warn().Str("job", j.def.Name).Time("until", record.Watermark.Time()).
			Msg("the job's record is ahead of the clock, so it will not fire until then; `scheduler reset` starts it from now")
	}
}

func (l *loop) setDamaged(j *job, err error) {
	switch {
	case err != nil && !j.damaged:
		l.health.Damaged++
		l.log.Error().Str("job", j.def.Name).Err(err).Msg("the job's record cannot be read; it is left as it is, and the job does not run")
	case err == nil && j.damaged:
		l.health.Damaged--
	}
	j.damaged = err != nil
}

// complain logs trouble that tends to repeat.
func (l *loop) complain(err error, message string) {
	if last, seen := l.complaints[message]; !seen || time.Since(last) >= complainEvery {
		if l.complaints == nil {
			l.complaints = map[string]time.Time{}
		}
		l.complaints[message] = time.Now()
		l.log.Error().Err(err).Msg(message)
	}
}

func (l *loop) logStoreHealth(err error) {
	const message = "the store cannot be used; nothing starts until it can"
	switch {
	case err != nil:
		l.health.StoreError = err.Error()
		l.complain(err, message)
	case l.health.StoreError != "":
		l.health.StoreError = ""
		delete(l.complaints, message)
		l.log.Info().Msg("the store is back")
	}
}

func (l *loop) logView(view *roster.View) {
	message := "the cluster changed"
	if l.view == nil {
		message = "joined"
	}
	l.log.Info().Int("replicas", view.Replicas()).Int("jobs", len(l.table.jobs)).Str("table", l.table.packed.ID).Msg(message)
	if view.Disagrees() && !l.health.Disagreement {
		l.warnAt = time.Now().Add(disagreementGrace)
	}
	l.health.Replicas, l.health.Disagreement = view.Replicas(), view.Disagrees()
}

// logFindings says, once, what is risky about the store.
func (l *loop) logFindings() {
	checker, ok := l.Store.(driver.Checker)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(l.background, driver.CallTimeout)
	defer cancel()
	findings, _ := checker.Check(ctx) // a store that fails is reported by the polls
	for _, finding := range findings {
		if finding.Severity != driver.OK {
			l.log.Warn().Str("check", finding.Subject).Msg(finding.Detail)
		}
	}
}

func (l *loop) reportHealth() {
	if l.health.Disagreement && !l.warnAt.IsZero() && time.Now().After(l.warnAt) {
		l.warnAt = time.Time{}
		l.log.Warn().Msg("replicas have different tables; each job follows the one loaded last")
	}
	skew := l.clock.Skew()
	if (skew - l.toldSkew).Abs() >= roster.SkewWorthTelling {
		l.toldSkew = skew
		l.log.Warn().Dur("ahead", skew).Msg("this replica's clock moved against the store's; firings wait for the slower of the two")
	}
	l.health.Skew, l.health.Jobs = skew, len(l.jobs)
	if len(l.hooks) > 0 {
		health := l.health
		l.emit(Event{Kind: HealthChecked, At: l.now.Time(), Replica: l.ID, Health: &health})
	}
}
