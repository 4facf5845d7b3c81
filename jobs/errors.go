package jobs

import (
	"errors"
	"fmt"
)

// Why a run's context ended. Compare them with errors.Is and context.Cause.
var (
	// ErrTimeout means that the run took longer than the job's timeout.
	ErrTimeout = errors.New("the run timed out")
	// ErrLockLost means that another replica may soon take the job: stop at once.
	ErrLockLost = errors.New("the job's lock was lost")
	// ErrShutdown means that the replica is stopping and will wait no longer.
	ErrShutdown = errors.New("the replica is shutting down")
	// ErrCancelled means that an operator, or overlap: replace, ended the run.
	ErrCancelled = errors.New("the run was cancelled")
)

// Permanent marks err as a failure that trying again will not cure, so the
// firing is not retried. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err, or an error that it wraps, came from [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// InvalidArg is an error for a Validate method to return. It is reported at the
// line of the argument named key. Return several with errors.Join.
func InvalidArg(key, format string, args ...any) error {
	return &argError{key, fmt.Sprintf(format, args...)}
}

type argError struct{ key, message string }

func (e *argError) Error() string { return e.key + ": " + e.message }

// redactedError is an error whose message had expanded args in it.
type redactedError struct {
	message string
	cause   error
}

func (e *redactedError) Error() string { return e.message }
func (e *redactedError) Unwrap() error { return e.cause }
