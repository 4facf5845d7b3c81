package spec

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/duration"
	"github.com/solocron/solocron/scheduler/schedule"
)

// String joins the expressions for display.
func (s Schedule) String() string { return strings.Join(s, "; ") }

// value is s as people write it: one expression is not a list.
func (s Schedule) value() any {
	if len(s) == 1 {
		return s[0]
	}
	return []string(s)
}

// MarshalYAML writes one expression as a string, and several as a list.
func (s Schedule) MarshalYAML() (any, error) { return s.value(), nil }

// MarshalJSON writes one expression as a string, and several as a list.
func (s Schedule) MarshalJSON() ([]byte, error) { return json.Marshal(s.value()) }

// UnmarshalYAML reads a string or a list of them.
func (s *Schedule) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*s = Schedule{node.Value}
		return nil
	}
	return node.Decode((*[]string)(s))
}

// UnmarshalJSON reads a string or a list of them.
func (s *Schedule) UnmarshalJSON(data []byte) error { return decodeJSON(data, s) }

// MarshalJSON writes durations as text, such as "10s".
func (r Retry) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Attempts   int          `json:"attempts,omitempty"`
		Backoff    durationText `json:"backoff,omitempty"`
		MaxBackoff durationText `json:"max_backoff,omitempty"`
	}{r.Attempts, durationText(r.Backoff), durationText(r.MaxBackoff)})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *Retry) UnmarshalJSON(data []byte) error { return decodeJSON(data, r) }

// MarshalJSON writes the job with the keys and values of the file. Args from a
// file are written as they stand there, with ${...} unexpanded. To leave the
// args out, marshal a copy whose Args is nil.
//
// A struct that embeds a Job inherits this method, and loses its other fields.
func (j Job) MarshalJSON() ([]byte, error) {
	args, err := document.From(j.Args)
	if err != nil {
		return nil, fmt.Errorf("job %s: args: %w", document.Quote(j.Name), err)
	}
	j.Start, j.End = j.Start.UTC(), j.End.UTC() // so that equal jobs have equal text
	type fields Job
	return json.Marshal(struct {
		fields
		Jitter       durationText    `json:"jitter,omitempty"`
		MisfireAfter durationText    `json:"misfire_after,omitempty"`
		Lease        durationText    `json:"lease,omitempty"`
		Timeout      durationText    `json:"timeout,omitempty"`
		Args         *document.Value `json:"args,omitempty"`
	}{fields(j), durationText(j.Jitter), durationText(j.MisfireAfter), durationText(j.Lease), durationText(j.Timeout), args})
}

// UnmarshalJSON reads a job as strictly as the file is read, and expands nothing.
func (j *Job) UnmarshalJSON(data []byte) error {
	tree, err := document.FromJSON(data)
	if err != nil || tree.Kind == document.Null {
		return err
	}
	return j.UnmarshalDocument(tree)
}

// UnmarshalDocument is how this module's readers fill a job from a parsed
// file. It fills all that it can, even when it returns an error.
func (j *Job) UnmarshalDocument(tree *document.Value) error {
	tree = tree.Without(func(item document.Value) bool {
		return item.Text == "none" && (item.Key == "timeout" || item.Key == "jitter" || item.Key == "retry")
	})
	decoder := document.Decoder{OneOrMany: true, KeepAny: true, ParseTime: func(text string) (time.Time, error) {
		return schedule.ParseTime(text, zoneOf(tree))
	}}
	*j = Job{}
	problems := decoder.Decode(tree, j)
	for _, path := range zeroMeansDefault {
		if v := tree.Get(path...); v != nil && isZero(v.Text) {
			problems.Addf(v.Line, path, "%s is too small; give more than zero, or leave the key out for its default", document.Quote(v.Written()))
		}
	}
	return problems.Err()
}

// zeroMeansDefault lists the keys where a written zero would silently turn into something else.
var zeroMeansDefault = [][]string{{"lease"}, {"misfire_after"}, {"max_catch_up"}, {"retry", "attempts"}, {"retry", "backoff"}, {"retry", "max_backoff"}}

func isZero(text string) bool {
	d, err := duration.Parse(text)
	return err == nil && d == 0
}

// zoneOf leaves a bad zone for the compiler to report.
func zoneOf(job *document.Value) *time.Location {
	if name := job.Get("timezone"); name != nil && name.Kind != document.Null {
		if zone, err := schedule.LoadZone(name.Text); err == nil {
			return zone
		}
	}
	return time.UTC
}

func decodeJSON(data []byte, out any) error {
	tree, err := document.FromJSON(data)
	if err != nil {
		return err
	}
	return document.Decoder{OneOrMany: true}.Decode(tree, out).Err()
}

type durationText time.Duration

func (d durationText) MarshalText() ([]byte, error) {
	return []byte(duration.Format(time.Duration(d))), nil
}
