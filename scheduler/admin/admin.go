// Package admin serves a cluster's HTTP API, its dashboard, and a replica's
// health and metrics. [Remote] is the API's client.
//
// Without a token it serves only /healthz, /readyz and /metrics, which never
// ask for one. No page of another site can make a browser write through it.
package admin

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/solocron/solocron/scheduler/admin/dashboard"
	"github.com/solocron/solocron/scheduler/client"
)

// Options say what a handler serves.
type Options struct {
	// Client does the API's work. Without one there is no API and no dashboard.
	Client client.Operator
	// Token is what callers of the API must send as a bearer token.
	Token string
	// NoToken serves the API to every caller, for a handler that is behind the
	// service's own authentication. That may name the caller with client.WithBy.
	// It has no effect if Token is set.
	NoToken bool
	// ReadOnly refuses every write. The API's answers then have the header
	// X-Read-Only, and the dashboard offers no orders.
	ReadOnly bool

	// Ready answers /readyz, as Scheduler.Ready does. Without it the answer is yes.
	Ready func() bool
	// Metrics serves /metrics.
	Metrics http.Handler
}

// Handler returns the admin pages. To serve them under a prefix, wrap it in
// http.StripPrefix.
func Handler(options Options) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", probe(nil))
	mux.HandleFunc("GET /readyz", probe(options.Ready))
	mux.Handle("GET /metrics", cmp.Or(options.Metrics, http.NotFoundHandler()))
	if options.Client == nil || options.Token == "" && !options.NoToken {
		mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
			writeError(w, ErrDisabled.Errorf("the API and the dashboard are off; set admin.token to turn them on"))
		})
		return rooted(mux)
	}
	mux.Handle(apiRoot+"/", options.guard(newAPI(options.Client)))
	mux.Handle("/", dashboard.Handler())
	return rooted(mux)
}

// NewServer returns a server whose limits keep slow or idle clients from holding it up.
func NewServer(addr string, handler http.Handler) *http.Server {
	return &http.Server{
		Addr: addr, Handler: handler, MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second,
		WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
	}
}

func probe(ready func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if ready != nil && !ready() {
			http.Error(w, "not ready: the replica has not joined its cluster, or is draining", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

// rooted puts back the slash that a stripped prefix took, or that the caller left off it.
func rooted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if strings.HasPrefix(r.URL.Path, "/") {
			next.ServeHTTP(w, r)
			return
		}
		if asked, err := url.ParseRequestURI(r.RequestURI); err == nil && r.URL.Path == "" && !strings.HasSuffix(asked.Path, "/") {
			// Relative, since a proxy may have stripped a prefix too.
			w.Header().Set("Location", (&url.URL{Path: "./" + path.Base(asked.Path) + "/", RawQuery: asked.RawQuery}).String())
			w.WriteHeader(http.StatusTemporaryRedirect)
			return
		}
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, "/"+r.URL.EscapedPath()
		next.ServeHTTP(w, r)
	})
}

func (o Options) guard(api http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if o.ReadOnly {
			w.Header().Set("X-Read-Only", "true")
		}
		switch {
		case o.Token != "" && !hasToken(r, o.Token):
			w.Header().Set("WWW-Authenticate", `Bearer realm="solocron"`)
			writeError(w, ErrUnauthorized.Errorf(`the token is missing or wrong; send admin.token as "Authorization: Bearer TOKEN"`))
		case origins.Check(r) != nil:
			writeError(w, ErrForbidden.Errorf("a page of another site may not write to this API"))
		case o.ReadOnly && r.Method != http.MethodGet && r.Method != http.MethodHead:
			writeError(w, ErrForbidden.Errorf("this API is read-only"))
		default:
			api.ServeHTTP(w, r)
		}
	})
}

// hasToken compares hashes, so that not even the token's length shows in the time taken.
func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	want, got := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(strings.TrimSpace(given)))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1 && strings.EqualFold(scheme, "Bearer") && strings.TrimSpace(given) != ""
}
