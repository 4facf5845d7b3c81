package builtin

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/duration"
	"github.com/solocron/solocron/jobs"
)

// DefaultHTTPTimeout bounds a request whose args give no timeout.
const DefaultHTTPTimeout = 5 * time.Minute

// HTTPArgs are the args of the http handler.
type HTTPArgs struct {
	// URL starts with http:// or https://.
	URL string `yaml:"url" json:"url"`
	// Method is GET by default, or POST if there is a body.
	Method string `yaml:"method,omitempty" json:"method,omitempty"`
	// Headers are sent with the request, in place of any of the same name.
	Headers map[string]string `yaml:"headers,omitempty" json:"headers,omitempty"`
	// Body is sent as application/json if it is JSON, and otherwise as text.
	Body string `yaml:"body,omitempty" json:"body,omitempty"`
	// Timeout bounds the whole exchange; 5m by default.
	Timeout time.Duration `yaml:"timeout,omitempty" json:"timeout,omitempty"`
}

// Validate reports the mistakes that show without sending anything. It never
// repeats the URL or a header's value.
func (a HTTPArgs) Validate() error {
	var errs []error
	if u, err := url.Parse(a.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		errs = append(errs, jobs.InvalidArg("url", "is missing or not a web address; write it as in https://host/path"))
	}
	if a.Method != "" && !httpguts.ValidHeaderFieldName(a.Method) { // both are HTTP tokens
		errs = append(errs, jobs.InvalidArg("method", "%q is not a method; use one such as GET or POST", a.Method))
	}
	for name, value := range a.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			before, _, _ := strings.Cut(name, ":")
			errs = append(errs, jobs.InvalidArg("headers", "%s cannot be sent; write Name: value, with no blank in the name and no line break in the value", document.Quote(before)))
		}
	}
	if a.Timeout < 0 {
		errs = append(errs, jobs.InvalidArg("timeout", "%v is out of range; use more than zero", a.Timeout))
	}
	return errors.Join(errs...)
}

type caller struct{ client *http.Client }

func newCaller() caller {
	return caller{&http.Client{
		// When a kept connection breaks, net/http silently resends a request that
		// has an Idempotency-Key. That would be a second run.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// Following a redirect turns a POST into a GET, and a login page into a success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c caller) call(ctx context.Context, run *jobs.Run, args HTTPArgs) error {
	timeout := cmp.Or(args.Timeout, DefaultHTTPTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the request timed out after %s; raise args.timeout if it needs longer", duration.Format(timeout)))
	defer cancel()
	request, err := newRequest(ctx, run, args)
	if err != nil {
		return withoutAddress(ctx, err)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return withoutAddress(ctx, err)
	}
	defer response.Body.Close()
	_, err = io.Copy(run.Output(), response.Body)
	status := strings.TrimSpace(fmt.Sprint("HTTP ", response.StatusCode, " ", http.StatusText(response.StatusCode)))
	switch class := response.StatusCode / 100; {
	case class == 3:
		return fmt.Errorf("%s; redirects are not followed, so give the final URL", status)
	case class != 2:
		return errors.New(status)
	case err != nil:
		return fmt.Errorf("%s, but the body broke off: %w", status, withoutAddress(ctx, err))
	}
	return nil
}

func newRequest(ctx context.Context, run *jobs.Run, args HTTPArgs) (*http.Request, error) {
	method := http.MethodGet
	if args.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(strings.ToUpper(args.Method), method), args.URL, strings.NewReader(args.Body))
	if err != nil {
		return nil, err
	}
	header := request.Header
	header.Set("User-Agent", "solocron")
	header.Set("Idempotency-Key", run.ID)
	header.Set("Solocron-Scheduled-At", scheduledAt(run))
	header.Set("Solocron-Attempt", strconv.Itoa(run.Attempt))
	header.Set("Solocron-Token", strconv.FormatUint(run.Token, 10))
	if json.Valid([]byte(args.Body)) {
		header.Set("Content-Type", "application/json")
	} else if args.Body != "" {
		header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	for name, value := range args.Headers {
		header.Set(name, value)
	}
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	return request, nil
}

// withoutAddress keeps an error's cause and drops every part of the URL, any of
// which may be a secret.
func withoutAddress(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("looking up the host: %s", lookup.Err)
	}
	if address, ok := errors.AsType[*net.AddrError](err); ok {
		return errors.New(address.Err)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return errors.New("the server's certificate is for another host")
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s: %w", operation.Op, operation.Err)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
