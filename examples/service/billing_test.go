package main

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs/jobstest"
)

var errDown = errors.New("the database is down")

// fakeDatabase has three subscribers, and cannot invoice the one named in fails.
type fakeDatabase struct {
	database
	fails    string
	invoiced []string
}

func (d *fakeDatabase) SubscribersAfter(_ context.Context, last string) ([]string, error) {
	return slices.DeleteFunc([]string{"a", "b", "c"}, func(customer string) bool { return customer <= last }), nil
}

func (d *fakeDatabase) Invoice(_ context.Context, _, customer string, _ int) error {
	if customer == d.fails {
		return errDown
	}
	d.invoiced = append(d.invoiced, customer)
	return nil
}

func TestOnlyARetryGoesOnFromTheCheckpoint(t *testing.T) {
	march := time.Date(2027, time.March, 1, 5, 0, 0, 0, time.UTC)
	job := jobstest.Job{Handler: "invoice", Args: invoiceArgs{Cents: 900}, ScheduledAt: march}
	failed := jobstest.Run(t.Context(), newHandlers(&fakeDatabase{fails: "b"}), job)
	if !errors.Is(failed.Err, errDown) {
		t.Fatalf("got %v, want %v", failed.Err, errDown)
	}

	for firing, want := range map[time.Time][]string{march: {"b", "c"}, march.AddDate(0, 1, 0): {"a", "b", "c"}} {
		db := &fakeDatabase{}
		job.ScheduledAt, job.Checkpoint = firing, failed.Checkpoint
		if result := jobstest.Run(t.Context(), newHandlers(db), job); result.Err != nil || !slices.Equal(db.invoiced, want) {
			t.Errorf("%s invoiced %q with error %v, want %q", firing.Month(), db.invoiced, result.Err, want)
		}
	}
}
