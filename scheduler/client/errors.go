package client

import (
	"context"
	"errors"
	"fmt"
)

// A Code is the stable kind of an [Error]. Test for one with errors.Is.
type Code string

// The codes.
const (
	// ErrInvalid means that the request itself is wrong.
	ErrInvalid Code = "invalid"
	// ErrNotFound means that there is no such job or run.
	ErrNotFound Code = "not_found"
	// ErrConflict means that the job's source or present state forbids the request.
	ErrConflict Code = "conflict"
	// ErrNoReplica means that no replica can run the job.
	ErrNoReplica Code = "no_replica"
	// ErrTimeout means that no replica took an order in time, and it was withdrawn.
	ErrTimeout Code = "timeout"
	// ErrDamaged means that stored data is damaged, or of a newer format.
	ErrDamaged Code = "damaged"
	// ErrUnavailable means that the store or the server did not answer. A write may have been applied.
	ErrUnavailable Code = "unavailable"
)

func (c Code) Error() string { return string(c) }

// An Error says what went wrong and what to do about it.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`

	cause error
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is the error's Code.
func (e *Error) Is(target error) bool { return target == e.Code }

// Unwrap returns the cause, if it is known in this process.
func (e *Error) Unwrap() error { return e.cause }

// Errorf returns an [*Error]. It wraps as fmt.Errorf does.
func (c Code) Errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: c, Message: cause.Error(), cause: cause}
}

// storeError gives a code to an error of the store.
func storeError(err error) error {
	if _, coded := errors.AsType[*Error](err); err == nil || coded || errors.Is(err, context.Canceled) {
		return err
	}
	return ErrUnavailable.Errorf("the store did not answer: %w", err)
}
