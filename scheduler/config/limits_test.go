package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/solocron/solocron"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

func manyJobs(n int) string {
	var text strings.Builder
	text.WriteString(store + "jobs:\n")
	for i := range n {
		fmt.Fprintf(&text, "- {name: job-%d, schedule: '* * * * * *', handler: log, args: {message: hello}}\n", i)
	}
	return text.String()
}

func TestAFilePastALimitIsRefused(t *testing.T) {
	t.Parallel()
	bomb, deep := "x-0: &a0 [a, a]\n", "x-0: &a0 [a]\n"
	for i := 1; i < 70; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		deep += fmt.Sprintf("x-%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	long := strings.Repeat("x", spec.MaxArgs)
	for _, c := range [][2]string{
		{strings.Repeat("#", config.MaxFileSize+1), "over the limit of 32 MiB"},
		{store + "jobs:\n" + strings.Repeat("- ["+strings.Repeat("a,", 60)+"]\n", 50_000), "more than 5000000 keys and values"},
		{bomb, "use fewer or smaller aliases"},
		{deep, "nested more than 64 deep"},
		{"x-a: &a " + long + "\nx-b: [" + strings.Repeat("*a, ", 3000) + "]", "use fewer or smaller aliases"},
		{store + "jobs:\n" + strings.Repeat("- a\n", spec.MaxJobs+1), "the limit is 250000"},
		{store + "jobs: [{name: a, schedule: '@daily', handler: log, exclude: [" + strings.Repeat("a, ", 101) + "]}]", "exclude: has 101 items; the limit is 100"},
		{manyJobs(3000) + "defaults: {description: " + long + "}", "make the defaults smaller"},
		{store + "jobs: [{name: a, schedule: '@daily', handler: log, args: {message: " + long + "}}]", "the limit is 65536"},
	} {
		refuses(t, c[0], stock(), c[1])
	}
}

func TestMistakesFarDownALongFileKeepTheirLines(t *testing.T) {
	t.Parallel()
	text := manyJobs(3000)
	refuses(t, text+"- {name: job-1500, schedule: '@daily', handler: log}", stock(), `f.yaml:3003: job "job-1500": name: is used twice, first on line 1503`)
	refuses(t, text+"- {name: cut, sched", stock(), "f.yaml:3003: not valid YAML")
	refuses(t, text+"defaults: {timezone: Europe/Berln}", stock(), "f.yaml:3003: defaults: timezone: unknown time zone")
	refuses(t, text+"defaults:\n  lease: 1ms\n", stock(), "f.yaml:3004: defaults: lease: 1ms is out of range")
	_, err := config.Parse("f.yaml", []byte(strings.ReplaceAll(text, "log", "lg")), stock())
	if problems, _ := errors.AsType[config.Problems](err); len(problems) != 1001 || !strings.HasSuffix(err.Error(), "stopped after the first 1000") {
		t.Errorf("got %d problems", len(problems))
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTheParsedTreeIsNotKept(t *testing.T) {
	const n = 10_000
	text := manyJobs(n)
	before := liveHeap()
	cfg := parse(t, text, stock())
	if each := (liveHeap() - before) / n; each > 650 {
		t.Errorf("each job holds %d bytes", each)
	}
	runtime.KeepAlive(cfg)
	runtime.KeepAlive(text)
}

// Whatever loads must compile, bind, and be the same jobs after a trip through JSON.
func FuzzParse(f *testing.F) {
	for _, text := range []string{solocron.ExampleConfig, read(f, "testdata/full.yaml"), read(f, "testdata/mistakes.yaml"), manyJobs(2)} {
		f.Add(text)
	}
	opts := stock()
	opts.StoreOptional = true
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "file:", "") // to stay away from the machine's files
		_, _ = config.ReadJobs("f.yaml", strings.NewReader(text), opts.Handlers)
		cfg, err := config.Parse("f.yaml", []byte(text), opts)
		if err != nil {
			if problems, _ := errors.AsType[config.Problems](err); len(problems) != strings.Count(err.Error(), "\n")+1 {
				t.Fatalf("not one problem to a line: %q", err)
			}
			return
		}
		want := fingerprints(t, cfg)
		for i, job := range cfg.Table.Jobs {
			data, err := json.Marshal(job)
			if err := errors.Join(err, opts.Handlers.Check(job.Handler, job.Args), json.Unmarshal(data, &cfg.Table.Jobs[i])); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(fingerprints(t, cfg), want) {
			t.Fatal("JSON changed a fingerprint")
		}
	})
}

func BenchmarkParse100000Jobs(b *testing.B) {
	text := manyJobs(100_000)
	b.ReportAllocs()
	for b.Loop() {
		parse(b, text, stock())
	}
}
