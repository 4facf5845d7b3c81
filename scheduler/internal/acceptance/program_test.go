//go:build unix

package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/cli"
	"github.com/solocron/solocron/scheduler/cli/withetcd"
	"github.com/solocron/solocron/scheduler/internal/promises"
)

// dirVariable makes the test binary a replica, and names its cluster's folder.
const dirVariable = "SOLOCRON_ACCEPTANCE_DIR"

const (
	callsFile = "calls.jsonl"
	gateFile  = "gate"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(dirVariable); dir != "" {
		go exitWithTheTest()
		cli.Main(handlers(dir), withetcd.Store())
	}
	logging.Disable() // go-redis would report each dead server
	// The tests mostly wait, so the number of cores is no guide. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// exitWithTheTest waits for the end of a pipe that the test never writes to.
func exitWithTheTest() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(3)
}

// A call is what the handler saw. It is written when it begins, and again when it ends.
type call struct {
	promises.Call
	// Serial tells it from its replica's other calls.
	Serial     int64
	Checkpoint string
}

func (c call) active() bool { return c.End.IsZero() }

// heed notes the first time that the context is seen to have ended.
func (c *call) heed(ctx context.Context) {
	if why := promises.CauseOf(ctx); why != c.Why {
		c.Why, c.Told = why, time.Now()
	}
}

type workArgs struct {
	// Gated calls last for as long as the gate is shut.
	Gated bool `yaml:"gated"`
	// UpTo bounds a random length of time.
	UpTo time.Duration `yaml:"up_to"`
	// Fails is the share of calls that return an error.
	Fails float64 `yaml:"fails"`
	// Saves makes the run's ID the checkpoint at the end, even if it was told to stop.
	Saves bool `yaml:"saves"`
}

func handlers(dir string) *jobs.Registry {
	var serial atomic.Int64
	registry := jobs.NewRegistry()
	jobs.Register(registry, "work", func(ctx context.Context, run *jobs.Run, args workArgs) error {
		seen := call{Serial: serial.Add(1), Checkpoint: string(run.Checkpoint()), Call: promises.Call{
			Job: run.Job, RunID: run.ID, ScheduledAt: run.ScheduledAt, Attempt: run.Attempt, Token: run.Token,
			Replica: run.Replica, Start: time.Now(),
		}}
		seen.writeIn(dir)
		err := work(ctx, args, filepath.Join(dir, gateFile))
		seen.heed(ctx)
		if asked := time.Now(); args.Saves && run.SaveCheckpoint(ctx, []byte(run.ID)) == nil {
			seen.Saved = asked
		}
		seen.heed(ctx)
		seen.End, seen.Failed = time.Now(), err != nil
		seen.writeIn(dir)
		return err
	})
	return registry
}

func work(ctx context.Context, args workArgs, gate string) error {
	for pause := rand.N(args.UpTo + 1); ; pause = 20 * time.Millisecond {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		if !args.Gated || !exists(gate) {
			break
		}
	}
	if rand.Float64() < args.Fails {
		return errors.New("the work failed")
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// writeIn appends the call in one write, which survives kill -9 and mixes with no other.
func (c call) writeIn(dir string) {
	file, err := os.OpenFile(filepath.Join(dir, callsFile), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(c), file.Close())
	}
	if err != nil {
		os.Stderr.WriteString("fatal error: " + err.Error() + "\n")
		os.Exit(3)
	}
}
