package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

const token = "open-sesame"

// startReplica returns once it has joined. Its handlers are ok, fail and wait.
func startReplica(tb testing.TB, options scheduler.Options) {
	options.Handlers = jobs.NewRegistry()
	jobs.Register(options.Handlers, "ok", func(context.Context, *jobs.Run, map[string]string) error { return nil })
	jobs.RegisterFunc(options.Handlers, "fail", func(context.Context) error { return errors.New("boom") })
	jobs.RegisterFunc(options.Handlers, "wait", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
	replica := must(scheduler.New(options))
	done := make(chan error)
	go func() { done <- replica.Run(context.Background()) }()
	tb.Cleanup(func() {
		replica.Abort()
		if err := <-done; err != nil {
			tb.Error(err)
		}
	})
	for deadline := time.Now().Add(time.Minute); !replica.Ready(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("the replica did not join")
		}
	}
}

func job(name, schedule, handler string) spec.Job {
	return spec.Job{Name: name, Schedule: spec.Schedule{schedule}, Handler: handler}
}

// send makes a request with the token, and with headers that may replace it.
func send(handler http.Handler, line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, target, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(name, strings.TrimSpace(value))
	}
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer
}

func answers(t *testing.T, answer *httptest.ResponseRecorder, status int, parts ...string) {
	t.Helper()
	if answer.Code != status {
		t.Errorf("got status %d, want %d: %s", answer.Code, status, answer.Body)
	}
	for _, part := range parts {
		if !strings.Contains(answer.Body.String(), part) {
			t.Errorf("%s is missing from %s", part, answer.Body)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func refused(t *testing.T, err error, code client.Code, part string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with the code %s and %q", err, code, part)
	}
}
