package admin

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// offline has one job and no replica.
func offline() *client.Client {
	return client.New(memory.New(), client.Options{By: "server", Table: spec.Table{Jobs: []spec.Job{job("tick", "@daily", "ok")}}})
}

func lineOf(op operation) string {
	return op.at().method + " " + apiRoot + strings.Replace(op.at().path, "{job}", "tick", 1)
}

func TestWithoutATokenOnlyProbesAndMetricsAreServed(t *testing.T) {
	ready := false
	handler := Handler(Options{
		Client: offline(), Ready: func() bool { return ready },
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1") }),
	})
	answers(t, send(handler, "GET /healthz", ""), http.StatusOK, "ok")
	answers(t, send(handler, "GET /metrics", ""), http.StatusOK, "up 1")
	answers(t, send(handler, "GET /readyz", ""), http.StatusServiceUnavailable)
	ready = true
	answers(t, send(handler, "GET /readyz", ""), http.StatusOK)
	answers(t, send(handler, "GET /", ""), http.StatusNotFound, "admin.token")
	for _, op := range operations {
		answers(t, send(handler, lineOf(op), "", "Authorization: Bearer "), http.StatusNotFound, `"code":"disabled"`)
	}
}

func TestEveryOperationNeedsTheToken(t *testing.T) {
	handler := Handler(Options{Client: offline(), Token: token, NoToken: true})
	for _, op := range operations {
		for _, wrong := range []string{"", "Bearer", "Bearer open", "Bearer " + token + "x", "Basic " + token, token} {
			answers(t, send(handler, lineOf(op), "", "Authorization: "+wrong), http.StatusUnauthorized, `"code":"unauthorized"`)
		}
	}
	answers(t, send(handler, "GET /api/v1/jobs", "", "Authorization: bearer  "+token), http.StatusOK)
	answers(t, send(handler, "GET /healthz", "", "Authorization:"), http.StatusOK)
	answers(t, send(Handler(Options{Client: offline(), Token: " "}), "GET /api/v1/jobs", "", "Authorization: Bearer"), http.StatusUnauthorized)
}

func TestWritesFromOtherSitesAndToAReadOnlyAPIAreRefused(t *testing.T) {
	open, readOnly := Handler(Options{Client: offline(), NoToken: true}), Handler(Options{Client: offline(), Token: token, ReadOnly: true})
	for _, op := range operations {
		if op.at().method != http.MethodGet {
			answers(t, send(open, lineOf(op), "", "Sec-Fetch-Site: cross-site"), http.StatusForbidden, "another site")
			answers(t, send(open, lineOf(op), "", "Origin: https://other.example"), http.StatusForbidden, "another site")
			answers(t, send(readOnly, lineOf(op), ""), http.StatusForbidden, "read-only")
		}
	}
	answers(t, send(open, "POST /api/v1/jobs/tick/pause", "", "Authorization:", "Sec-Fetch-Site: same-origin"), http.StatusOK)
	answers(t, send(readOnly, "GET /api/v1/jobs", ""), http.StatusOK)
}

func TestTheServicesOwnAuthenticationNamesTheCaller(t *testing.T) {
	operator := offline()
	pages := Handler(Options{Client: operator, NoToken: true})
	behind := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pages.ServeHTTP(w, r.WithContext(client.WithBy(r.Context(), "signed-in")))
	})
	for _, c := range []struct {
		handler     http.Handler
		query, want string
	}{{pages, "", "server"}, {pages, "?by=caller", "caller"}, {behind, "?by=caller", "signed-in"}} {
		answers(t, send(c.handler, "POST /api/v1/jobs/tick/pause"+c.query, ""), http.StatusOK)
		same(t, must(operator.Describe(t.Context(), "tick")).Pause.By, c.want)
	}
}

func TestBadRequestsGetAJSONErrorThatNamesTheCause(t *testing.T) {
	handler := Handler(Options{Client: offline(), Token: token})
	for _, c := range []struct {
		line, body string
		code       client.Code
		says       string
	}{
		{"GET /api/v1/nothing", "", ErrNoRoute, "openapi.json"},
		{"GET /api/v1/jobs/tick/trigger", "", ErrMethod, "use POST"},
		{"GET /api/v1/jobs/tock", "", client.ErrNotFound, `did you mean \"tick\"`},
		{"GET /api/v1/jobs?limt=1", "", client.ErrInvalid, `did you mean \"limit\"`},
		{"GET /api/v1/jobs?limit=many", "", client.ErrInvalid, "whole number"},
		{"GET /api/v1/jobs?limit=1&limit=2", "", client.ErrInvalid, "once"},
		{"GET /api/v1/jobs?problems=maybe", "", client.ErrInvalid, "true or false"},
		{"GET /api/v1/jobs?search=%zz", "", client.ErrInvalid, "query"},
		{"GET /api/v1/runs?status=faild", "", client.ErrInvalid, `did you mean \"failed\"`},
		{"POST /api/v1/jobs/tick/pause?job=other", "", client.ErrInvalid, "once"},
		{"POST /api/v1/jobs/tick/trigger", "", client.ErrNoReplica, "none is alive"},
		{"POST /api/v1/jobs/tick/pause", `reason=x`, client.ErrInvalid, "JSON"},
		{"POST /api/v1/jobs/tick/pause", `{"reason":`, client.ErrInvalid, "JSON"},
		{"POST /api/v1/jobs/tick/pause", `{"reason":1}`, client.ErrInvalid, "reason cannot be a JSON number"},
		{"POST /api/v1/jobs/tick/pause", `{} {}`, client.ErrInvalid, "more follows"},
		{"POST /api/v1/jobs/tick/pause", `{"reason":"` + strings.Repeat("x", maxBody) + `"}`, ErrTooLarge, "limit"},
		{"POST /api/v1/jobs/tick/backfill", `{"from":"yesterday"}`, client.ErrInvalid, "yesterday"},
		{"POST /api/v1/jobs?dry_run=true", `{"jobs":[]}`, client.ErrInvalid, "goes in the JSON body"},
		{"POST /api/v1/jobs", `{"jobs":[],"dryrun":true}`, client.ErrInvalid, "dryrun"},
		{"POST /api/v1/jobs", ``, client.ErrInvalid, `has no \"jobs\"`},
		{"POST /api/v1/jobs", `{"jobs":[{"name":"x","schedul":"@daily"}]}`, client.ErrInvalid, "jobs[0]"},
		{"POST /api/v1/jobs", `{"jobs":` + strings.Repeat("[", 100_000), client.ErrInvalid, "depth"},
		{"POST /api/v1/jobs", `{"jobs":{"name":"x"}}`, client.ErrInvalid, "must be a list"},
		{"POST /api/v1/jobs", `{"jobs":[` + strings.Repeat("null,", client.MaxApply) + `{}]}`, client.ErrInvalid, "too many jobs"},
		{"POST /api/v1/jobs", `{"jobs":[{"args":[` + strings.Repeat("0,", maxJobText/2) + `0]}]}`, client.ErrInvalid, "jobs[0]: is over the limit"},
		{"POST /api/v1/jobs", `{"jobs":[` + strings.Repeat("0,", 2_500_001) + `0]}`, client.ErrInvalid, "more than 5000000 values"},
		{"DELETE /api/v1/jobs/tick", "", client.ErrConflict, "from the file"},
	} {
		t.Run(c.line, func(t *testing.T) {
			answer := send(handler, c.line, c.body)
			answers(t, answer, statuses[c.code], `{"error":{"code":"`+string(c.code)+`"`, c.says)
			same(t, answer.Header().Get("Content-Type"), "application/json")
		})
	}
}

func TestABodySavedOnWindowsIsRead(t *testing.T) {
	handler := Handler(Options{Client: offline(), Token: token})
	for _, body := range []string{"\ufeff{}\r\n", "\xff\xfe{\x00}\x00"} {
		answers(t, send(handler, "POST /api/v1/jobs/tick/pause", body), http.StatusOK)
	}
}

func TestThePagesWorkUnderAPrefix(t *testing.T) {
	operator := offline()
	must(operator.Apply(t.Context(), job("a/b c", "@daily", "ok")))
	for _, prefix := range []string{"/ops/cron", "/ops/cron/"} {
		handler := http.StripPrefix(prefix, Handler(Options{Client: operator, Token: token}))
		answers(t, send(handler, "GET /ops/cron/api/v1/jobs/a%2Fb%20c", ""), http.StatusOK, `{"name":"a/b c"`)
		answers(t, send(handler, "GET /ops/cron/healthz", ""), http.StatusOK)
		answers(t, send(handler, "GET /ops/cron/", ""), http.StatusOK, "<html")
	}
	bare := send(http.StripPrefix("/ops/cron", Handler(Options{})), "GET /ops/cron", "")
	same(t, bare.Header().Get("Location"), "./cron/")
}

// A pipes is a listener that works on fake time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

func TestTheServerDropsSlowClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, server := make(pipes), NewServer("", Handler(Options{Client: offline(), NoToken: true}))
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		for _, start := range []string{
			"GET /healthz HTTP/1.1\r\nHost: x\r\n",
			"POST /api/v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{",
			"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n",
		} {
			near, far := net.Pipe()
			listener <- far
			same(t, near.SetDeadline(time.Now().Add(5*time.Minute)), nil)
			must(io.WriteString(near, start))
			if _, err := bufio.NewReader(near).ReadString(0); !errors.Is(err, io.EOF) {
				t.Errorf("after %q the connection ended with %v, want EOF", start, err)
			}
		}
	})
}
