package jobstest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/jobstest"
)

// newHandlers has one handler, which works until it is stopped and then saves its place.
func newHandlers() *jobs.Registry {
	handlers := jobs.NewRegistry()
	jobs.Register(handlers, "export", func(ctx context.Context, run *jobs.Run, args struct{ Table string }) error {
		zerolog.Ctx(ctx).Info().Str("table", args.Table).Send()
		fmt.Fprint(run.Output(), run.ID, " ", run.Attempt, " ", run.Token)
		<-ctx.Done()
		return errors.Join(context.Cause(ctx), run.SaveCheckpoint(ctx, []byte("row 42")))
	})
	return handlers
}

func ExampleStart() {
	handlers := newHandlers()

	running := jobstest.Start(context.Background(), handlers, jobstest.Job{
		Handler: "export",
		Args:    jobstest.YAML("table: orders"),
	})
	running.Cancel(jobs.ErrShutdown)
	result := running.Wait()
	fmt.Printf("%v; saved %q\n", result.Err, result.Checkpoint)
	// Output: the replica is shutting down; saved "row 42"
}

func TestATimeoutEndsTheRunWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result := jobstest.Run(t.Context(), newHandlers(), jobstest.Job{Handler: "export", Args: jobstest.YAML("table: a"), Timeout: time.Hour})
		if !errors.Is(result.Err, jobs.ErrTimeout) || result.Output != "export@2000-01-01T00:00:00Z 1 1" || !strings.Contains(result.Log, `"table":"a"`) {
			t.Errorf("result = %+v", result)
		}
	})
}

func TestAFormerHolderCannotSave(t *testing.T) {
	running := jobstest.Start(t.Context(), newHandlers(), jobstest.Job{Handler: "export", Checkpoint: []byte("row 1")})
	running.Cancel(jobs.ErrLockLost)
	if result := running.Wait(); !errors.Is(result.Err, jobs.ErrLockLost) || string(result.Checkpoint) != "row 1" {
		t.Errorf("result = %+v", result)
	}
}

func TestBadArgsAreTheResult(t *testing.T) {
	for args, want := range map[jobstest.YAML]string{"tabel: a": `did you mean "table"?`, "{table": "not valid YAML"} {
		if result := jobstest.Run(t.Context(), newHandlers(), jobstest.Job{Handler: "export", Args: args}); !strings.Contains(fmt.Sprint(result.Err), want) {
			t.Errorf("%s: %v", args, result.Err)
		}
	}
}
