package admin

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/solocron/solocron/internal/suggest"
	"github.com/solocron/solocron/scheduler/client"
)

const (
	apiRoot = "/api/v1"

	maxBody, maxApplyBody = 16 << 10, 32 << 20
	// callTimeout keeps a store that hangs from holding a request for ever.
	callTimeout = time.Minute
)

//go:embed openapi.json
var openAPI []byte

type route struct{ method, path, id, summary string }

// An endpoint is one operation of a client.Operator as HTTP.
type endpoint[In, Out any] struct {
	route
	do func(client.Operator, context.Context, In) (Out, error)
	// page, if set, splits the output into a list, which is the body, and headers.
	page    func(*Out) (body any, headers fields)
	maxBody int64
}

// An operation is an endpoint of any types.
type operation interface {
	at() route
	serve(http.ResponseWriter, *http.Request, client.Operator)
}

func (e *route) at() route { return *e }

func newAPI(operator client.Operator) http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, op := range operations {
		at := op.at()
		methods[at.path] = append(methods[at.path], at.method)
		mux.HandleFunc(at.method+" "+apiRoot+at.path, func(w http.ResponseWriter, r *http.Request) { op.serve(w, r, operator) })
	}
	for path, allowed := range methods {
		mux.HandleFunc(apiRoot+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			writeError(w, ErrMethod.Errorf("%s does not take %s; use %s", path, r.Method, strings.Join(allowed, " or ")))
		})
	}
	mux.HandleFunc("GET "+apiRoot+"/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(openAPI)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, ErrNoRoute.Errorf("the API has no path %q; %s/openapi.json lists them", r.URL.Path, apiRoot))
	})
	return mux
}

// serve leaves all that it can to functions that are not compiled for each endpoint.
func (e *endpoint[In, Out]) serve(w http.ResponseWriter, r *http.Request, operator client.Operator) {
	var in In
	e.answer(w, r, &in, e.maxBody, func(ctx context.Context) (any, fields, error) {
		out, err := e.do(operator, ctx, in)
		body, headers := e.split(&out)
		return body, headers, err
	})
}

// answer fills in from the request, and writes what do then returns.
func (e *route) answer(w http.ResponseWriter, r *http.Request, in any, limit int64, do func(context.Context) (any, fields, error)) {
	var by string
	if err := e.read(r, http.MaxBytesReader(w, r.Body, max(limit, maxBody)), in, &by); err != nil {
		writeError(w, err)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	if client.By(ctx) == "" { // the service's own authentication knows better than the caller
		ctx = client.WithBy(ctx, by)
	}
	body, headers, err := do(ctx)
	if err != nil {
		writeError(w, err)
		return
	}
	for name := range headers {
		w.Header().Set(name, headers.get(name))
	}
	writeJSON(w, http.StatusOK, body)
}

func (e *endpoint[In, Out]) split(out *Out) (body any, headers fields) {
	if e.page == nil {
		return out, nil
	}
	return e.page(out)
}

// params returns what the query may hold. The job's name is among them, since
// browsers and proxies change a path that has ".." or "%2F" in it.
func (e *route) params(in any, by *string) fields {
	params := fieldsOf(in)
	if e.method != http.MethodGet {
		maps.DeleteFunc(params, func(name string, _ any) bool { return name != "job" })
		params["by"] = by
	}
	return params
}

func (e *route) read(r *http.Request, body io.Reader, in any, by *string) error {
	params := e.params(in, by)
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return client.ErrInvalid.Errorf("the query cannot be read: %w", err)
	}
	if job := r.PathValue("job"); job != "" && (job != "-" || !query.Has("job")) {
		query.Add("job", job)
	}
	for name, values := range query {
		if params[name] == nil {
			hint := cmp.Or(suggest.Hint(name, slices.Sorted(maps.Keys(params))), "this call takes none")
			if e.method == http.MethodPost {
				hint = "a POST's input goes in the JSON body"
			}
			return client.ErrInvalid.Errorf("the query parameter %q is not known here; %s", name, hint)
		}
		if len(values) > 1 {
			return client.ErrInvalid.Errorf("%s is given %d times; give it once", name, len(values))
		}
		if err := params.set(name, values[0]); err != nil {
			return client.ErrInvalid.Errorf("%w", err)
		}
	}
	if e.method == http.MethodGet {
		return nil
	}
	return readBody(body, in)
}

// readBody takes an empty body as an empty object.
func readBody(body io.Reader, in any) error {
	decoder := json.NewDecoder(transform.NewReader(body, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if err == nil {
		if _, err = decoder.Token(); err == nil {
			err = errors.New("more follows the object")
		}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return ErrTooLarge.Errorf("the body is over the limit of %d bytes", tooLarge.Limit)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return client.ErrInvalid.Errorf("%s cannot be a JSON %s; see %s/openapi.json", strings.TrimSpace("the body "+wrong.Field), wrong.Value, apiRoot)
	}
	if !errors.Is(err, io.EOF) {
		return client.ErrInvalid.Errorf("the body is not the JSON that this call takes: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
