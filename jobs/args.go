package jobs

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/solocron/solocron/internal/document"
)

// bind gives each run args of its own: a plain copy where that shares nothing,
// and otherwise a fresh decoding, which is right even for types with hidden state.
func bind[T any](handler func(context.Context, *Run, T) error, tree *document.Value) (Handler, document.Problems) {
	args, problems := decodeArgs[T](tree)
	if len(problems) > 0 {
		return nil, problems
	}
	if !sharesMemory(reflect.ValueOf(args).Elem()) {
		return func(ctx context.Context, run *Run) error { return handler(ctx, run, *args) }, nil
	}
	return func(ctx context.Context, run *Run) error {
		args, problems := decodeArgs[T](tree)
		if len(problems) > 0 {
			return problems
		}
		return handler(ctx, run, *args)
	}, nil
}

type validator interface{ Validate() error }

func decodeArgs[T any](tree *document.Value) (*T, document.Problems) {
	args := new(T)
	target := any(args)
	if value := reflect.ValueOf(args).Elem(); value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem())) // a handler that takes *Args never gets nil
		target = *args
	}
	if tree.Empty() {
		tree = &document.Value{}
	}
	problems := document.Decoder{}.Decode(tree, target, "args")
	if checked, ok := target.(validator); ok && len(problems) == 0 {
		report(&problems, tree, validate(checked))
	}
	return args, problems
}

func validate(args validator) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its Validate method panicked: %v", cause)
		}
	}()
	return args.Validate()
}

// report places a Validate method's errors. It leaves out those about values
// that are not known, as when a file is validated without its variables.
func report(problems *document.Problems, tree *document.Value, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			report(problems, tree, err)
		}
	} else if arg, ok := errors.AsType[*argError](err); ok {
		if value := tree.Get(arg.key); value == nil || !value.Incomplete() {
			problems.Addf(tree.Nearest(arg.key).Line, []string{"args", arg.key}, "%s", tree.Redact(arg.message))
		}
	} else if err != nil && !tree.Incomplete() {
		problems.Addf(tree.Line, []string{"args"}, "%s", tree.Redact(err.Error()))
	}
}

// sharesMemory reports whether changing a copy of v could change v.
func sharesMemory(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			return false
		}
		for i := range v.NumField() {
			if sharesMemory(v.Field(i)) {
				return true
			}
		}
	case reflect.Array:
		for i := range v.Len() {
			if sharesMemory(v.Index(i)) {
				return true
			}
		}
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return !v.IsNil()
	}
	return false
}
