package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	postTimeout   = 10 * time.Second
	maxRetryAfter = 10 * time.Minute
)

// A failure is why a post was not taken. It wraps nothing, because the errors
// of net/http hold the URL or its host.
type failure struct {
	why        string
	final      bool
	retryAfter time.Duration
}

func (f *failure) Error() string { return f.why }

func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: transport, Timeout: postTimeout,
		// Most redirects turn a POST into a GET, which loses the alert and looks like success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (w *webhook) post(ctx context.Context, key string, body []byte) *failure {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return &failure{why: "its url is not a web address", final: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	request.Header.Set("User-Agent", "solocron")
	response, err := w.client.Do(request)
	if err != nil {
		return &failure{why: withoutAddress(err)}
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31) // else the usual backoff
	return &failure{
		why:        fmt.Sprintf("it answered %d %s", code, http.StatusText(code)),
		final:      code < 500 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests,
		retryAfter: min(time.Duration(seconds)*time.Second, maxRetryAfter),
	}
}

// withoutAddress says what went wrong, and not where.
func withoutAddress(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name could not be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted, has expired or is for another host"
	}
	if cause, ok := errors.AsType[*os.SyscallError](err); ok {
		return cause.Error()
	}
	if os.IsTimeout(err) {
		return "it did not answer within " + postTimeout.String()
	}
	return "the connection ended without a valid answer"
}
