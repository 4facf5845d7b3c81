package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/solocron/solocron/examples/internal/exampletest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestAReplicaRunsTheHandler(t *testing.T) {
	shell := exampletest.New(t).With("SOLOCRON_CONFIG=jobs.yaml")
	shell.Start("run", "--id", "a")
	shell.Await(`\na +alive`, "replicas")
	shell.Run(0, `monthly-invoices succeeded on a`, "trigger", "monthly-invoices", "--wait")
}

func TestATypoInTheArgsFailsValidate(t *testing.T) {
	shell := exampletest.New(t)
	typo := `{store: {url: "${REDIS_URL}"}, jobs: [{name: a, schedule: "@daily", handler: invoice, args: {plna: pro}}]}`
	if err := os.WriteFile(filepath.Join(shell.Dir, "typo.yaml"), []byte(typo), 0o600); err != nil {
		t.Fatal(err)
	}
	shell.Run(1, `did you mean "plan"`, "validate", "typo.yaml")
}
