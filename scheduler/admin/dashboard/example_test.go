package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/solocron/solocron/scheduler/admin/dashboard"
)

func ExampleHandler() {
	mux := http.NewServeMux()
	mux.Handle("/ops/", http.StripPrefix("/ops", dashboard.Handler()))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/ops/", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 text/html; charset=utf-8
}
