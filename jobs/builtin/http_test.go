package builtin_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/jobs/jobstest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func request(args builtin.HTTPArgs) jobstest.Job {
	return jobstest.Job{Handler: builtin.HTTP, Args: args, Name: "j", ScheduledAt: time.Unix(0, 0), Token: 9}
}

func TestARequestCarriesTheRunAndKeepsTheAnswer(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, []string{r.Method, r.Header.Get("Idempotency-Key"), r.Header.Get("Solocron-Token"), r.Header.Get("Content-Type"), string(body)}, r.Host == "site.test")
	})
	const run = "j@1970-01-01T00:00:00Z 9"
	for want, args := range map[string]builtin.HTTPArgs{
		"[GET " + run + "  ] false":                    {URL: url},
		"[POST " + run + " application/json {}] false": {URL: url, Body: "{}"},
		"[PUT " + run + " text/csv a,b] true":          {URL: url, Method: "put", Body: "a,b", Headers: map[string]string{"content-type": "text/csv", "Host": "site.test"}},
	} {
		if result := jobstest.Run(t.Context(), registry(builtin.Options{}), request(args)); result.Output != want || result.Err != nil {
			t.Errorf("got %q, %v; want %q", result.Output, result.Err, want)
		}
	}
}

func TestAnythingBut2xxFailsWithoutShowingTheURL(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/cut":
			w.Header().Set("Content-Length", "10")
		case "/slow":
			<-r.Context().Done()
		}
	})
	closed := httptest.NewServer(nil)
	closed.Close()
	for want, args := range map[string]builtin.HTTPArgs{
		"HTTP 302 Found; redirects are not followed": {URL: url + "/moved"},
		"HTTP 503 Service Unavailable":               {URL: url + "/busy"},
		"HTTP 200 OK, but the body broke off":        {URL: url + "/cut"},
		"timed out after 50ms":                       {URL: url + "/slow", Timeout: 50 * time.Millisecond},
		"HTTP response to HTTPS client":              {URL: strings.Replace(url, "http", "https", 1)},
		"refused":                                    {URL: closed.URL},
	} {
		args.URL = strings.Replace(args.URL, "://", "://me:hunter2@", 1) + "?key=hunter2"
		got := fmt.Sprint(jobstest.Run(t.Context(), registry(builtin.Options{}), request(args)).Err)
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "127.0.0.1") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARequestWhoseConnectionBreaksIsNotSentAgain(t *testing.T) {
	var calls atomic.Int32
	url := serve(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	handlers, job := registry(builtin.Options{}), request(builtin.HTTPArgs{URL: url, Body: "charge"})
	first, second := jobstest.Run(t.Context(), handlers, job), jobstest.Run(t.Context(), handlers, job)
	if first.Err != nil || second.Err == nil || calls.Load() != 2 {
		t.Errorf("%d calls, with errors %v and %v", calls.Load(), first.Err, second.Err)
	}
}

func TestCancellingEndsARequestWithTheCause(t *testing.T) {
	arrived := make(chan struct{})
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	})
	running := jobstest.Start(t.Context(), registry(builtin.Options{}), request(builtin.HTTPArgs{URL: url}))
	<-arrived
	running.Cancel(jobs.ErrLockLost)
	if err := running.Wait().Err; !errors.Is(err, jobs.ErrLockLost) {
		t.Errorf("error = %v", err)
	}
}
