package jobs_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/jobstest"
)

func TestOutputKeepsItsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var run jobs.Run
		var all string
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 5*jobs.MaxOutput), 0, 20).Draw(t, "sizes") {
			text := strings.Repeat(string(rune('a'+i)), size)
			if n, err := io.WriteString(run.Output(), text); n != size || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, size, err)
			}
			all += text
		}
		if got := run.OutputTail(); got != all[max(len(all)-jobs.MaxOutput, 0):] {
			t.Fatalf("the tail of %d bytes is wrong", len(got))
		}
	})
}

func TestOutputIsValidTextAfterConcurrentWrites(t *testing.T) {
	var run jobs.Run
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 1000 {
				_, _ = io.WriteString(run.Output(), "€")
			}
		})
	}
	writers.Wait()
	_, _ = io.WriteString(run.Output(), "\xff\xfe")
	if got := run.OutputTail(); !utf8.ValidString(got) || strings.TrimLeft(got, "€") != "?" || len(got) > jobs.MaxOutput {
		t.Errorf("tail of %d bytes = %.12q...", len(got), got)
	}
}

type contextHost struct {
	jobs.Host
	err     error
	bounded bool
}

func (h *contextHost) SaveCheckpoint(ctx context.Context, _ []byte) error {
	_, h.bounded = ctx.Deadline()
	h.err = ctx.Err()
	return nil
}

func TestACheckpointIsSavedAfterTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	host := &contextHost{}
	if err := (&jobs.Run{Host: host}).SaveCheckpoint(ctx, []byte("x")); err != nil || host.err != nil || !host.bounded {
		t.Errorf("error %v, host saw %+v", err, host)
	}
}

func TestACheckpointIsLimitedAndCopied(t *testing.T) {
	r := jobs.NewRegistry()
	jobs.Register(r, "h", func(ctx context.Context, run *jobs.Run, _ struct{}) error {
		data := make([]byte, jobs.MaxCheckpoint+1)
		if err := run.SaveCheckpoint(ctx, data[:jobs.MaxCheckpoint]); err != nil {
			t.Error(err)
		}
		data[0], run.Checkpoint()[1] = 1, 1
		return run.SaveCheckpoint(ctx, data)
	})
	result := jobstest.Run(t.Context(), r, jobstest.Job{Handler: "h"})
	if result.Err == nil || !strings.Contains(result.Err.Error(), "over the limit") || string(result.Checkpoint) != strings.Repeat("\x00", jobs.MaxCheckpoint) {
		t.Errorf("error %v, checkpoint %.4q", result.Err, result.Checkpoint)
	}
}
