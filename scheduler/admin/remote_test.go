package admin

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// A referee is a transport that holds each exchange to the served OpenAPI description.
type referee struct {
	t       *testing.T
	handler http.Handler
	// schemas is the description, with its references in JSON Schema's form.
	schemas struct {
		Paths map[string]map[string]struct {
			OperationID string
			RequestBody described
			Responses   map[string]described
		}
		Components struct {
			Schemas   json.RawMessage
			Responses struct{ Failure described }
		}
	}
	succeeded map[string]bool
}

type described struct {
	Content map[string]struct{ Schema json.RawMessage }
}

func newReferee(t *testing.T, handler http.Handler) *referee {
	r := &referee{t: t, handler: handler, succeeded: map[string]bool{}}
	text := send(handler, "GET /api/v1/openapi.json", "").Body.String()
	same(t, json.Unmarshal([]byte(strings.ReplaceAll(text, "#/components/schemas/", "#/$defs/")), &r.schemas), nil)
	return r
}

func (r *referee) RoundTrip(request *http.Request) (*http.Response, error) {
	path := strings.Replace(strings.TrimPrefix(request.URL.Path, apiRoot), "/-", "/{job}", 1)
	operation := r.schemas.Paths[path][strings.ToLower(request.Method)]
	if operation.RequestBody.Content != nil {
		r.check(operation.OperationID, operation.RequestBody, must(io.ReadAll(must(request.GetBody()))))
	}
	answer := httptest.NewRecorder()
	r.handler.ServeHTTP(answer, request)
	expected := r.schemas.Components.Responses.Failure
	if answer.Code == http.StatusOK {
		expected, r.succeeded[operation.OperationID] = operation.Responses["200"], true
	}
	r.check(operation.OperationID, expected, answer.Body.Bytes())
	return answer.Result(), nil
}

func (r *referee) check(id string, expected described, body []byte) {
	var schema jsonschema.Schema
	var value any
	same(r.t, json.Unmarshal(expected.Content["application/json"].Schema, &schema), nil)
	same(r.t, json.Unmarshal(r.schemas.Components.Schemas, &schema.Defs), nil)
	same(r.t, json.Unmarshal(body, &value), nil)
	if err := must(schema.Resolve(nil)).Validate(value); err != nil {
		r.t.Errorf("%s: %v\n%s", id, err, body)
	}
}

// agree checks that every question gets the same answer from both.
func agree(t *testing.T, direct, remote client.Operator) {
	t.Helper()
	synctest.Wait()
	ask := func(o client.Operator) string {
		ctx := t.Context()
		all := []any{
			must(o.Jobs(ctx, client.JobQuery{Sort: client.SortName, Reverse: true, Offset: 1, Limit: 2})),
			must(o.Runs(ctx, client.RunQuery{Limit: 2})), must(o.Runs(ctx, client.RunQuery{Status: client.Failed})),
			must(o.Replicas(ctx)), must(o.Locks(ctx)), must(o.Doctor(ctx)), must(o.Overview(ctx)),
		}
		for _, job := range must(o.Jobs(ctx, client.JobQuery{})).Jobs {
			all = append(all, must(o.Describe(ctx, job.Name)))
		}
		return string(must(json.Marshal(all)))
	}
	same(t, ask(remote), ask(direct))
}

func TestARemoteDoesEverythingAsTheDescriptionSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		direct := client.New(store, client.Options{})
		referee := newReferee(t, Handler(Options{Client: direct, Token: token}))
		remote := must(NewRemote("http://replica.test", RemoteOptions{Token: token, By: "ops", Transport: referee}))
		agree(t, direct, remote)

		startReplica(t, scheduler.Options{Store: store, Table: spec.Table{Jobs: []spec.Job{
			job("tick", "* * * * *", "ok"), job("broken", "* * * * *", "fail"), job("slow", "* * * * *", "wait"),
		}}})
		added := job("added", "@hourly", "ok")
		added.Args, added.Timeout = map[string]string{"to": "${HOME}"}, time.Minute
		same(t, must(remote.Diff(ctx, added)).DryRun, true)
		same(t, must(remote.Apply(ctx, added)).Changes[0].Action, client.Created)
		same(t, must(direct.Apply(ctx, added)).Changes[0].Action, client.Unchanged)
		same(t, len(must(remote.Apply(ctx)).Changes), 0)
		time.Sleep(150 * time.Second)
		must(remote.Pause(ctx, "tick", "why not"))
		pause := must(direct.Describe(ctx, "tick")).Pause
		same(t, pause.By+": "+pause.Reason, "ops: why not")
		same(t, len(must(remote.Backfill(ctx, "slow", client.Span{From: time.Now().Add(-5 * time.Minute), To: time.Now()})).Firings), 4)
		agree(t, direct, remote)
		agree(t, direct, InProcess(direct))

		same(t, must(client.Await(ctx, remote, "broken", must(remote.Trigger(ctx, "broken")).RunID)).Error, "boom")
		must(remote.Cancel(ctx, "slow", true))
		same(t, must(remote.Locks(ctx)), nil)
		must(remote.Resume(ctx, "tick"))
		must(remote.Reset(ctx, "tick"))
		must(remote.Delete(ctx, "added"))
		refused(t, errorOf(remote.Describe(ctx, "added")), client.ErrNotFound, "no job")
		refused(t, errorOf(remote.Describe(ctx, "")), client.ErrInvalid, "empty")
		agree(t, direct, remote)
		same(t, len(referee.succeeded), len(operations))
	})
}

func TestAnyNameSurvivesHTTPUnderAPrefix(t *testing.T) {
	server := httptest.NewServer(http.StripPrefix("/cron", Handler(Options{Client: offline(), Token: token})))
	defer server.Close()
	remote := must(NewRemote(server.URL+"/cron/#token=x", RemoteOptions{Token: token + "\n", By: "équipe de nuit"}))
	for _, name := range []string{"..", ".", "/", "-", "a/pause", "50% ?&#+", "<b>夜</b>", "{job}"} {
		must(remote.Apply(t.Context(), job(name, "@daily", "ok")))
		same(t, must(remote.Pause(t.Context(), name, "")).Job, name)
		detail := must(remote.Describe(t.Context(), name))
		same(t, detail.Name+detail.Pause.By, name+"équipe de nuit")
	}
}

func TestARemoteSaysWhatIsWrongWithTheServer(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/cron/", http.StripPrefix("/cron", Handler(Options{Client: offline(), Token: token})))
	mux.Handle("/moved/", http.RedirectHandler("/cron/api/v1/locks", http.StatusFound))
	mux.HandleFunc("/page/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })
	server := httptest.NewServer(mux)
	locks := func(url, token string) error {
		return errorOf(must(NewRemote(url, RemoteOptions{Token: token})).Locks(t.Context()))
	}
	same(t, locks(server.URL+"/cron/api/v1/", token), nil)
	refused(t, locks(server.URL+"/cron", "wrong"), ErrUnauthorized, "token")
	refused(t, locks(server.URL, token), client.ErrUnavailable, "status 404")
	refused(t, locks(server.URL+"/moved", token), client.ErrUnavailable, "status 302")
	refused(t, locks(server.URL+"/page", token), client.ErrUnavailable, "cannot be read")
	server.Close()
	err := locks(strings.Replace(server.URL, "//", "//user:hunter22@", 1), token)
	if refused(t, err, client.ErrUnavailable, "did not answer"); strings.Contains(err.Error(), "hunter22") {
		t.Errorf("the password shows in %v", err)
	}
	refused(t, errorOf(NewRemote("localhost:8080", RemoteOptions{})), client.ErrInvalid, "http://")
}
