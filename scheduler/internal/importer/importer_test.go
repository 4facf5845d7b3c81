package importer_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/internal/importer"
	"github.com/solocron/solocron/scheduler/spec"
)

var (
	update = flag.Bool("update", false, "rewrite the expected files in testdata")
	berlin = importer.Options{Timezone: "Europe/Berlin", Now: time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)}
)

// imported is a result, and its YAML as the stock binary reads it.
type imported struct {
	importer.Result
	spec.Table
}

func load(t testing.TB, result importer.Result) imported {
	t.Helper()
	handlers := jobs.NewRegistry()
	builtin.Register(handlers, builtin.Options{})
	loaded, err := config.Parse("jobs.yaml", result.YAML, config.Options{Handlers: handlers, AllowUnset: true})
	if err != nil {
		t.Fatalf("%v\n%s", err, result.YAML)
	}
	if len(loaded.Table.Jobs) != result.Jobs {
		t.Fatalf("the file has %d jobs, the result says %d", len(loaded.Table.Jobs), result.Jobs)
	}
	return imported{result, loaded.Table}
}

func convert(t testing.TB, name, source string, opts importer.Options) imported {
	t.Helper()
	result, err := importer.Convert(name, []byte(source), opts)
	if err != nil {
		t.Fatal(err)
	}
	return load(t, result)
}

func (i imported) only(t testing.TB) spec.Job {
	t.Helper()
	if i.Result.Jobs != 1 {
		t.Fatalf("got %d jobs, want 1\n%s", i.Result.Jobs, i.YAML)
	}
	return i.Table.Jobs[0]
}

func (i imported) names() (names []string) {
	for _, job := range i.Table.Jobs {
		names = append(names, job.Name)
	}
	return names
}

func (i imported) wantNote(t testing.TB, line int, text string) {
	t.Helper()
	if !slices.ContainsFunc(i.Notes, func(n importer.Note) bool { return n.Line == line && strings.Contains(n.Text, text) }) {
		t.Errorf("no note on line %d with %q in %v", line, text, i.Notes)
	}
}

func argsOf(t testing.TB, job spec.Job) (args builtin.CommandArgs) {
	t.Helper()
	if err := job.DecodeArgs(&args); err != nil {
		t.Fatal(err)
	}
	return args
}

func samples(t testing.TB) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/sample.*")
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Base(path)] = string(data)
	}
	if len(texts) == 0 {
		t.Fatal("no samples")
	}
	return texts
}

func wantFile(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the import differs from %s (%v); see how with -update and git diff", path, err)
	}
}

func TestSamplesGiveTheExpectedFiles(t *testing.T) {
	t.Parallel()
	for name, source := range samples(t) {
		wantFile(t, "testdata/want"+filepath.Ext(name)+".yaml", convert(t, name, source, berlin).YAML)
	}
}

func TestTheExampleShowsARealImport(t *testing.T) {
	t.Parallel()
	const dir = "../../../examples/quartz/"
	source, err := os.ReadFile(dir + "quartz_data.xml")
	if err != nil {
		t.Fatal(err)
	}
	wantFile(t, dir+"imported.yaml", convert(t, "quartz_data.xml", string(source), importer.Options{Now: berlin.Now}).YAML)
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	t.Parallel()
	for name, source := range samples(t) {
		utf16, err := xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM).NewEncoder().String(source)
		if err != nil {
			t.Fatal(err)
		}
		want := convert(t, name, source, berlin)
		for how, saved := range map[string]string{
			"BOM and CRLF": "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"), "UTF-16": utf16, "no last newline": strings.TrimSpace(source),
		} {
			if got := convert(t, name, saved, berlin); !bytes.Equal(got.YAML, want.YAML) {
				t.Errorf("%s with %s:\n%s", name, how, got.YAML)
			}
		}
	}
}

func TestASourceWithNoZoneNeedsOne(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"@daily /bin/report", "TZ=Asia/Tokyo\n@daily /bin/report", "@daily /bin/early\nCRON_TZ=UTC\n@daily /bin/late",
		quartzXML("", cron("t", "0 0 9 * * ?", "")), quartzXML("", simple("<repeat-count>-1</repeat-count><repeat-interval>1000</repeat-interval>")),
	} {
		if _, err := importer.Convert("in", []byte(source), importer.Options{}); !errors.Is(err, importer.ErrNoTimezone) || !strings.Contains(err.Error(), "--timezone") {
			t.Errorf("%s: got %v", source, err)
		}
	}
	for _, source := range []string{"CRON_TZ=Asia/Tokyo\n@daily /bin/report", quartzXML("", cron("t", "0 0 9 * * ?", "<time-zone>Asia/Tokyo</time-zone>"))} {
		for _, opts := range []importer.Options{{}, berlin} {
			if zone := convert(t, "in", source, opts).only(t).Timezone; zone != "Asia/Tokyo" {
				t.Errorf("%s: the zone is %s", source, zone)
			}
		}
	}
}

func TestUnreadableSourcesNameTheCause(t *testing.T) {
	t.Parallel()
	const header = "job_name,job_class_name,trigger_name,trigger_type,cron_expression,start_time,requests_recovery\n"
	for want, source := range map[string]string{
		"larger than 16 MiB":               strings.Repeat("\n", importer.MaxSize+1),
		"more than 50000 jobs":             strings.Repeat("@reboot a\n", 50_001),
		"the limit is 65536":               "@daily " + strings.Repeat("a", 70_000),
		"is empty":                         "\ufeff\n",
		"looks like seconds":               header + "a,A,t,CRON,0 0 9 * * ?,1798761600,f",
		"is not UTF-8 text":                "PK\x03\x04\x00",
		"line 2 is not UTF-8":              "# x\n@daily echo caf\xe9",
		"is not Quartz XML, a CSV":         "jobs:\n  - name: x\n",
		"did you mean Europe/Paris":        "CRON_TZ=Europe/Pariss\n",
		"syntax error on line 2":           "<quartz>\n<job></quartz>",
		"root element":                     "<beans/>",
		"nested more than":                 strings.Repeat("<a>", 100),
		"has no <name>":                    "<quartz><job/></quartz>",
		`<repeat-count> is "often"`:        quartzXML("", simple("<repeat-count>often</repeat-count>")),
		`<start-time> is "1/2/27"`:         quartzXML("", simple("<start-time>1/2/27</start-time>")),
		"the header lacks TRIGGER_NAME":    "job_name,job_class_name\n",
		"spreadsheet has rounded":          header + "a,A,t,CRON,0 0 9 * * ?,1.79876E+12,f",
		`line 2: REQUESTS_RECOVERY is "J"`: header + "a,A,t,CRON,0 0 9 * * ?,0,J",
		"line 2 has 8 values":              header + "a,A,t,CRON,0 0 9,17 * * ?,0,f",
		"needs REPEAT_COUNT":               header + "a,A,t,SIMPLE,,0,f",
		"in double quotes":                 header + "a,\"A,t,CRON",
	} {
		if _, err := importer.Convert("in", []byte(source), berlin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// wantValidOrRefused holds for any source at all.
func wantValidOrRefused(t *testing.T, source string) {
	t.Helper()
	result, err := importer.Convert("in", []byte(source), berlin)
	if err != nil {
		return
	}
	load(t, result)
	for _, note := range result.Notes {
		if strings.ContainsFunc(note.Text, unicode.IsControl) {
			t.Errorf("a note can drive a terminal: %q", note.Text)
		}
	}
}

func FuzzConvert(f *testing.F) {
	for _, source := range samples(f) {
		f.Add(source)
	}
	f.Fuzz(wantValidOrRefused)
}

// FuzzText puts one text wherever a source can hold text.
func FuzzText(f *testing.F) {
	for _, text := range []string{
		"", "null", "<<", "1e3", "${X}", "$${X", "a\nb: c", "\x1b[2J", "a\u2028b\u0085c", `'"\`, "# x", "a=b", "- ", "%", "\ufeff", strings.Repeat("é", 1500),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		wantValidOrRefused(t, fmt.Sprintf("# %s\nSHELL=%[1]s\nHOME=%[1]s\nA=%[1]s\n@daily %[1]s\n%[1]s", text))
		cell := `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		wantValidOrRefused(t, "job_name,job_group,job_class_name,description,trigger_name,calendar_name,cron_expression,time_zone_id,job_data,is_nonconcurrent\n"+
			fmt.Sprintf("%s,%[1]s,%[1]s,%[1]s,%[1]s,%[1]s,%[1]s,%[1]s,%x,t\n%[1]s,%[1]s,,,u,,0 0 9 * * ?,,,t", cell, text+"="+text))
	})
}

func ExampleConvert() {
	crontab := "30 2 * * 1-5 flock -n /tmp/report.lock /opt/report.sh\n"
	result, err := importer.Convert("crontab", []byte(crontab), importer.Options{Timezone: "UTC"})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%d job; line %d: %.25s\n", result.Jobs, result.Notes[1].Line, result.Notes[1].Text)
	// Output: 1 job; line 1: flock locks one host only
}
