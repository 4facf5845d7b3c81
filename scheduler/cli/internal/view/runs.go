package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/client"
)

// Runs prints a line for each run, with times in the zone of now.
func Runs(out *show.Printer, runs []client.Run, now time.Time, withJob bool) {
	first := 1
	if withJob {
		first = 0
	}
	table := out.Table([]string{"JOB", "SCHEDULED", "ENDED", "STATUS", "TOOK", "TRY", "REPLICA", "DETAIL"}[first:]...)
	for i := range runs {
		run := &runs[i]
		ended, attempt := "-", "-"
		if run.FinishedAt != nil {
			ended = show.Relative(*run.FinishedAt, now)
		}
		if run.Attempt > 0 {
			attempt = strconv.Itoa(run.Attempt)
		}
		detail := show.Plain.Text(show.Brief(cause(run), 2*longestCell))
		if run.Error == "" && run.Reason == "" {
			detail = show.Dim.Text(show.Brief(lastLine(run.Output), longestCell))
		}
		scheduled := run.ScheduledAt.In(now.Location()).Format(time.DateTime + " MST")
		table.Row([]any{run.Job, scheduled, ended, status(run), cmp.Or(took(run, now), "-"), attempt, cmp.Or(run.Replica, "-"), detail}[first:]...)
	}
	table.Print()
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func status(run *client.Run) show.Styled {
	if run.Count > 1 {
		return colours[string(run.Status)].Text(fmt.Sprintf("%s x%d", run.Status, run.Count))
	}
	return coloured(run.Status)
}

// took is empty for a firing that never started.
func took(run *client.Run, now time.Time) string {
	if run.StartedAt == nil {
		return ""
	}
	return show.Duration(max(0, cmp.Or(run.FinishedAt, &now).Sub(*run.StartedAt)))
}

// FullRuns prints all that is known of each run.
func FullRuns(out *show.Printer, runs []client.Run, now time.Time) {
	for i := range runs {
		if i > 0 {
			out.Line()
		}
		out.Line(show.Bold.Text(runs[i].ID), "  ", status(&runs[i]))
		fullRun(out, &runs[i], now)
	}
}

func fullRun(out *show.Printer, run *client.Run, now time.Time) {
	field(out, "Scheduled", moment(run.ScheduledAt, now))
	if run.StartedAt != nil {
		field(out, "Started", moment(*run.StartedAt, now))
		field(out, "Took", took(run, now))
		field(out, "Replica", fmt.Sprintf("%s, attempt %d, token %d", run.Replica, run.Attempt, run.Token))
	}
	field(out, "Reason", run.Reason)
	field(out, "Error", run.Error)
	field(out, "Output", run.Output)
}

// cause prefers the reason for a cancelled run, whose error only says that it was cancelled.
func cause(run *client.Run) string {
	if run.Status == client.Cancelled {
		return cmp.Or(run.Reason, run.Error)
	}
	return cmp.Or(run.Error, run.Reason)
}

// field prints a label and its text, unless that is empty.
func field(out *show.Printer, label, text string) {
	out.Block(show.Dim.Text(fmt.Sprintf("  %-14s", label)), text)
}

func moment(at, now time.Time) string {
	return show.Date(at.In(now.Location())) + "  (" + show.Relative(at, now) + ")"
}

// Outcome says how a run that has ended did so.
func Outcome(out *show.Printer, run *client.Run) {
	line := []any{show.Bold.Text(run.Job), " ", status(run)}
	if run.StartedAt != nil {
		line = append(line, " on ", run.Replica, " after ", took(run, *run.StartedAt))
	}
	if run.Attempt > 1 {
		line = append(line, ", at attempt ", run.Attempt)
	}
	out.Line(line...)
	out.Block(show.Plain.Text("  "), cause(run))
}

// Tally says how many of a backfill's firings ended in each way.
func Tally(out *show.Printer, counts map[client.Status]int, total int) {
	line := []any{"The backfill of ", show.Count(total, "firing"), " has ended"}
	separator := ": "
	for _, status := range client.Statuses() {
		if n := counts[status]; n > 0 {
			line = append(line, separator, n, " ", coloured(status))
			separator, total = ", ", total-n
		}
	}
	if total > 0 {
		line = append(line, separator, total, " not in the history")
	}
	out.Line(append(line, ".")...)
}
