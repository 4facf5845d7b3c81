package main

import (
	"net/http"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/redislua"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/metrics"
	"github.com/solocron/solocron/scheduler/spec"
)

// namespace must be the same for the replicas, the client and the locker.
const namespace = "shop"

var table = spec.Table{Jobs: []spec.Job{{
	Name:     "monthly-invoices",
	Schedule: spec.Schedule{"0 6 1 * *"},
	Timezone: "Europe/Berlin",
	Handler:  "invoice",
	Args:     invoiceArgs{Cents: 900},
	OnLost:   spec.OnLostRerun,
	Retry:    spec.Retry{Attempts: 5, Backoff: time.Minute},
}}}

func newHandlers(db database) *jobs.Registry {
	handlers, billing := jobs.NewRegistry(), &billing{db: db}
	jobs.Register(handlers, "invoice", billing.invoice)
	jobs.Register(handlers, "end-trial", billing.endTrial)
	return handlers
}

// embed returns a replica that is ready to run, and adds the routes that go with it.
func (s *service) embed(adminToken string) (*scheduler.Scheduler, error) {
	store, handlers := redislua.New(s.redis), newHandlers(s.db)

	meters, err := metrics.New(s.registry)
	if err != nil {
		return nil, err
	}
	replica, err := scheduler.New(scheduler.Options{
		Store:     store,
		Namespace: namespace,
		Handlers:  handlers,
		Table:     table,
		Logger:    scheduler.Slog(s.logger),
		Hooks:     []func(scheduler.Event){meters.Observe, s.alert},
		Drain:     20 * time.Second,
	})
	if err != nil {
		return nil, err
	}

	operator := client.New(store, client.Options{Namespace: namespace, Handlers: handlers, By: "shop"})
	pages := admin.Handler(admin.Options{Client: operator, Token: adminToken, Ready: replica.Ready})
	s.mux.Handle("/cron/", http.StripPrefix("/cron", pages))

	locker := locking.New(store, locking.Namespace(namespace))
	s.mux.Handle("POST /trials/{customer}", &trials{db: s.db, operator: operator, locker: locker})
	return replica, nil
}

// alert is where the shop would page someone.
func (s *service) alert(event scheduler.Event) {
	if event.Alert != "" {
		s.logger.Warn("job alert", "job", event.Job, "alert", event.Alert, "error", event.Error)
	}
}
