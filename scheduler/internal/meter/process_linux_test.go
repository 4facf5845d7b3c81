package meter_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/solocron/solocron/scheduler/internal/meter"
)

func TestTheProcessIsDescribedAsPrometheusWould(t *testing.T) {
	server := httptest.NewServer(meter.New())
	defer server.Close()
	response, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	got, err := parser.TextToMetricFamilies(response.Body)
	if err != nil || !response.Uncompressed {
		t.Fatalf("compressed: %v; %v", response.Uncompressed, err)
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	standard, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	if got["process_resident_memory_bytes"] == nil {
		t.Error("there is no resident memory")
	}
	for _, want := range standard {
		family := got[want.GetName()]
		if family == nil {
			continue
		}
		delete(got, want.GetName())
		a, b := family.Metric[0].GetGauge().GetValue(), want.Metric[0].GetGauge().GetValue()
		if family.GetType() != want.GetType() || a > 20*b || b > 20*a {
			t.Errorf("got %v, want about %v", family, want)
		}
	}
	for name := range got {
		if !strings.HasPrefix(name, "solocron_") {
			t.Errorf("%s is not a standard name", name)
		}
	}
}
