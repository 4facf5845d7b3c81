package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

var errHadTrial = errors.New("the customer has had a trial")

// trials serves POST /trials/{customer}?for=336h, which starts a customer's only trial.
type trials struct {
	db       database
	operator client.Operator
	locker   *locking.Locker
}

func (t *trials) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	length, err := time.ParseDuration(r.FormValue("for"))
	if err != nil {
		http.Error(w, "give the trial's length, as in ?for=336h", http.StatusBadRequest)
		return
	}
	switch err := t.start(r.Context(), r.PathValue("customer"), time.Now().Add(length)); {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, client.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, errHadTrial), errors.Is(err, locking.ErrNotAcquired):
		http.Error(w, err.Error(), http.StatusConflict)
	default:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

// start checks and then acts, so it holds the customer's lock against every replica.
func (t *trials) start(ctx context.Context, customer string, end time.Time) (err error) {
	lock, err := t.locker.Lock(ctx, "customer:"+customer, locking.Wait(5*time.Second))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }() // Unlock says if it was lost meanwhile
	ctx = lock.Context()

	had, err := t.db.HadTrial(ctx, customer)
	if err != nil {
		return err
	}
	if had {
		return errHadTrial
	}
	_, err = t.operator.Apply(ctx, spec.Job{
		Name:     "end-trial-" + customer,
		Schedule: spec.Schedule{"@at " + end.Format(time.RFC3339)},
		Handler:  "end-trial",
		Args:     trialArgs{Customer: customer},
		OnLost:   spec.OnLostRerun,
		Retry:    spec.Retry{Attempts: 5},
	})
	if err != nil {
		return err
	}
	return t.db.RecordTrial(ctx, customer)
}
