package main

import (
	"context"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/solocron/solocron/bench/internal/trace"
)

// startRecipe runs robfig/cron, and lets whoever first sets a firing's key run
// it. That is the least a scheduler can do to run nothing twice: it keeps no
// history, renews nothing and lets runs overlap.
func (r *replica) startRecipe() error {
	table := cron.New(cron.WithSeconds())
	for job := range r.Jobs {
		name := trace.Name(job)
		fire := cron.FuncJob(func() {
			due := r.Latest(job, time.Now()) // cron does not say which firing this is
			key := name + "@" + strconv.FormatInt(due.Unix(), 10)
			if r.store.SetNX(context.Background(), key, 1, lease).Val() {
				r.run(name, due)
			}
		})
		if expr := r.Cron(job); expr == "" {
			table.Schedule(betweenSeconds{r, job}, fire)
		} else if _, err := table.AddJob(expr, fire); err != nil {
			return err
		}
	}
	table.Start()
	return nil
}

// betweenSeconds is the schedule of a job that cron's syntax cannot express.
type betweenSeconds struct {
	*replica
	job int
}

func (s betweenSeconds) Next(after time.Time) time.Time { return s.Latest(s.job, after).Add(s.Period) }
