package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// maxJobText is far above a job with the largest args and description.
const maxJobText = 1 << 20

// A jobList is never written as null, and says which of its jobs cannot be read.
type jobList []spec.Job

func (l jobList) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]spec.Job(l))
}

// UnmarshalJSON checks each limit before it decodes, since a value of two bytes
// takes a hundred times that in memory.
func (l *jobList) UnmarshalJSON(data []byte) error {
	if document.MostValues(data) > document.MaxValues {
		return fmt.Errorf("the jobs have more than %d values; apply them in parts", document.MaxValues)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, _ := decoder.Token(); start != json.Delim('[') { // data is valid JSON
		return errors.New("jobs must be a list")
	}
	*l = jobList{}
	for decoder.More() {
		if len(*l) == client.MaxApply {
			return fmt.Errorf("there are too many jobs; apply at most %d at once", client.MaxApply)
		}
		job, err := nextJob(decoder)
		if err != nil {
			return fmt.Errorf("jobs[%d]: %w", len(*l), err)
		}
		*l = append(*l, job)
	}
	return nil
}

func nextJob(decoder *json.Decoder) (job spec.Job, err error) {
	var text json.RawMessage
	if err := decoder.Decode(&text); err != nil {
		return job, err
	}
	if len(text) > maxJobText {
		return job, fmt.Errorf("is over the limit of %d bytes; pass large data by its path", maxJobText)
	}
	err = job.UnmarshalJSON(text)
	return job, err
}
