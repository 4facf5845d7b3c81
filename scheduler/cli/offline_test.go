//go:build linux

package cli_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestMisuseExitsWith2AndPrintsNoData(t *testing.T) {
	s := newShell(t)
	for line, want := range map[string]string{
		"lsit":                             `(?s)unknown command.*list`,
		"run --idd x":                      `unknown flag`,
		"run":                              `--config FILE or set SOLOCRON_CONFIG`,
		"list":                             `--config FILE or --server URL`,
		"list --server nonsense":           `not a URL`,
		"list -o xml":                      `use text or json`,
		"runs --status faild":              `did you mean "failed"`,
		"describe":                         `needs JOB`,
		"explain 0 0 1 1 1":                `put quotes`,
		"explain @daily --timezone Mars":   `--timezone`,
		"explain @daily --count -1":        `out of range`,
		"explain @daily --from soon":       `--from`,
		"backfill x --from 2026-01-01":     `both --from and --to`,
		"lock x true":                      `NAME -- COMMAND`,
		"lock --wait 5 x -- true":          `unit`,
		"lock --lease 1ms x -- true":       `at least 1s`,
		"lock --wait 1s --no-wait x -- ls": `no-wait`,
	} {
		s.run(2, strings.Fields(line)...).logs(want, `--help`).prints(`^$`)
	}
}

const mistakes = `store: {url: "${UNSET_URL}"}
jobs:
  - name: a
    schedule: "0 25 * * *"
    handler: log
  - name: b
    schedule: "@daily"
    handler: comand
`

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	s := newShell(t)
	s.write("jobs.yaml", mistakes)
	for _, command := range []string{"validate", "run"} {
		s.run(1, command, "--config", "jobs.yaml").prints(`^$`).
			logs(`jobs.yaml:1: .*UNSET_URL`, `jobs.yaml:4: .*25`, `jobs.yaml:8: .*"command"`, `3 mistakes`)
	}
	type report struct {
		Valid  bool
		Errors []struct{ Line int }
	}
	if got := decode[report](s, 1, "validate", "jobs.yaml", "--allow-unset"); got.Valid || len(got.Errors) != 2 || got.Errors[0].Line != 4 {
		t.Errorf("report = %+v", got)
	}
	s.run(1, "validate", "missing.yaml").logs(`missing.yaml: no such file`)
}

func TestValidateKnowsTheProgramsHandlersAndOpensNothing(t *testing.T) {
	s := newShell(t)
	s.write("jobs.yaml", storeSection+`jobs: [{name: a, schedule: "@daily", handler: invoice, args: {customer: x}}]`)
	s.run(1, "validate", "jobs.yaml", "--allow-unset").logs(`invoice`)
	s.using(custom).with("SOLOCRON_CONFIG=jobs.yaml").run(0, "validate", "--allow-unset").
		prints(`valid: 1 job\n`).logs(`warning: jobs.yaml:1: .*REDIS_URL`).lacks("database")
}

func TestExplainGivesEnglishAndTheNextTimes(t *testing.T) {
	s := newShell(t)
	type explanation struct {
		Description string
		Next        []string
	}
	got := decode[explanation](s, 0, "explain", "30 2 * * *", "--timezone", "Europe/Berlin", "--from", "2027-03-27T12:00:00Z", "--count", "2")
	if want := []string{"2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"}; !slices.Equal(got.Next, want) || !strings.Contains(got.Description, "02:30") {
		t.Errorf("explanation = %+v", got)
	}
	s.run(0, "explain", "0 0 30 2 *", "-o", "json").prints(`"next": \[\]`).logs(`warning: .*never`)
	s.run(0, "explain", "0 0 12 ? * 6#3", "--dialect", "quartz").prints(`Fri \d{4}-\d\d-\d\d 12:00:00 UTC +in `)
	s.run(1, "explain", "0 25 * * *").logs(`25`).prints(`^$`)
}

func TestAnImportedCrontabIsValid(t *testing.T) {
	s := newShell(t)
	crontab := s.fed("@reboot /bin/warm\n15 3 * * * /bin/backup\n")
	crontab.run(2, "import", "-").logs(`--timezone`)
	imported := crontab.run(0, "import", "-", "--timezone", "Asia/Tokyo").prints(`Asia/Tokyo`).logs(`stdin:1: .*@reboot`)
	s.write("jobs.yaml", imported.stdout.String())
	s.run(0, "validate", "jobs.yaml", "--allow-unset")
}

func TestVersionAndHelpCarryTheProgramsName(t *testing.T) {
	s := newShell(t).using(custom)
	s.run(0, "version").prints(`^billing 1\.2\.3 \(go`)
	s.run(0, "version", "-o", "json").prints(`"version": "1.2.3"`)
	s.run(0, "pause", "--help").prints(`Examples:\n  billing pause`)
}

func TestEtcdIsAnOptIn(t *testing.T) {
	s := newShell(t)
	dependencies, err := exec.Command("go", "list", "-deps", ".").Output()
	s.check(err)
	for path := range strings.FieldsSeq(string(dependencies)) {
		if strings.Contains(path, "etcd") || strings.Contains(path, "grpc") {
			t.Errorf("package cli links %s", path)
		}
	}
	s.write("jobs.yaml", "store: {type: etcd, url: [127.0.0.1:1]}\njobs: []\n")
	s.run(0, "validate", "jobs.yaml")
	for _, command := range []string{"validate", "run", "list"} {
		s.using(custom).run(1, command, "--config", "jobs.yaml").logs(`cli\.Main\(handlers, withetcd\.Store\(\)\)`)
	}
}
