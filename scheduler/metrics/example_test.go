package metrics_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/metrics"
	"github.com/solocron/solocron/scheduler/spec"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	handlers := jobs.NewRegistry()
	jobs.RegisterFunc(handlers, "vacuum", func(context.Context) error { stop(); return nil })
	options := scheduler.Options{
		Store: memory.New(), Handlers: handlers,
		Table: spec.Table{Jobs: []spec.Job{{Name: "tidy", Schedule: spec.Schedule{"@every 1s"}, Handler: "vacuum"}}},
	}
	registry := prometheus.NewRegistry()

	meters, err := metrics.New(registry)
	if err != nil {
		log.Print(err)
		return
	}
	options.Hooks = append(options.Hooks, meters.Observe, func(event scheduler.Event) {
		if event.Status == "succeeded" {
			fmt.Println(event.Job, "is done")
		}
	})

	replica, err := scheduler.New(options)
	if err == nil {
		err = replica.Run(ctx)
	}
	fmt.Println("stopped:", err)
	// Output:
	// tidy is done
	// stopped: <nil>
}
