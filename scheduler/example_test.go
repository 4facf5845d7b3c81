package scheduler_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/spec"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	handlers := jobs.NewRegistry()
	jobs.RegisterFunc(handlers, "vacuum", func(context.Context) error {
		fmt.Println("vacuuming")
		stop() // one run is enough for an example
		return nil
	})
	replica, err := scheduler.New(scheduler.Options{
		Store:    memory.New(), // in a service: redislua.New(client)
		Handlers: handlers,
		Table:    spec.Table{Jobs: []spec.Job{{Name: "vacuum", Schedule: spec.Schedule{"@every 1s"}, Handler: "vacuum"}}},
	})
	if err == nil {
		err = replica.Run(ctx) // returns once ctx has ended and the runs have
	}
	if err != nil {
		log.Print(err)
	}
	// Output: vacuuming
}

func ExampleSlog() {
	withoutTime := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}
	logger := scheduler.Slog(slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime})))

	ctx := logger.WithContext(context.Background()) // as a handler gets it
	zerolog.Ctx(ctx).Debug().Msg("below the handler's level")
	zerolog.Ctx(ctx).Warn().Str("job", "vacuum").Uint64("token", 1798977600000001).Msg("slow")
	// Output: level=WARN msg=slow job=vacuum token=1798977600000001
}
