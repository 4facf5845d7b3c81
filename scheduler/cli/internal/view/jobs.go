// Package view lays out the answers of the API for a person at a terminal.
// Every state is a word as well as a colour, and every time names its zone.
package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/schedule"
)

// longestCell bounds the text in a table, which describe and runs --full give whole.
const longestCell = 48

// colours are those of states, statuses and severities.
var colours = map[string]show.Style{
	"ok": show.Green, "succeeded": show.Green, "alive": show.Green, "created": show.Green,
	"running": show.Cyan, "waiting": show.Cyan, "updated": show.Cyan,
	"paused": show.Yellow, "retrying": show.Yellow, "late": show.Yellow, "draining": show.Yellow, "warning": show.Yellow,
	"cancelled": show.Yellow, "skipped": show.Yellow, "missed": show.Yellow,
	"failing": show.Red, "stuck": show.Red, "blocked": show.Red, "damaged": show.Red, "unsafe": show.Red,
	"failed": show.Red, "lost": show.Red, "dead": show.Red,
	"ended": show.Dim, "unchanged": show.Dim,
}

func coloured[T ~string](word T) show.Styled { return colours[string(word)].Text(string(word)) }

// Zone returns the job's time zone, or UTC if this program does not know it.
func Zone(job *client.Job) *time.Location {
	zone, _ := schedule.LoadZone(job.Timezone)
	return cmp.Or(zone, time.UTC)
}

// Jobs prints a line for each job.
func Jobs(out *show.Printer, jobs []client.Job, now time.Time, wide bool) {
	header := []string{"NAME", "STATE", "SCHEDULE", "ZONE", "NEXT", "LAST", "RESULT"}
	if wide {
		header = append(header, "EXPRESSION", "NEXT AT", "HANDLER", "SOURCE", "RUNNING ON")
	}
	table := out.Table(header...)
	for i := range jobs {
		job := &jobs[i]
		next, last := "-", "-"
		if job.NextAt != nil {
			next = show.Relative(*job.NextAt, now)
		}
		if job.Last != nil {
			last = show.Relative(job.Last.FinishedAt, now)
		}
		english := strings.TrimSuffix(job.ScheduleText, " ("+job.Timezone+")")
		if len(english) > longestCell {
			english = show.Brief(job.Schedule, longestCell)
		}
		row := []any{job.Name, coloured(job.State), english, job.Timezone, next, last, result(job)}
		if wide {
			row = append(row, job.Schedule, nextAt(job), job.Handler, job.Source, cmp.Or(job.Replica, "-"))
		}
		table.Row(row...)
	}
	table.Print()
}

func nextAt(job *client.Job) string {
	if job.NextAt == nil {
		return "-"
	}
	return show.Date(job.NextAt.In(Zone(job)))
}

// result is what blocks the job, or else how its last attempt ended, in a few words.
func result(job *client.Job) show.Styled {
	last := job.Last
	switch {
	case job.State == client.StateBlocked:
		return show.Red.Text(show.Brief(job.Problem, longestCell))
	case last == nil:
		return show.Plain.Text("-")
	case last.Status == client.Succeeded:
		return show.Plain.Text("ok, " + show.Duration(time.Duration(last.Seconds*float64(time.Second))))
	}
	text := string(last.Status)
	if job.Failures > 1 {
		text += fmt.Sprintf(" x%d", job.Failures)
	}
	if last.Error != "" {
		text += ": " + last.Error
	}
	return colours[string(last.Status)].Text(show.Brief(text, longestCell))
}

// Applied prints what became of each dynamic job, or would.
func Applied(out *show.Printer, applied *client.Applied) {
	for _, change := range applied.Changes {
		action := string(change.Action)
		if applied.DryRun && change.Action != client.Unchanged {
			action = "would be " + action
		}
		out.Line(change.Job, ": ", colours[string(change.Action)].Text(action))
		for _, key := range change.Diff {
			if key.Old != "" {
				out.Line(show.Red.Text("  - " + key.Key + ": " + key.Old))
			}
			if key.New != "" {
				out.Line(show.Green.Text("  + " + key.Key + ": " + key.New))
			}
		}
	}
}

// Backfill prints what a backfill runs and, for a dry run, each firing.
func Backfill(out *show.Printer, plan *client.BackfillPlan, zone *time.Location) {
	out.Line(plan.Message)
	if plan.DryRun {
		for _, at := range plan.Firings {
			out.Line("  ", show.Date(at.In(zone)))
		}
	}
}
