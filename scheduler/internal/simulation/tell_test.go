package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/promises"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func stamp(t time.Time) string { return t.UTC().Format("15:04:05.000") }

// tell returns the violations, and the story of the first one's job up to then.
func (w *world) tell(trace *promises.Trace, violations []promises.Violation) string {
	var text strings.Builder
	job, until := "", trace.End
	for _, v := range slices.Backward(violations[:min(len(violations), 5)]) {
		job, until = v.Job, v.At.Add(20*second)
	}
	for _, v := range violations[:min(len(violations), 5)] {
		fmt.Fprintf(&text, "BROKEN %v\n", v)
	}
	fmt.Fprintf(&text, "pools %v, no hints %v, no store clock %v\n", w.pools, w.noHints, w.noClock)
	for _, j := range trace.Jobs {
		definition, _ := j.Spec.MarshalJSON() // it has been compiled
		fmt.Fprintf(&text, "version %d from %s until %s: %s\n", j.Version, stamp(j.From), stamp(cmp.Or(j.Until, trace.End)), definition)
	}
	for _, l := range w.story(trace) {
		aboutAnother := slices.ContainsFunc(trace.Jobs, func(j promises.Job) bool { return strings.Contains(l.text, j.Spec.Name) }) &&
			!strings.Contains(l.text, job)
		if *replay != 0 || !aboutAnother && !l.at.After(until) {
			fmt.Fprintf(&text, "%s %s\n", stamp(l.at), l.text)
		}
	}
	return text.String()
}

func (w *world) story(trace *promises.Trace) []line {
	story := slices.Clone(w.log)
	add := func(at time.Time, format string, args ...any) {
		if !at.IsZero() {
			story = append(story, line{at, fmt.Sprintf(format, args...)})
		}
	}
	for _, r := range trace.Replicas {
		add(r.Started, "%s starts, with labels %v and max_running %d", r.Name, r.Labels, r.MaxRunning)
		add(r.Ready, "%s is ready", r.Name)
	}
	for _, f := range trace.Faults {
		if f.Kind == promises.DataLoss {
			add(f.Until, "FAULT: the store goes back to %s", stamp(f.From))
		} else {
			add(f.From, "FAULT: %s of %s until %s %s", f.Kind, cmp.Or(f.Replica, "all"), stamp(f.Until), f.Note)
		}
	}
	for _, r := range trace.Requests {
		add(r.Done, "the order to %s %s is done", r.Action, r.Job)
	}
	for _, c := range trace.Calls {
		add(c.Start, "%s begins %s, attempt %d, version %d, token %d", c.Replica, c.RunID, c.Attempt, c.Version, c.Token)
		add(c.Told, "%s tells %s to stop: %s", c.Replica, c.RunID, c.Why)
		add(c.End, "%s ends %s, failed %v", c.Replica, c.RunID, c.Failed)
	}
	for job, stored := range trace.Stored {
		for _, o := range stored.History {
			add(o.At.Time(), "history: %s ×%d, attempt %d, %v %s", o.ID(job), o.Count, o.Attempt, o.Status, o.Reason)
		}
		add(trace.End, "record of %s: %s", job, describeRecord(stored.Record))
	}
	slices.SortStableFunc(story, func(a, b line) int { return a.at.Compare(b.at) })
	return story
}

func describeRecord(record state.Record) string {
	list := func(runs []state.Run) (ids []string) {
		for _, run := range runs {
			ids = append(ids, fmt.Sprintf("%s#%d", stamp(run.Due.Time()), run.Attempt))
		}
		return ids
	}
	return fmt.Sprintf("%q watermark %s, active %v, pending %v, paused %v",
		record.Timing, stamp(record.Watermark.Time()), list(record.Active), list(record.Pending), record.Pause.At != 0)
}

// noteOps notes what the store did, other than reading and renewing.
func (w *world) noteOps(who string, ops []driver.Op, results []driver.Result) {
	for i, op := range ops {
		if op.Kind == driver.Get || op.Kind == driver.Renew && op.Write == driver.NoWrite && results[i].Answer == driver.Applied {
			continue
		}
		var content string
		if record, err := state.DecodeRecord(op.Record); err == nil && len(op.Record) > 0 {
			content = describeRecord(record)
		}
		kind := [...]string{"get", "acquire", "renew", "release", "restore"}[op.Kind]
		w.note("  store: %s: %s %s/%s %v: %v %s", who, kind, op.Key.Space, op.Key.Name, op.Version, results[i].Answer, content)
	}
}
