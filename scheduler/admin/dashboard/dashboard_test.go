package dashboard_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/admin/dashboard"
)

func fetch(handler http.Handler, method, target string, header http.Header) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	request.Header = header
	handler.ServeHTTP(answer, request)
	return answer
}

func TestEveryFileIsServedWithItsTypeAndThePolicy(t *testing.T) {
	err := fs.WalkDir(os.DirFS("static"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		answer := fetch(dashboard.Handler(), http.MethodGet, "/"+name, nil)
		if answer.Code != http.StatusOK || answer.Header().Get("Content-Type") == "" {
			t.Errorf("%s: status %d, type %q", name, answer.Code, answer.Header().Get("Content-Type"))
		}
		policy := answer.Header().Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: policy %q", name, policy)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAnUnchangedFileIsNotSentAgain(t *testing.T) {
	held := http.Header{"If-None-Match": {fetch(dashboard.Handler(), http.MethodGet, "/main.js", nil).Header().Get("ETag")}}
	for target, want := range map[string]int{"/main.js": http.StatusNotModified, "/": http.StatusOK} {
		if got := fetch(dashboard.Handler(), http.MethodGet, target, held).Code; got != want {
			t.Errorf("%s: status %d, want %d", target, got, want)
		}
	}
}

func TestAnythingButReadingAFileIsRefused(t *testing.T) {
	for _, target := range []string{"/lib", "/lib/", "/nothing.js", "/../dashboard.go", "/static/main.js"} {
		if got := fetch(dashboard.Handler(), http.MethodGet, target, nil).Code; got != http.StatusNotFound {
			t.Errorf("GET %s: status %d", target, got)
		}
	}
	if got := fetch(dashboard.Handler(), http.MethodPost, "/", nil).Code; got != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", got)
	}
}

func TestThereIsNoDashboardWithoutAnAPI(t *testing.T) {
	if got := fetch(admin.Handler(admin.Options{}), http.MethodGet, "/", nil).Code; got != http.StatusNotFound {
		t.Errorf("status %d", got)
	}
}
