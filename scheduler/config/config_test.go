package config_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron"
	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler/config"
)

var update = flag.Bool("update", false, "rewrite the files that tests compare with")

const store = "store: {url: redis://db}\n"

func stock() config.Options {
	handlers := jobs.NewRegistry()
	builtin.Register(handlers, builtin.Options{})
	return config.Options{Handlers: handlers}
}

func parse(t testing.TB, text string, opts config.Options) *config.Config {
	t.Helper()
	cfg, err := config.Parse("testdata/f.yaml", []byte(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// refuses checks that text has exactly one mistake.
func refuses(t *testing.T, text string, opts config.Options, want string) {
	t.Helper()
	_, err := config.Parse("f.yaml", []byte(text), opts)
	problems, _ := errors.AsType[config.Problems](err)
	if len(problems) != 1 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("%.200s\n got %.500v\nwant %s", text, err, want)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func matchesFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got != read(t, path) {
		t.Errorf("%s is out of date; if this is right, run go test ./scheduler/config -update\n%.5000s", path, got)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	cfg, err := config.Load("testdata/full.yaml", stock())
	if err != nil {
		t.Fatal(err)
	}
	want := config.Settings{
		Namespace: "billing",
		Store: config.Store{
			Type: config.StoreSentinel, URLs: []string{"redis://s1:26379", "redis://s2:26379"}, Master: "main", Username: "cron", Password: "hunter22",
			TLS:          &config.TLS{CA: "/etc/ca.pem", Cert: filepath.Join(cfg.Dir, "client.pem"), Key: filepath.Join(cfg.Dir, "client.key")},
			WaitReplicas: 1, AllowEviction: true,
		},
		Log:     config.Log{Level: "debug", Format: "json"},
		Replica: config.Replica{Labels: map[string]string{"zone": "a", "gpu": "true"}, MaxRunning: 50, Drain: 25 * time.Second},
		Admin:   config.Admin{Listen: ":8080", Token: "open-sesame"},
		History: config.History{Runs: 20},
		Notify: []config.Webhook{
			{URL: "https://hooks.example.test/a", On: []config.Event{"failed", "lost"}},
			{URL: "https://hooks.example.test/b", On: []config.Event{"failed", "lost", "missed", "stuck", "recovered"}},
		},
		Dynamic: config.Dynamic{Handlers: []string{"log"}},
	}
	if !reflect.DeepEqual(cfg.Settings, want) || !filepath.IsAbs(cfg.Dir) || filepath.Base(cfg.Dir) != "testdata" {
		t.Errorf("in %s:\n got %+v\nwant %+v", cfg.Dir, cfg.Settings, want)
	}
	table, err := json.MarshalIndent(cfg.Table, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	matchesFile(t, "testdata/full.json", string(table)+"\n")
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, err := config.Load("testdata/mistakes.yaml", stock())
	matchesFile(t, "testdata/mistakes.txt", fmt.Sprintln(err))
	if strings.Contains(fmt.Sprint(err), "hunter") {
		t.Error("a message shows a secret")
	}
}

func TestTheExampleLoadsWithNoWarnings(t *testing.T) {
	if cfg := parse(t, solocron.ExampleConfig, stock()); len(cfg.Warnings) > 0 || len(cfg.Table.Jobs) == 0 {
		t.Errorf("%d jobs, with warnings %v", len(cfg.Table.Jobs), cfg.Warnings)
	}
}

func fingerprints(t testing.TB, cfg *config.Config) (all []uint64) {
	t.Helper()
	compiled, err := cfg.Table.Compile()
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range compiled {
		all = append(all, job.Fingerprint)
	}
	return all
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	text := read(t, "testdata/full.yaml")
	want := parse(t, text, stock())
	for name, saved := range map[string]string{
		"a BOM":            "\uFEFF" + text,
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"document markers": "---\n" + text + "---\n",
		"no last line end": strings.TrimSpace(text),
	} {
		if got := parse(t, saved, stock()); !reflect.DeepEqual(got.Settings, want.Settings) || !reflect.DeepEqual(fingerprints(t, got), fingerprints(t, want)) {
			t.Errorf("%s made a difference", name)
		}
	}
}

func TestAFileThatLooksCutShortIsRefused(t *testing.T) {
	const job = store + "jobs:\n- name: a\n  schedule: '@daily'\n"
	reload := stock()
	reload.JobsRequired = true
	for text, want := range map[string]string{
		"":                                "f.yaml: the file is empty",
		"# a comment\n":                   "f.yaml: the file is empty",
		"\x00\x00\x00":                    "control characters",
		store:                             "there is no jobs key",
		store + "jobs:\n":                 "f.yaml:2: jobs: has no value",
		job:                               `f.yaml:3: job "a": handler: is missing`,
		job + "  handler: log\n  pool:":   "f.yaml:6: the file ends where a value should be",
		job + "  handler: log\n  timeo":   "is the file cut short?",
		job + "  handler: log\n- {name: ": "f.yaml:6: not valid YAML",
	} {
		refuses(t, text, reload, want)
	}
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		store: "there is no jobs key",
		store + "jobs:\n- {name: a, schedule: '* 0 * * *', handler: log}": `:3: job "a": schedule: `,
		store + "jobs: []\ndynamic: {handlers: [htp]}":                    `did you mean "http"?`,
		store + "jobs: []\nadmin: {token: ''}":                            "admin.token: is empty",
		"store: {type: redlock, url: [a, b]}\njobs: []":                   "fewer than 3 nodes",
	} {
		if got := parse(t, text, stock()).Warnings; len(got) != 1 || !strings.Contains(got[0].String(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, got, want)
		}
	}
}

func TestTheStoreIsChecked(t *testing.T) {
	for section, want := range map[string]string{
		"{}":                                        "store: is missing",
		"redis://:hunter22@db":                      "store: is a single value; it must be a mapping",
		"{password:hunter22, url: db}":              "put a space after the colon",
		"{type: redis}":                             "store.url: is missing",
		"{url: ''}":                                 "store.url: is empty",
		"{type: zookeeper, url: db}":                `store.type: "zookeeper" is not a choice`,
		"{url: [a, b]}":                             "type redis takes one",
		"{url: 'redis://a,redis://b'}":              "write them as a list",
		"{url: 'redis://:hunter/22@db'}":            "put a password with signs in it under store.password",
		"{url: 'redis://:hunter#22@db'}":            "is not a URL",
		"{url: 'db:99999'}":                         "is not a URL",
		"{url: 'http://db'}":                        "has the wrong scheme for type redis",
		"{type: etcd, url: 'redis://db'}":           "start it with http://",
		"{type: cluster, url: 'redis://db/2'}":      "a cluster has only database 0",
		"{type: sentinel, url: [a, b]}":             "store.master: is missing",
		"{url: db, master: main}":                   "store.master: is only for Sentinel",
		"{url: db, tls: {cert: a.pem}}":             "give both or neither",
		"{url: db, tls: {ca: '-----BEGIN hunter'}}": "holds PEM text",
		"{type: etcd, url: db, wait_replicas: 1}":   "means nothing to etcd",
		"{type: redlock, url: [a, localhost, 'redis://127.0.0.1:6379/1']}": "store.url[2]: is the same server as an earlier one",
	} {
		refuses(t, "jobs: []\nstore: "+section, stock(), want)
	}
}

func TestSettingsHaveDefaultsAndShortForms(t *testing.T) {
	got := parse(t, "store: {url: db}\nreplica: {drain: 0s}\nlog: {level: WARN}", stock()).Settings
	want := config.Settings{
		Namespace: "default", Store: config.Store{Type: "redis", URLs: []string{"redis://db"}}, Log: config.Log{Level: "warn", Format: "auto"},
		Replica: config.Replica{Drain: time.Nanosecond}, History: config.History{Runs: 100},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := parse(t, "store: {type: sentinel, url: 'redis://s?master_name=m'}", stock()).Store; got.Master != "m" {
		t.Errorf("got %+v", got)
	}
}

func TestDynamicJobsComeInThreeShapesAndAreNotExpanded(t *testing.T) {
	t.Setenv("CONFIG_TEST_A", "hunter22")
	const job = `{name: a, schedule: "@daily", handler: invoice, pool: db, exclude: holidays, args: {key: "${CONFIG_TEST_A}"}`
	for _, text := range []string{job + ", lease: 1m}", "- " + job + ", lease: 1m}", "x-a: 1\ndefaults: {lease: 1m}\njobs: [" + job + "}]"} {
		file, err := config.ReadJobs("f.yaml", strings.NewReader(text), stock().Handlers)
		if err != nil {
			t.Fatal(err)
		}
		var args struct{ Key string }
		if err := file.Jobs[0].DecodeArgs(&args); err != nil || args.Key != "${CONFIG_TEST_A}" || file.Jobs[0].Lease != time.Minute || len(file.Warnings) != 1 {
			t.Errorf("%s\ngot %+v, %v", text, file, err)
		}
	}
}

func TestADynamicJobThatIsJustDueIsNotSaidToBeOver(t *testing.T) {
	text := "{name: a, handler: log, schedule: '@at " + time.Now().UTC().Format(time.RFC3339) + "'}"
	if file, err := config.ReadJobs("f.yaml", strings.NewReader(text), nil); err != nil || len(file.Warnings) > 0 {
		t.Errorf("got %+v, %v", file, err)
	}
}

func TestDynamicJobsAreChecked(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "the file is empty",
		store + "jobs: []": "the other sections belong in the replicas' file",
		"name: a\nschedule: '61 * * * *'\nhandler: x":          `f.yaml:2: job "a": schedule: "61 * * * *"`,
		"name: a\nschedule: '@daily'\nhandler: http\nargs: {}": `f.yaml:4: job "a": args.url: is missing`,
	} {
		if _, err := config.ReadJobs("f.yaml", bytes.NewBufferString(text), stock().Handlers); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func ExampleParse() {
	handlers := jobs.NewRegistry()
	builtin.Register(handlers, builtin.Options{})

	_, err := config.Parse("jobs.yaml", []byte(`
store: {url: redis://127.0.0.1:6379/0}
jobs:
  - name: backup
    schedule: "0 25 * * *"
    handler: command
    args: {run: ./backup.sh}
    timeout: 30
`), config.Options{Handlers: handlers})
	fmt.Println(err)
	// Output:
	// jobs.yaml:5: job "backup": schedule: "0 25 * * *": hour 25 is out of range; use 0-23
	// jobs.yaml:8: job "backup": timeout: "30" has no unit; add ms, s, m, h, d or w, as in 30s
}
