// Package deploy_test holds the files in this folder to the product.
package deploy_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/metrics"
)

// afterDrain covers cancelling what is left, recording it and flushing the webhooks.
const afterDrain = 30 * time.Second

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// matches returns the first group of each match in a file, which must have some.
func matches(t *testing.T, path, pattern string) []string {
	t.Helper()
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, path), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", path, pattern)
	}
	return found
}

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	t.Setenv("REDIS_URL", "redis://127.0.0.1:6379/0")
	t.Setenv("ADMIN_TOKEN", strings.Repeat("0f", 24))
	handlers := jobs.NewRegistry()
	builtin.Register(handlers, builtin.Options{})
	file, err := config.Parse("jobs.yaml", []byte(text), config.Options{Handlers: handlers, JobsRequired: true})
	if err != nil {
		t.Fatal(err)
	}
	if len(file.Warnings) > 0 {
		t.Errorf("warnings: %v", file.Warnings)
	}
	return file
}

func TestEachFileLoadsAndFitsItsPlatform(t *testing.T) {
	var configMap struct{ Data map[string]string }
	if err := yaml.Unmarshal([]byte(read(t, "kubernetes/configmap.yaml")), &configMap); err != nil {
		t.Fatal(err)
	}
	for _, platform := range []struct{ manifest, file, grace, port string }{
		{"compose/compose.yaml", read(t, "compose/config/jobs.yaml"), `stop_grace_period: (\d+)s`, `"127.0.0.1:\d+(:\d+)"`},
		{"kubernetes/deployment.yaml", configMap.Data["jobs.yaml"], `terminationGracePeriodSeconds: (\d+)`, `containerPort(: \d+)`},
		{"systemd/solocron.service", read(t, "systemd/jobs.yaml"), `TimeoutStopSec=(\d+)s`, ""},
	} {
		t.Run(platform.manifest, func(t *testing.T) {
			file := load(t, platform.file)
			grace, err := time.ParseDuration(matches(t, platform.manifest, platform.grace)[0] + "s")
			if drain := file.Replica.Drain; err != nil || drain == 0 || grace < drain+afterDrain {
				t.Errorf("the grace period is %v (%v); want %v more than the drain of %v", grace, err, afterDrain, drain)
			}
			if platform.port == "" {
				return
			}
			for _, port := range matches(t, platform.manifest, platform.port) {
				if strings.ReplaceAll(port, " ", "") != file.Admin.Listen {
					t.Errorf("the container's port is %q, but the replica listens on %q", port, file.Admin.Listen)
				}
			}
		})
	}
}

func TestImagesHaveTheModulesGo(t *testing.T) {
	want := matches(t, "../go.mod", `(?m)^go (\d+\.\d+)`)[0]
	for _, path := range []string{"../Dockerfile", "../.github/workflows/test.yml"} {
		if got := matches(t, path, `golang:(\d+\.\d+)`)[0]; got != want {
			t.Errorf("%s has Go %s; go.mod has %s", path, got, want)
		}
	}
}

func TestPromtoolPassesTheRules(t *testing.T) {
	for _, args := range [][]string{
		{"check", "rules", "prometheus/alerts.yaml"},
		{"test", "rules", "prometheus/alerts_test.yaml"},
	} {
		if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}

func TestEachRuleIsTestedAndDocumented(t *testing.T) {
	tested := matches(t, "prometheus/alerts_test.yaml", `alertname: (\w+)`)
	documented := matches(t, "../docs/monitoring.md", "`(Solocron\\w+)`")
	for _, alert := range matches(t, "prometheus/alerts.yaml", `alert: (\w+)`) {
		if !slices.Contains(tested, alert) || !slices.Contains(documented, alert) {
			t.Errorf("%s must be in both alerts_test.yaml and docs/monitoring.md", alert)
		}
	}
}

func exportedMetrics(t *testing.T) []string {
	t.Helper()
	registry := prometheus.NewRegistry()
	m, err := metrics.New(registry)
	if err != nil {
		t.Fatal(err)
	}
	m.Observe(scheduler.Event{Kind: scheduler.JobFollowed, Job: "bill"})
	m.Observe(scheduler.Event{Kind: scheduler.HealthChecked, Replica: "a", Health: &scheduler.Health{}})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, family := range families {
		names = append(names, family.GetName())
	}
	return names
}

func TestRulesAndDocsNameTheMetricsThatExist(t *testing.T) {
	const metricName = `\b(solocron_\w+?)(?:_bucket)?\b`
	exported := exportedMetrics(t)
	documented := matches(t, "../docs/monitoring.md", metricName)
	for _, name := range slices.Concat(documented, matches(t, "prometheus/alerts.yaml", metricName)) {
		if !slices.Contains(exported, name) {
			t.Errorf("%s is not a metric", name)
		}
	}
	for _, name := range exported {
		if !slices.Contains(documented, name) {
			t.Errorf("%s is not in docs/monitoring.md", name)
		}
	}
}
