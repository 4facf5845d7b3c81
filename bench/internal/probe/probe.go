// Package probe is the handler that solocron's replicas run.
package probe

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/jobs"
)

type args struct {
	Lasts time.Duration `yaml:"lasts"`
	// Failures is how many attempts fail before one is traced.
	Failures int `yaml:"failures"`
}

var errOnPurpose = errors.New("failing on purpose")

// Handlers has "probe", which traces its start to stdout.
func Handlers() *jobs.Registry {
	starts, handlers := &trace.Writer{To: os.Stdout}, jobs.NewRegistry()
	jobs.Register(handlers, "probe", func(_ context.Context, run *jobs.Run, args args) error {
		if run.Attempt <= args.Failures {
			return errOnPurpose
		}
		starts.Started(run.Job, run.ScheduledAt)
		time.Sleep(args.Lasts)
		return nil
	})
	return handlers
}
