package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/solocron/solocron/scheduler/client"
)

// maxAnswer is far above a list of as many jobs as a table may have.
const maxAnswer = 1 << 30

// RemoteOptions say how to call a server.
type RemoteOptions struct {
	// Token is the server's admin.token.
	Token string
	// By names who gives the orders, in pauses and history.
	By string
	// Transport carries the requests. The default is http.DefaultTransport.
	Transport http.RoundTripper
}

// A Remote is a client.Operator that calls the HTTP API. It is safe for concurrent use.
type Remote struct {
	base      *url.URL
	token, by string
	http      http.Client
}

// NewRemote returns a client of the server at a URL, which may have a path prefix.
func NewRemote(server string, options RemoteOptions) (*Remote, error) {
	base, err := url.Parse(strings.TrimSpace(server))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The text may hold a password, or the token of a link.
		return nil, client.ErrInvalid.Errorf("the server's address is not a URL such as http://127.0.0.1:8080")
	}
	prefix := strings.TrimSuffix(strings.TrimRight(base.Path, "/"), apiRoot)
	return newRemote(&url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, Path: prefix}, options), nil
}

// InProcess returns a Remote that calls the API's handler directly, with no socket.
func InProcess(operator client.Operator) *Remote {
	return newRemote(&url.URL{Scheme: "http", Host: "in-process"}, RemoteOptions{Transport: direct{newAPI(operator)}})
}

func newRemote(base *url.URL, options RemoteOptions) *Remote {
	return &Remote{base: base, token: strings.TrimSpace(options.Token), by: options.By, http: http.Client{
		Transport: options.Transport, Timeout: callTimeout + 10*time.Second,
		// A redirect would turn an order into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (e *endpoint[In, Out]) call(ctx context.Context, remote *Remote, in In) (out Out, err error) {
	body, headers := e.split(&out)
	err = e.ask(ctx, remote, &in, body, headers)
	return out, err
}

func (e *route) ask(ctx context.Context, remote *Remote, in, body any, headers fields) error {
	request, err := e.request(ctx, remote, in)
	if err != nil {
		return client.ErrInvalid.Errorf("%w", err)
	}
	response, err := remote.http.Do(request)
	if errors.Is(ctx.Err(), context.Canceled) && err != nil {
		return ctx.Err()
	}
	if err != nil {
		return client.ErrUnavailable.Errorf("the server at %s did not answer: %w", remote.base.Redacted(), cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	return remote.readAnswer(response, body, headers)
}

func (e *route) request(ctx context.Context, remote *Remote, in any) (*http.Request, error) {
	by := cmp.Or(client.By(ctx), remote.by)
	params, query := e.params(in, &by), url.Values{}
	for name := range params {
		if !params.value(name).IsZero() {
			query.Set(name, params.get(name))
		}
	}
	target := *remote.base
	target.Path += apiRoot + e.path
	if strings.Contains(e.path, "{job}") { // the query carries any name unharmed
		target.Path = strings.Replace(target.Path, "{job}", "-", 1)
		query.Set("job", params.get("job"))
	}
	target.RawQuery = query.Encode()

	var body bytes.Buffer
	header := http.Header{"Accept": {"application/json"}}
	if e.method == http.MethodPost {
		header.Set("Content-Type", "application/json")
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return nil, err
		}
	}
	if remote.token != "" {
		header.Set("Authorization", "Bearer "+remote.token)
	}
	request, err := http.NewRequestWithContext(ctx, e.method, target.String(), &body)
	if err == nil {
		request.Header = header
	}
	return request, err
}

func (r *Remote) readAnswer(response *http.Response, body any, headers fields) error {
	var refusal failure
	if response.StatusCode != http.StatusOK {
		body = &refusal
	}
	err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(body)
	for name := range headers {
		err = cmp.Or(err, headers.set(name, response.Header.Get(name)))
	}
	switch {
	case refusal.Error.Code != "":
		return &refusal.Error
	case response.StatusCode != http.StatusOK:
		return client.ErrUnavailable.Errorf("%s answered with status %d, and not as solocron does; check the URL, its scheme and its path prefix",
			r.base.Redacted(), response.StatusCode)
	case err != nil:
		return client.ErrUnavailable.Errorf("the answer from %s cannot be read; check that it is solocron's admin port: %w", r.base.Redacted(), err)
	}
	return nil
}

// direct is a transport that calls a handler.
type direct struct{ handler http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := &recorder{header: http.Header{}}
	d.handler.ServeHTTP(answer, request.WithContext(request.Context())) // a copy, which the mux may change
	if err := request.Context().Err(); err != nil && answer.status != http.StatusOK {
		return nil, err
	}
	return &http.Response{StatusCode: answer.status, Header: answer.header, Body: io.NopCloser(answer), Request: request}, nil
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
