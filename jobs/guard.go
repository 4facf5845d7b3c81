package jobs

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/solocron/solocron/internal/document"
)

// guarded is a handler that cannot harm its caller.
type guarded struct {
	handler Handler
	secrets *document.Value // the args, if any came from ${...}
}

// call turns a panic into an error, and leaves its stack in the run's output.
func (g guarded) call(ctx context.Context, run *Run) (err error) {
	if g.secrets != nil {
		run.output.hide(g.secrets)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError(cause)
			stack := debug.Stack()
			_, _ = run.Output().Write(stack[:min(len(stack), MaxOutput)]) // its top says the most
		}
		if err != nil {
			err = g.redact(err)
		}
	}()
	return g.handler(ctx, run)
}

func panicError(cause any) error {
	if err, ok := cause.(error); ok {
		return fmt.Errorf("panic: %w", err)
	}
	return fmt.Errorf("panic: %v", cause)
}

// redact also makes err safe to print: a nil pointer in an error panics there.
func (g guarded) redact(err error) (safe error) {
	defer func() {
		if cause := recover(); cause != nil {
			safe = fmt.Errorf("the handler returned a %T whose Error method panics; is it a nil pointer?", err)
		}
	}()
	message := err.Error()
	if hidden := g.secrets.Redact(message); hidden != message {
		return &redactedError{hidden, err}
	}
	return err
}
