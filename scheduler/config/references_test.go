package config_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler/config"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReferencesExpandEverywhereButInACommandsRun(t *testing.T) {
	t.Setenv("T_SET", "a: [b]\n${T_SET}")
	t.Setenv("T_EMPTY", "")
	t.Setenv("T_HANDLER", "command")
	dir := t.TempDir()
	write(t, dir, "token", "s3same\r\n")
	cfg, err := config.Load(write(t, dir, "f.yaml", store+`history: {runs: "${T_UNSET:-7}"}
x-unused: ${T_UNSET}
x-both: &both ${T_SET}
defaults: {handler: "${T_HANDLER}"}
jobs:
- name: a
  schedule: "@daily"
  args:
    run: *both
    stdin: *both
    env: {A: "<${T_EMPTY}>", B: "${T_EMPTY:-b}", C: "$${T_SET} $T_SET", D: "${file:token}"}
`), stock())
	if err != nil {
		t.Fatal(err)
	}
	var args builtin.CommandArgs
	err = cfg.Table.Jobs[0].DecodeArgs(&args)
	const want = `{{"${T_SET}" []} "" map["A":"<>" "B":"b" "C":"${T_SET} $T_SET" "D":"s3same"] "a: [b]\n${T_SET}"}`
	if got := fmt.Sprintf("%q", args); got != want || err != nil || cfg.History.Runs != 7 {
		t.Errorf("args %s, %v; runs %d", got, err, cfg.History.Runs)
	}
}

func TestAFingerprintSeesArgsUnexpandedAndOtherKeysExpanded(t *testing.T) {
	const text = store + `jobs:
- {name: a, schedule: "@daily", handler: log, args: {message: "${T_VALUE}"}}
- {name: b, schedule: "@daily", handler: log, timeout: "${T_VALUE}"}`
	t.Setenv("T_VALUE", "1111s")
	first := fingerprints(t, parse(t, text, stock()))
	t.Setenv("T_VALUE", "2222s")
	cfg := parse(t, text, stock())
	if second := fingerprints(t, cfg); first[0] != second[0] || first[1] == second[1] {
		t.Errorf("fingerprints %x and %x", first, second)
	}
	asJSON, err := json.Marshal(cfg.Table.Jobs[0])
	if shown := fmt.Sprintf("%s %+v", asJSON, cfg.Table.Jobs[0]); err != nil || strings.Contains(shown, "2222") {
		t.Errorf("shown: %s, %v", shown, err)
	}
}

func TestABadReferenceIsOneMistakeThatShowsNoValue(t *testing.T) {
	t.Setenv("T_SECRET", "hunter22")
	t.Setenv("T_LONG", "Hunter22 hunter22 "+strings.Repeat("hunter", 40))
	t.Setenv("T_WORDS", "1 2 3 4 hunter22")
	big := write(t, t.TempDir(), "big", strings.Repeat("x", config.MaxIncludeSize+1))
	for keys, want := range map[string]string{
		`timeout: "${T_UNSET}"`:                         `f.yaml:3: job "a": timeout: the variable T_UNSET is not set`,
		`timezone: "${file:absent}"`:                    `cannot read the file "absent" (no such file`,
		`timezone: "${file:.}"`:                         "is not a regular file",
		`timezone: "${file:` + big + `}"`:               "over the limit of 1 MiB",
		`timezone: "${hunter 22}"`:                      "that is not a reference",
		`timezone: "${T_SECRET}"`:                       "${T_SECRET}",
		`timezone: "${T_LONG}"`:                         "${T_LONG}",
		`overlap: "${T_LONG}"`:                          "${T_LONG}",
		`start: "${T_LONG}"`:                            "${T_LONG}",
		`lease: "${T_SECRET}"`:                          `lease: "${T_SECRET}" is not a duration`,
		`args: {url: "${T_SECRET}"}`:                    "args.url: is missing or not a web address",
		`args: {url: "http://a", method: "${T_WORDS}"}`: `args.method: "${T_WORDS}" is not a method`,
	} {
		handler := "log"
		if strings.HasPrefix(keys, "args") {
			handler = "http"
		}
		refuses(t, store+"jobs:\n- {name: a, schedule: '@daily', handler: "+handler+", "+keys+"}", stock(), want)
	}
}

func TestAllowUnsetSkipsOnlyWhatItCannotKnow(t *testing.T) {
	const text = `store: {type: "${T_A}", url: "${T_A}", password: "${file:absent}"}
namespace: ${T_A}
admin: {listen: "${T_A}"}
notify: [{url: "${T_A}"}]
pools: {db: {limit: "${T_A}"}}
calendars: {c: {dates: ["${T_A}"]}}
jobs:
- {name: a, schedule: "${T_A}", timezone: "${T_A}", lease: "${T_A}", handler: "${T_A}", retry: {attempts: "${T_A}"}}
- {name: b, schedule: "@daily", handler: http, args: {url: "${T_A}", timeout: "${T_A}"}}
`
	opts := stock()
	opts.AllowUnset = true
	if cfg := parse(t, text, opts); len(cfg.Warnings) != 9 {
		t.Errorf("warnings: %v", cfg.Warnings)
	}
	refuses(t, text+`- {name: c, schedule: "@daily", handler: command, args: {dir: "${T_A}"}}`, opts, "args.run: is missing")
}

func TestAnOptionalStoreMayBeMissingOrUnset(t *testing.T) {
	opts := config.Options{StoreOptional: true}
	for _, text := range []string{"jobs: []", "jobs: []\nstore: {url: '${T_UNSET}'}"} {
		if cfg := parse(t, text, opts); len(cfg.Warnings) > 0 {
			t.Error(cfg.Warnings)
		}
	}
	refuses(t, "store: {url: '${T_UNSET}'}\nnamespace: ${T_UNSET}", opts, "f.yaml:2: namespace: the variable T_UNSET is not set")
}

func TestStoreOnlyIgnoresTheOtherSections(t *testing.T) {
	t.Setenv("T_TOKEN", "open-sesame")
	opts := config.Options{StoreOnly: true}
	const shop = "namespace: shop\n" + store
	for text, secrets := range map[string]config.Secrets{
		`{"namespace": "shop", "store": {"url": "redis://db"}, "admin": {"token": "${T_UNSET}"}, "jobs": [{"nme": 1}]}`: nil,
		"log: {level: &name shop}\nnamespace: *name\n" + store:                                                          nil,
		"jobs:\n- name: &name shop\nnamespace: *name\n" + store:                                                         nil,
		"x-a: &name old\njobs:\n- name: &name shop\nnamespace: *name\n" + store:                                         nil,
		"jobs:\n- name: &t '${T_TOKEN}'\nadmin: {token: *t}\n" + shop:                                                   {"open-sesame"},
		shop + "jobs:\n- {name: a,\nnamespace: other}\n":                                                                nil,
		"jobs:\n  - name: a\n# c\n  - name: b\n" + shop:                                                                 nil,
		"jobs:\n- name: [unclosed\n" + shop:                                                                             nil,
		shop + "admin: {listen: nowhere, token: '${T_TOKEN}'}\npools:":                                                  {"open-sesame"},
	} {
		if cfg := parse(t, text, opts); cfg.Namespace != "shop" || len(cfg.Warnings) > 0 || !slices.Equal(cfg.Secrets, secrets) {
			t.Errorf("%s\nnamespace %q, warnings %v, secrets %q", text, cfg.Namespace, cfg.Warnings, cfg.Secrets)
		}
	}
	refuses(t, store+"namespce: shop", opts, `f.yaml:2: unknown key "namespce"`)
	refuses(t, "jobs: [{nme: 1}]", opts, "store: is missing")
	refuses(t, "jobs: []\nstore: {url: ", opts, "f.yaml:2: not valid YAML")
	refuses(t, "", opts, "the file is empty")
}

func TestSecretsAreFoundInEveryForm(t *testing.T) {
	t.Setenv("T_HALF", "second-half")
	cfg := parse(t, `store:
  type: sentinel
  master: m
  url: ["redis://user:p%40ss-one@a:1", "redis://b:1?password=pass+two", ":pass-three@c:1"]
  password: first-${T_HALF}
admin: {token: open-sesame}`, stock())
	want := []string{"first-second-half", "open-sesame", "p%40ss-one", "p@ss-one", "pass two", "pass+two", "pass-three", "second-half"}
	if got := slices.Sorted(slices.Values(cfg.Secrets)); !slices.Equal(got, want) {
		t.Errorf("secrets = %q", got)
	}
	if got := cfg.Secrets.Redact("AUTH first-second-half failed"); got != "AUTH [redacted] failed" {
		t.Errorf("redacted: %s", got)
	}
}

func TestTLSTrustsTheGivenAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	dir := t.TempDir()
	files := config.TLS{CA: write(t, dir, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))}
	settings, err := files.Load()
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: settings}}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	junk := write(t, dir, "junk", "junk")
	for _, bad := range []config.TLS{{CA: junk}, {CA: junk + "-absent"}, {Cert: junk, Key: junk}} {
		if _, err := bad.Load(); !strings.HasPrefix(fmt.Sprint(err), "store.tls.") {
			t.Errorf("%+v: %v", bad, err)
		}
	}
}
