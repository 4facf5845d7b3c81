package view

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/duration"
	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// Detail prints all about a job, what keeps it from running first. Times are in its zone.
func Detail(out *show.Printer, job *client.Detail) {
	now := job.Now.In(Zone(&job.Job))
	out.Line(show.Bold.Text(job.Name), "  ", coloured(job.State))
	out.Block(show.Styled{}, job.Description)
	if len(job.Why)+len(job.Warnings) > 0 {
		out.Line()
	}
	for _, why := range job.Why {
		out.Block(show.Yellow.Text("! "), why)
	}
	for _, warning := range job.Warnings {
		out.Block(show.Yellow.Text("warning: "), warning)
	}
	out.Line()
	timing(out, job, now)
	work(out, job)
	if job.Definition != nil {
		policies(out, job.Definition, now)
	}
	if job.LastFailure != nil {
		out.Line()
		out.Line(show.Bold.Text("Last failure"), "  ", job.LastFailure.ID, "  ", status(job.LastFailure))
		fullRun(out, job.LastFailure, now)
	}
	out.Line()
	if len(job.Runs) == 0 {
		out.Line("It has no runs in its history.")
		return
	}
	Runs(out, job.Runs, now, false)
}

func timing(out *show.Printer, job *client.Detail, now time.Time) {
	field(out, "Schedule", job.ScheduleText)
	field(out, "Expression", job.Schedule)
	field(out, "Zone", job.Timezone)
	label, next := "Next", make([]string, len(job.Next))
	if job.Pause != nil {
		label = "If resumed"
	}
	for i, at := range job.Next {
		next[i] = moment(at, now)
	}
	field(out, label, strings.Join(next, "\n"))
	if job.LastSuccess != nil {
		field(out, "Last success", moment(*job.LastSuccess, now))
	}
}

func work(out *show.Printer, job *client.Detail) {
	field(out, "Handler", job.Handler)
	field(out, "Source", string(job.Source))
	field(out, "Can run on", strings.Join(job.Replicas, ", "))
	if job.Running > 0 {
		field(out, "Running", fmt.Sprintf("%d on %s", job.Running, job.Replica))
	}
	if job.Queued > 0 {
		field(out, "Waiting", show.Count(job.Queued, "attempt"))
	}
	if job.Backfill != nil {
		field(out, "Backfill", fmt.Sprintf("%d of %d done", job.Backfill.Done, job.Backfill.Total))
	}
}

// policies uses the file's own keys and values.
func policies(out *show.Printer, job *spec.Job, now time.Time) {
	misfire := string(job.Misfire)
	switch job.Misfire {
	case spec.MisfireSkip:
		misfire += " after " + duration.Format(job.MisfireAfter)
	case spec.MisfireRunAll:
		misfire += fmt.Sprintf(" up to %d", job.MaxCatchUp)
	}
	field(out, "Policies", fmt.Sprintf("overlap: %s, misfire: %s, on_lost: %s, lease: %s", job.Overlap, misfire, job.OnLost, duration.Format(job.Lease)))
	if job.Timeout > 0 {
		field(out, "Timeout", duration.Format(job.Timeout))
	}
	if retry := job.Retry; retry.Attempts > 1 {
		field(out, "Retry", fmt.Sprintf("%d attempts, %s to %s apart", retry.Attempts, duration.Format(retry.Backoff), duration.Format(retry.MaxBackoff)))
	}
	if job.Jitter > 0 {
		field(out, "Jitter", duration.Format(job.Jitter))
	}
	if !job.Start.IsZero() {
		field(out, "Start", moment(job.Start, now))
	}
	if !job.End.IsZero() {
		field(out, "End", moment(job.End, now))
	}
	if job.Priority != 0 {
		field(out, "Priority", fmt.Sprint(job.Priority))
	}
	field(out, "Exclude", strings.Join(job.Exclude, ", "))
	field(out, "Pool", job.Pool)
	field(out, "Requires", labels(job.Requires))
	var written struct{ Args json.RawMessage }
	if data, err := json.Marshal(job); err == nil && json.Unmarshal(data, &written) == nil {
		field(out, "Args", string(written.Args))
	}
}

func labels(all map[string]string) string {
	var pairs []string
	for key, value := range all {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}
