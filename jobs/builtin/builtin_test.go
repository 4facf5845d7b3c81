package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/jobs/jobstest"
)

func ExampleRegister() {
	handlers := jobs.NewRegistry()
	builtin.Register(handlers, builtin.Options{})

	result := jobstest.Run(context.Background(), handlers, jobstest.Job{
		Handler: builtin.Log,
		Args:    builtin.LogArgs{Message: "hello"},
	})
	fmt.Print(handlers.Names(), " ", result.Log)
	// Output: [command http log] {"level":"info","message":"hello"}
}

func registry(opts builtin.Options) *jobs.Registry {
	r := jobs.NewRegistry()
	builtin.Register(r, opts)
	return r
}

func TestAUsersHandlerOfTheSameNameWins(t *testing.T) {
	r, own := jobs.NewRegistry(), errors.New("mine")
	jobs.RegisterFunc(r, "http", func(context.Context) error { return own })
	builtin.Register(r, builtin.Options{})
	if result := jobstest.Run(t.Context(), r, jobstest.Job{Handler: "http"}); !errors.Is(result.Err, own) {
		t.Errorf("error = %v", result.Err)
	}
}

func TestBadArgsAreRefusedWithoutShowingSecrets(t *testing.T) {
	for _, c := range []struct{ handler, args, want string }{
		{"command", "dir: /", "args.run: is missing"},
		{"command", "run: []", "args.run: is missing"},
		{"command", "run: {a: b}", "must be a string for the shell, or a list of words"},
		{"command", "run: [ls, ~]", "put quotes around ~"},
		{"command", "{run: ls, env: {KEY=hunter2: x}}", `args.env: "KEY" cannot be set`},
		{"command", "{run: ls, env: [KEY=hunter2]}", "args.env: is a list; it must be a mapping"},
		{"http", "url: example.test/hunter2", "args.url: is missing or not a web address"},
		{"http", "{url: 'http://a.test', method: GET IT}", `args.method: "GET IT" is not a method`},
		{"http", `{url: 'http://a.test', headers: {Key: "hunter2\n"}}`, `args.headers: "Key" cannot be sent`},
		{"http", "{url: 'http://a.test', timeout: -1s}", "args.timeout: -1s is out of range"},
		{"log", "mesage: hunter2", `did you mean "message"?`},
	} {
		result := jobstest.Run(t.Context(), registry(builtin.Options{}), jobstest.Job{Handler: c.handler, Args: jobstest.YAML(c.args)})
		if got := fmt.Sprint(result.Err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s:\n got %s\nwant %s", c.args, got, c.want)
		}
	}
}
