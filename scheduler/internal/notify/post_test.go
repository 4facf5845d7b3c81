package notify

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func TestThePostIsJSONWithTextForSlackAndNoSecrets(t *testing.T) {
	posts := make(chan string, 1)
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Method + " " + r.Header.Get("Content-Type") + " " + string(body)
	})
	file := fileWith(config.Webhook{URL: address, On: []config.Event{config.EventFailed}})
	file.Namespace, file.Secrets = "prod", config.Secrets{"hunter22"}
	n := New(file, zerolog.Nop())
	defer n.Close()
	at := time.Date(2027, 1, 2, 4, 30, 0, 0, time.FixedZone("", 2*3600))
	n.Observe(scheduler.Event{
		Alert: "failed", Job: "<!channel> R&D", At: at.Add(time.Second), ScheduledAt: at, RunID: "id", Attempt: 3, Count: 1,
		Replica: "a", Error: "hunter22\nrefused by " + address, Output: "private",
	})
	want := `POST application/json {"text":"[prod] Job \"&lt;!channel&gt; R&amp;D\" failed after 3 attempts on a ` +
		`(scheduled for 2027-01-02 02:30:00 UTC): [redacted] refused by [redacted]","mrkdwn":false,"namespace":"prod",` +
		`"alerts":[{"event":"failed","job":"<!channel> R&D","at":"2027-01-02T02:30:01Z","run_id":"id",` +
		`"scheduled_at":"2027-01-02T02:30:00Z","attempt":3,"count":1,"replica":"a","error":"[redacted]\nrefused by [redacted]"}]}`
	expect(t, []string{strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(<-posts)}, want)
}

func TestEachAlertReadsAsASentence(t *testing.T) {
	for want, event := range map[string]scheduler.Event{
		"failed on a":      {Alert: "failed", Attempt: 1, Replica: "a"},
		"was lost on a":    {Alert: "lost", Replica: "a"},
		"is stuck on a":    {Alert: "stuck", Replica: "a"},
		"missed a firing":  {Alert: "missed", Count: 1},
		"missed 4 firings": {Alert: "missed", Count: 4},
		"recovered":        {Alert: "recovered"},
	} {
		event.Job = "bill"
		if got := newAlert(&event, nil).sentence(); !strings.HasPrefix(got, `Job "bill" `+want+" (") {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestALongErrorIsCutBetweenCharacters(t *testing.T) {
	got := newAlert(&scheduler.Event{Error: strings.Repeat("請", 100_000)}, nil).Error
	if len(got) > maxDetail+len("…") || !utf8.ValidString(got) {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}

// A lines is a log that a test can wait on.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestTheLogSaysWhyAPostFailedButNotWhere(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	for want, address := range map[string]string{
		"connection refused":     "http://" + testserver.FreeAddr(t),
		"certificate":            untrusted.URL,
		"not a web address":      "http://127.0.0.1:port",
		"without a valid answer": serve(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body); panic(http.ErrAbortHandler) }),
		"403 Forbidden":          serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusForbidden) }),
		"302 Found":              serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) }),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			logged := make(lines, 10)
			n := New(fileWith(config.Webhook{URL: address + "/T0KEN?key=T0KEN", On: []config.Event{config.EventFailed}}), zerolog.New(logged))
			n.Observe(failed("bill"))
			text := <-logged
			n.Close()
			close(logged)
			for line := range logged {
				text += line
			}
			if !strings.Contains(text, want) || !strings.Contains(text, `"webhook":1`) || strings.Contains(text, "T0KEN") || strings.Contains(text, "127.0.0.1") {
				t.Errorf("the log is %s", text)
			}
		})
	}
}

func TestLookupsAndTimeoutsAreToldWithoutTheHost(t *testing.T) {
	for want, cause := range map[string]error{
		"its host name could not be resolved": fmt.Errorf("dial: %w", &net.DNSError{Name: "T0KEN.example"}),
		"it did not answer within 10s":        &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded},
	} {
		expect(t, []string{withoutAddress(&url.Error{URL: "https://T0KEN.example", Err: cause})}, want)
	}
}
