// Package builtin has the handlers that need no Go: command, http and log.
//
// Nothing that a command starts outlives its run or its replica, unless it
// leaves the command's process group. An HTTP request is sent once for each
// attempt. However much either prints, only the tail is held in memory.
package builtin

import (
	"context"
	"io"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
)

// The handlers' names.
const (
	Command = "command"
	HTTP    = "http"
	Log     = "log"
)

// Options are what the handlers need to know about the replica.
type Options struct {
	// Dir is where commands run, and where a relative dir starts from: the
	// file's folder. If it is empty, that is the working directory.
	Dir string
	// Secrets returns text, such as the store's password, that commands must not
	// inherit. A variable that holds any of it is left out of their environment.
	// It is called for each run, so it can be set up before the file is read.
	Secrets func() []string
}

// Register adds the three handlers to r, less any whose name r already has.
func Register(r *jobs.Registry, opts Options) {
	if !r.Has(Command) {
		jobs.Register(r, Command, opts.runCommand)
	}
	if !r.Has(HTTP) {
		jobs.Register(r, HTTP, newCaller().call)
	}
	if !r.Has(Log) {
		jobs.Register(r, Log, logMessage)
	}
}

// LogArgs are the args of the log handler.
type LogArgs struct {
	// Message is written to the replica's log and to the run's output.
	Message string `yaml:"message" json:"message,omitempty"`
}

func logMessage(ctx context.Context, run *jobs.Run, args LogArgs) error {
	zerolog.Ctx(ctx).Info().Msg(args.Message)
	_, err := io.WriteString(run.Output(), args.Message)
	return err
}
