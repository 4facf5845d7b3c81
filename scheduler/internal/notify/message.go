package notify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
)

const (
	maxDetail = 500 // bytes of an error or a reason
	maxLines  = 10  // alerts that a message's text spells out
)

// A message is the body of one post. Slack shows Text and ignores the fields
// that it does not know.
type message struct {
	Text string `json:"text"`
	// Markup is always false, so that * and _ in a job's name stay as they are.
	Markup    bool     `json:"mrkdwn"`
	Namespace string   `json:"namespace"`
	Alerts    []*alert `json:"alerts"`
	Dropped   int      `json:"dropped,omitempty"`
}

// An alert leaves out the run's output, which may not be fit for a chat room.
type alert struct {
	Event       config.Event `json:"event"`
	Job         string       `json:"job"`
	At          time.Time    `json:"at"`
	RunID       string       `json:"run_id,omitempty"`
	ScheduledAt time.Time    `json:"scheduled_at,omitzero"`
	Attempt     int          `json:"attempt,omitempty"`
	Count       int          `json:"count,omitempty"`
	Replica     string       `json:"replica,omitempty"`
	Reason      string       `json:"reason,omitempty"`
	Error       string       `json:"error,omitempty"`
	LastSuccess time.Time    `json:"last_success,omitzero"`
}

func newAlert(event *scheduler.Event, secrets config.Secrets) *alert {
	return &alert{
		Event: config.Event(event.Alert), Job: event.Job, At: event.At.UTC(), RunID: event.RunID,
		ScheduledAt: event.ScheduledAt.UTC(), Attempt: event.Attempt, Count: event.Count, Replica: event.Replica,
		Reason: clip(secrets.Redact(event.Reason)), Error: clip(secrets.Redact(event.Error)),
		LastSuccess: event.LastSuccess.UTC(),
	}
}

func clip(text string) string {
	if len(text) <= maxDetail {
		return text
	}
	return strings.ToValidUTF8(text[:maxDetail], "") + "…"
}

// slackEscaper covers the characters with which Slack makes links and mentions.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func newMessage(namespace string, alerts []*alert, dropped int) message {
	var lines []string
	for _, a := range alerts[:min(len(alerts), maxLines)] {
		lines = append(lines, a.sentence())
	}
	if more := len(alerts) - maxLines; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", more))
	}
	if dropped > 0 {
		lines = append(lines, fmt.Sprintf("Other alerts that could not be delivered: %d", dropped))
	}
	text := strings.Join(lines, "\n")
	if namespace != config.DefaultNamespace {
		text = "[" + namespace + "] " + text
	}
	return message{Text: slackEscaper.Replace(text), Namespace: namespace, Alerts: alerts, Dropped: dropped}
}

// sentence is one line, whatever the error holds.
func (a *alert) sentence() string {
	text := `Job "` + a.Job + `" ` + a.predicate()
	if a.Replica != "" {
		text += " on " + a.Replica
	}
	text += " (scheduled for " + a.ScheduledAt.Format(time.DateTime) + " UTC)"
	if detail := cmp.Or(a.Error, a.Reason); detail != "" {
		text += ": " + strings.Join(strings.Fields(detail), " ")
	}
	return text
}

func (a *alert) predicate() string {
	switch {
	case a.Event == config.EventLost:
		return "was lost"
	case a.Event == config.EventStuck:
		return "is stuck"
	case a.Event == config.EventMissed && a.Count > 1:
		return fmt.Sprintf("missed %d firings", a.Count)
	case a.Event == config.EventMissed:
		return "missed a firing"
	case a.Event == config.EventFailed && a.Attempt > 1:
		return fmt.Sprintf("failed after %d attempts", a.Attempt)
	}
	return string(a.Event)
}
