package jobs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/jobs"
)

type mailArgs struct {
	To    []string          `yaml:"to"`
	Batch int               `yaml:"batch"`
	Tags  map[string]string `yaml:"tags"`
}

func (a *mailArgs) Validate() error {
	var errs []error
	if len(a.To) == 0 {
		errs = append(errs, errors.New("name someone to write to"))
	}
	if a.Batch < 0 {
		errs = append(errs, jobs.InvalidArg("batch", "%d is negative", a.Batch))
	} else if a.Batch == 0 {
		a.Batch = 50
	}
	return errors.Join(errs...)
}

func bind[T any](t testing.TB, args any, handler func(context.Context, *jobs.Run, T) error, middleware ...jobs.Middleware) jobs.Handler {
	t.Helper()
	r := jobs.NewRegistry()
	r.Use(middleware...)
	jobs.Register(r, "h", handler)
	bound, err := r.Bind("h", args)
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

// fromFile returns args as the file gives them, with any reference standing for hunter22.
func fromFile(t *testing.T, text string) any {
	t.Helper()
	tree, problems := document.Parse([]byte(text), "")
	if problems != nil {
		t.Fatal(problems)
	}
	e := document.Expander{Lookup: func(string, int32) (string, error) { return "hunter22", nil }}
	return e.Expand(tree, nil)
}

func TestEachRunHasItsOwnValidatedArgsHoweverTheyWereGiven(t *testing.T) {
	for _, args := range []any{
		mailArgs{To: []string{"ann"}, Tags: map[string]string{"k": "v"}},
		&mailArgs{To: []string{"ann"}, Tags: map[string]string{"k": "v"}},
		map[string]any{"to": []string{"ann"}, "tags": map[string]any{"k": "v"}},
		json.RawMessage(`{"to": ["ann"], "tags": {"k": "v"}}`),
		fromFile(t, "{to: [ann], tags: {k: v}}"),
	} {
		spoil := func(_ context.Context, _ *jobs.Run, args *mailArgs) error {
			if got := fmt.Sprint(*args); got != "{[ann] 50 map[k:v]}" {
				return errors.New(got)
			}
			args.To[0], args.Tags["k"], args.Batch = "spoilt", "spoilt", 1
			return nil
		}
		byValue := func(ctx context.Context, run *jobs.Run, args mailArgs) error { return spoil(ctx, run, &args) }
		for _, handler := range []jobs.Handler{bind(t, args, spoil), bind(t, args, byValue)} {
			if err := errors.Join(handler(t.Context(), &jobs.Run{}), handler(t.Context(), &jobs.Run{})); err != nil {
				t.Errorf("%T: a run saw %v", args, err)
			}
		}
	}
}

func TestBindRefusesBadArgsWithTheirLines(t *testing.T) {
	r := jobs.NewRegistry()
	jobs.Register(r, "mail", func(context.Context, *jobs.Run, mailArgs) error { return nil })
	jobs.RegisterFunc(r, "vacuum", func(context.Context) error { return nil })
	for _, c := range []struct {
		handler string
		args    any
		want    string
	}{
		{"mial", nil, `handler: "mial" is not a known handler; did you mean "mail"?`},
		{"mail", nil, "args: name someone to write to"},
		{"mail", fromFile(t, "too: [a]\nbatch: many"), "line 1: args: unknown key \"too\"; did you mean \"to\"?\nline 2: args.batch: \"many\" is not a whole number"},
		{"mail", fromFile(t, "to: []\nbatch: -1"), "line 1: args: name someone to write to\nline 2: args.batch: -1 is negative"},
		{"mail", func() {}, "args: cannot marshal type: func()"},
		{"vacuum", map[string]int{"days": 3}, `args: unknown key "days"; it takes no keys`},
	} {
		_, err := r.Bind(c.handler, c.args)
		if fmt.Sprint(err) != c.want || fmt.Sprint(r.Check(c.handler, c.args)) != c.want {
			t.Errorf("got:\n%v\nwant:\n%s", err, c.want)
		}
	}
}

func TestAHandlerThatDoesNotReturnProperlyFailsItsRun(t *testing.T) {
	for want, misbehave := range map[string]func() error{
		"panic: boom":      func() error { panic("boom") },
		"nil argument":     func() error { panic(nil) },
		"is it a nil poin": func() error { return (*fs.PathError)(nil) },
	} {
		handler := bind(t, nil, func(context.Context, *jobs.Run, struct{}) error { return misbehave() })
		if err := handler(t.Context(), &jobs.Run{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPanicLeavesItsStackInTheOutput(t *testing.T) {
	var run jobs.Run
	err := bind(t, nil, func(context.Context, *jobs.Run, struct{}) error { panic(fs.ErrClosed) })(t.Context(), &run)
	if !errors.Is(err, fs.ErrClosed) || !strings.Contains(run.OutputTail(), "registry_test.go") {
		t.Errorf("got %v with output:\n%s", err, run.OutputTail())
	}
}

func TestMiddlewareNestsInOrderAndSeesAPanicAsAnError(t *testing.T) {
	var trace []string
	named := func(name string) jobs.Middleware {
		return func(next jobs.Handler) jobs.Handler {
			return func(ctx context.Context, run *jobs.Run) error {
				trace = append(trace, fmt.Sprint(name, " saw ", next(ctx, run)))
				panic(name)
			}
		}
	}
	passOn := func(next jobs.Handler) jobs.Handler {
		return func(ctx context.Context, run *jobs.Run) error {
			trace = append(trace, "outer")
			return next(ctx, run)
		}
	}
	err := bind(t, nil, func(context.Context, *jobs.Run, struct{}) error { panic("boom") }, passOn, named("inner"))(t.Context(), &jobs.Run{})
	if !slices.Equal(trace, []string{"outer", "inner saw panic: boom"}) || fmt.Sprint(err) != "panic: inner" {
		t.Errorf("trace %q, error %v", trace, err)
	}
}

func TestExpandedArgsStayOutOfErrorsAndOutput(t *testing.T) {
	var run jobs.Run
	err := bind(t, fromFile(t, "key: k-${KEY}"), func(_ context.Context, run *jobs.Run, args struct{ Key string }) error {
		fmt.Fprint(run.Output(), args.Key, strings.Repeat(".", jobs.MaxOutput-6))
		return jobs.Permanent(fmt.Errorf("%s was refused: %w", args.Key, fs.ErrPermission))
	})(t.Context(), &run)
	if err.Error() != "k-${KEY} was refused: permission denied" || !jobs.IsPermanent(err) || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("error = %v", err)
	}
	if output := run.OutputTail(); !strings.HasPrefix(output, "${KEY}...") {
		t.Errorf("output starts with %.20q", output)
	}
}

func TestRegisteringANameTwicePanicsButNotInAClone(t *testing.T) {
	nothing := func(context.Context) error { return nil }
	r := jobs.NewRegistry()
	jobs.RegisterFunc(r, "b", nothing)
	jobs.RegisterFunc(r.Clone(), "a", nothing)
	jobs.RegisterFunc(r, "a", nothing)
	defer func() {
		if cause := recover(); cause != `jobs: handler "a" is registered twice` || !slices.Equal(r.Names(), []string{"a", "b"}) {
			t.Errorf("panic = %v, names = %v", cause, r.Names())
		}
	}()
	jobs.RegisterFunc(r, "a", nothing)
}

func TestOnlyAMarkedErrorIsPermanent(t *testing.T) {
	if jobs.Permanent(nil) != nil || jobs.IsPermanent(fs.ErrClosed) || !jobs.IsPermanent(fmt.Errorf("a: %w", jobs.Permanent(fs.ErrClosed))) {
		t.Error("Permanent and IsPermanent disagree")
	}
}

func BenchmarkBoundHandler(b *testing.B) {
	for name, handler := range map[string]jobs.Handler{
		"flat args":   bind(b, map[string]int{"n": 1}, func(context.Context, *jobs.Run, struct{ N int }) error { return nil }),
		"nested args": bind(b, mailArgs{To: []string{"ann"}}, func(context.Context, *jobs.Run, mailArgs) error { return nil }),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var run jobs.Run
			for b.Loop() {
				_ = handler(b.Context(), &run)
			}
		})
	}
}
