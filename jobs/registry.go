package jobs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/suggest"
)

// Handler does one run of a job whose args are already bound.
type Handler func(ctx context.Context, run *Run) error

// Middleware wraps handlers, for tracing and the like.
type Middleware func(next Handler) Handler

// Registry holds handlers by name. It is safe for concurrent use.
//
// Registering and binding call no handler. So a handler can be a method on a
// pointer to a struct whose database is opened later, or never, as when a file
// is only being validated.
type Registry struct {
	mu         sync.RWMutex
	binders    map[string]binder
	middleware []Middleware
}

// binder decodes args for one handler.
type binder func(args *document.Value) (Handler, document.Problems)

// NewRegistry returns a registry with no handlers.
func NewRegistry() *Registry { return &Registry{} }

// Register adds a handler whose args are decoded into a T by its yaml tags.
// Unknown keys and wrong types are errors. If T has a method Validate() error,
// that is called on each decoded value; see [InvalidArg].
//
// Register panics if the name is empty or taken, or if handler is nil.
func Register[T any](r *Registry, name string, handler func(ctx context.Context, run *Run, args T) error) {
	if name == "" || handler == nil {
		panic(fmt.Sprintf("jobs: handler %q needs a name and a function", name))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, taken := r.binders[name]; taken {
		panic(fmt.Sprintf("jobs: handler %q is registered twice", name))
	}
	if r.binders == nil {
		r.binders = map[string]binder{}
	}
	r.binders[name] = func(args *document.Value) (Handler, document.Problems) { return bind(handler, args) }
}

// RegisterFunc adds a handler that takes no args. It panics as [Register] does.
func RegisterFunc(r *Registry, name string, handler func(ctx context.Context) error) {
	var typed func(context.Context, *Run, struct{}) error
	if handler != nil {
		typed = func(ctx context.Context, _ *Run, _ struct{}) error { return handler(ctx) }
	}
	Register(r, name, typed)
}

// Use wraps every handler that is bound from now on. The first middleware added
// is the outermost. A handler's panic reaches it as an error.
func (r *Registry) Use(middleware ...Middleware) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.middleware = append(r.middleware, middleware...)
}

// Names returns the handlers' names, sorted.
func (r *Registry) Names() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Sorted(maps.Keys(r.binders))
}

// Has reports whether a handler of that name is registered.
func (r *Registry) Has(name string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.binders[name] != nil
}

// Clone returns a registry that starts with r's handlers and middleware, and
// can be added to without changing r.
func (r *Registry) Clone() *Registry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return &Registry{binders: maps.Clone(r.binders), middleware: slices.Clone(r.middleware)}
}

// Bind returns the named handler with its args decoded, inside the middleware.
// The args are a job's Args: nil, a Go value with yaml tags, a json.RawMessage,
// or what was read from a file or from JSON.
//
// The result returns an error where the handler panics, and its errors never
// show an arg that ${...} filled in.
func (r *Registry) Bind(name string, args any) (Handler, error) {
	handler, tree, err := r.decode(name, args)
	if err != nil {
		return nil, err
	}
	r.mu.RLock()
	middleware := r.middleware
	r.mu.RUnlock()
	var secrets *document.Value
	if tree.Expanded() {
		secrets = tree
	}
	if len(middleware) > 0 {
		handler = guarded{handler, secrets}.call
	}
	for _, wrap := range slices.Backward(middleware) {
		handler = wrap(handler)
	}
	return guarded{handler, secrets}.call, nil
}

// Check returns the error that [Registry.Bind] would.
func (r *Registry) Check(name string, args any) error {
	_, _, err := r.decode(name, args)
	return err
}

func (r *Registry) decode(name string, args any) (Handler, *document.Value, error) {
	r.mu.RLock()
	bind := r.binders[name]
	r.mu.RUnlock()
	if bind == nil {
		hint := suggest.Hint(name, r.Names())
		if hint == "" {
			hint = "register it with jobs.Register"
		}
		return nil, nil, document.Problems{{Path: []string{"handler"}, Message: document.Quote(name) + " is not a known handler; " + hint}}
	}
	tree, err := document.From(args)
	if err != nil {
		return nil, nil, fmt.Errorf("args: %w", err)
	}
	handler, problems := bind(tree)
	return handler, tree, problems.Err()
}
