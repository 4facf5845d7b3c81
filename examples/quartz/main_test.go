package main

import (
	"fmt"
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/solocron/solocron/examples/internal/exampletest"
	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

// The importer's own tests check that imported.yaml is what quartz_data.xml gives.

func loadJob(t *testing.T, path string) spec.Job {
	t.Helper()
	handlers := newHandlers()
	builtin.Register(handlers, builtin.Options{})
	loaded, err := config.Load(path, config.Options{Handlers: handlers, AllowUnset: true})
	if err != nil {
		t.Fatal(err)
	}
	if len(loaded.Table.Jobs) != 1 {
		t.Fatalf("%s has %d jobs, want 1", path, len(loaded.Table.Jobs))
	}
	return loaded.Table.Jobs[0]
}

func TestFinishingChangesOnlyWhatTheImportAsks(t *testing.T) {
	imported, finished := loadJob(t, "imported.yaml"), loadJob(t, "jobs.yaml")
	var placeholder builtin.CommandArgs
	var args invoiceArgs
	if err := imported.DecodeArgs(&placeholder); err != nil {
		t.Fatal(err)
	}
	if err := finished.DecodeArgs(&args); err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(placeholder.Env, map[string]string{"region": args.Region, "dueDays": fmt.Sprint(args.DueDays)}) {
		t.Errorf("the job data %v became %+v", placeholder.Env, args)
	}
	imported.Handler, imported.Args, imported.Paused, imported.Overlap = "invoice", finished.Args, false, spec.OverlapQueue
	if !reflect.DeepEqual(imported, finished) {
		t.Errorf("got  %+v\nwant %+v", finished, imported)
	}
}

func TestTheReadmesCommandsRunTheJob(t *testing.T) {
	shell := exampletest.New(t)
	shell.Run(0, `Imported 1 job`, "import", "quartz_data.xml")
	shell.Run(0, `is valid: 1 job`, "validate", "--config", "jobs.yaml", "--allow-unset")
	shell.Start("run", "--config", "jobs.yaml")
	shell.Await(` alive `, "replicas", "--config", "jobs.yaml")
	shell.Run(0, `invoices for eu`, "trigger", "billing.invoice", "--wait", "--config", "jobs.yaml")
}

func TestTheHandlerRunsWithTheFilesArgs(t *testing.T) {
	job := loadJob(t, "jobs.yaml")
	handler, err := newHandlers().Bind(job.Handler, job.Args)
	if err != nil {
		t.Fatal(err)
	}
	run := &jobs.Run{ID: "42", ScheduledAt: time.Date(2027, time.March, 1, 5, 0, 0, 0, time.UTC)}
	if err := handler(t.Context(), run); err != nil {
		t.Fatal(err)
	}
	if got, want := run.OutputTail(), "batch 42: invoices for eu, due 2027-03-31\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
