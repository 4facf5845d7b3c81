package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"

	"github.com/solocron/solocron/bench/internal/trace"
)

// startGocron runs gocron, which holds a redsync lock on a job while it runs.
func (r *replica) startGocron() error {
	table, err := gocron.NewScheduler()
	if err != nil {
		return err
	}
	locks := redsync.New(goredis.NewPool(r.store))
	for job := range r.Jobs {
		name, locker := trace.Name(job), &jobLocker{locks: locks}
		when := gocron.CronJob(r.Cron(job), true)
		options := []gocron.JobOption{gocron.WithName(name), gocron.WithDistributedJobLocker(locker)}
		if r.Cron(job) == "" {
			when = gocron.DurationJob(r.Period)
			options = append(options, gocron.WithStartAt(gocron.WithStartDateTimePast(r.Latest(job, time.Now()))))
		}
		task := gocron.NewTask(func() { r.run(name, r.Latest(job, time.Unix(0, locker.askedAt.Load()))) })
		if _, err := table.NewJob(when, task, options...); err != nil {
			return err
		}
	}
	table.Start()
	return nil
}

// A jobLocker remembers when it was asked, which is the earliest sign of which firing is meant.
type jobLocker struct {
	locks   *redsync.Redsync
	askedAt atomic.Int64
}

func (l *jobLocker) Lock(ctx context.Context, name string) (gocron.Lock, error) {
	l.askedAt.Store(time.Now().UnixNano())
	mutex := l.locks.NewMutex(name, redsync.WithExpiry(lease))
	return heldMutex{mutex}, mutex.TryLockContext(ctx)
}

type heldMutex struct{ mutex *redsync.Mutex }

func (h heldMutex) Unlock(ctx context.Context) error {
	_, err := h.mutex.UnlockContext(ctx)
	return err
}
