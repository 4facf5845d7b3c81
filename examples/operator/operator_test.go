// Package operator_test follows the steps of README.md with the stock command line.
package operator_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/solocron/solocron/examples/internal/exampletest"
	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/cli"
)

func TestMain(m *testing.M) { exampletest.Main(m, func() { cli.Main(jobs.NewRegistry()) }) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheImportSaysWhatToCheck(t *testing.T) {
	exampletest.New(t).Run(0, `(?s)CHECK line 1: MAILTO.*CHECK line 3: its errors are redirected.*schedule: "\*/10 \* \* \* \*"`,
		"import", "crontab", "--timezone", "Europe/Berlin")
}

func TestAnOperatorFindsAFaultAndRollsAChangeOutAndBack(t *testing.T) {
	shell := exampletest.New(t).With("SOLOCRON_CONFIG=jobs.yaml")
	for _, id := range []string{"a", "b", "c"} {
		shell.Start("run", "--id", id)
	}
	shell.Await(`\na +alive.*\nb +alive.*\nc +alive`, "replicas")
	shell.Run(0, `exported the orders`, "trigger", "export-orders", "--wait")

	script := filepath.Join(shell.Dir, "export-orders.sh")
	must(t, os.Chmod(script, 0o600))
	shell.Run(1, `export-orders failed`, "trigger", "export-orders", "--wait")
	shell.Await(`export-orders +failing .*126 \(not executable\)`, "list", "--problems")
	shell.Run(0, `Permission denied`, "runs", "export-orders", "--status", "failed", "--limit", "1", "--full")
	must(t, os.Chmod(script, 0o700))

	old, err := os.ReadFile("jobs.yaml")
	must(t, err)
	rollOut(t, shell, bytes.Replace(old, []byte("*/10 * * * *"), []byte("@every 1s"), 1), "Every second")
	shell.Await(`export-orders +ok `, "list") // with no trigger, so the new schedule has fired
	rollOut(t, shell, old, "Every 10 minutes")
}

// rollOut replaces the file, and waits until every replica has its schedule.
func rollOut(t *testing.T, shell exampletest.Shell, file []byte, schedule string) {
	t.Helper()
	next := filepath.Join(shell.Dir, "new.yaml")
	must(t, os.WriteFile(next, file, 0o600))
	shell.Run(0, `is valid`, "validate", "new.yaml")
	must(t, os.Rename(next, filepath.Join(shell.Dir, "jobs.yaml")))
	shell.Await(schedule, "list")
	shell.Await(`every replica has table`, "doctor")
}
