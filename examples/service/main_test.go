package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/solocron/solocron/examples/internal/exampletest"
	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/client"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

// await repeats a request until its status line or its body has a text.
func await(t *testing.T, method, url, want string) {
	t.Helper()
	testserver.Await(t, want, func() error {
		request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if got := response.Status + "\n" + string(body); err == nil && !strings.Contains(got, want) {
			return fmt.Errorf("%s %s: %s", method, url, got)
		}
		return err
	})
}

func TestATrialEndsAndItsCustomerIsInvoiced(t *testing.T) {
	const token = "a token for this test"
	addr := testserver.FreeAddr(t)
	shop := "http://" + addr
	exampletest.New(t).With("ADMIN_TOKEN="+token).Start("-listen", addr)
	await(t, http.MethodGet, shop+"/cron/readyz", "200 OK")
	await(t, http.MethodGet, shop+"/cron/", "<html")
	await(t, http.MethodGet, shop+"/cron/api/v1/jobs", "401 Unauthorized")

	await(t, http.MethodPost, shop+"/trials/acme?for=1s", "204 No Content")
	await(t, http.MethodPost, shop+"/trials/acme?for=1s", "has had a trial")
	await(t, http.MethodPost, shop+"/trials/globex?for=336h", "204 No Content")
	await(t, http.MethodGet, shop+"/metrics", `solocron_runs_total{job_name="end-trial-acme",status="succeeded"} 1`)

	operator, err := admin.NewRemote(shop+"/cron", admin.RemoteOptions{Token: token})
	if err != nil {
		t.Fatal(err)
	}
	queued, err := operator.Trigger(t.Context(), "monthly-invoices")
	if err != nil {
		t.Fatal(err)
	}
	if run, err := client.Await(t.Context(), operator, queued.Job, queued.RunID); err != nil || run.Output != "invoices sent: 1" {
		t.Errorf("got %+v, %v; want one invoice, since the other trial goes on", run, err)
	}
}
