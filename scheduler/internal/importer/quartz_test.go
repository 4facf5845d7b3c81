package importer_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/scheduler/spec"

	"github.com/solocron/solocron/scheduler/internal/importer"
)

// quartzXML has the job on line 2 and a trigger on each line from 3.
func quartzXML(inJob string, triggers ...string) string {
	return "<job-scheduling-data><schedule>\n<job><name>j</name><job-class>a.BJob</job-class>" + inJob + "</job>\n" +
		strings.Join(triggers, "\n") + "</schedule></job-scheduling-data>"
}

func trigger(kind, name, body string) string {
	return fmt.Sprintf("<trigger><%s><name>%s</name><job-name>j</job-name>%s</%[1]s></trigger>", kind, name, body)
}

func cron(name, expr, more string) string {
	return trigger("cron", name, more+"<cron-expression>"+expr+"</cron-expression>")
}

func simple(body string) string { return trigger("simple", "t", body) }

func dataMap(key, value string) string {
	return "<job-data-map><entry><key>" + key + "</key><value>" + value + "</value></entry></job-data-map>"
}

// quartzCSV has one job and one trigger, with more columns given as name=value.
func quartzCSV(columns ...string) string {
	header, row := "job_name,job_class_name,trigger_name", "j,a.BJob,t"
	for _, column := range columns {
		name, value, _ := strings.Cut(column, "=")
		header, row = header+","+name, row+`,"`+value+`"`
	}
	return header + "\n" + row + "\n"
}

// firings lists the first n from the start of 2027, in UTC.
func (i imported) firings(t *testing.T, n int) string {
	t.Helper()
	i.only(t)
	compiled, err := i.Compile()
	if err != nil {
		t.Fatal(err)
	}
	var list []string
	for at := compiled[0].Timetable.Next(berlin.Now); len(list) < n; at = compiled[0].Timetable.Next(at) {
		if at.IsZero() {
			return strings.Join(append(list, "end"), " ")
		}
		list = append(list, at.UTC().Format("2006-01-02T15:04:05.999"))
	}
	return strings.Join(list, " ")
}

func TestTriggersFireWhenTheyDidInQuartz(t *testing.T) {
	t.Parallel()
	const start = "<start-time>2027-03-27T09:00:00</start-time>" // the day before Berlin's clocks change
	repeat := func(count, interval int) string {
		return fmt.Sprintf("<repeat-count>%d</repeat-count><repeat-interval>%d</repeat-interval>", count, interval)
	}
	every := func(kind, unit string) string {
		return trigger(kind, "t", start+"<repeat-interval>2</repeat-interval><repeat-interval-unit>"+unit+"</repeat-interval-unit>")
	}
	for source, want := range map[string]string{
		quartzXML("", cron("t", "0 0 9 ? * 2", "")):                                          "2027-01-04T08:00:00",
		quartzXML("", cron("t", "0 0 9 * * ?", "<time-zone>PST</time-zone>")):                "2027-01-01T17:00:00",
		quartzXML("", cron("t", "0 0 9 * * ?", "<time-zone>GMT+8:00</time-zone>")):           "2027-01-01T01:00:00",
		quartzXML("", cron("t", "0 0 9 * * ?", "<time-zone>GMT+0530</time-zone>")):           "2027-01-01T03:30:00",
		quartzXML("", cron("t", "0 0 9 * * ?", "<time-zone>Mars/Base</time-zone>")):          "2027-01-01T09:00:00",
		quartzXML("", cron("t", "0 0 * * * ?", start+"<time-zone>Asia/Tokyo</time-zone>")):   "2027-03-27T08:00:00",
		quartzXML("", cron("t", "0 0 9 * * ?", "<end-time>2027-01-02T08:00:00Z</end-time>")): "2027-01-01T08:00:00 2027-01-02T08:00:00 end",
		quartzXML("", simple(start)):                         "2027-03-27T08:00:00 end",
		quartzXML("", simple(start+repeat(2, 1500))):         "2027-03-27T08:00:00 2027-03-27T08:00:01.5 2027-03-27T08:00:03 end",
		quartzXML("", simple(start+repeat(-1, 172_800_000))): "2027-03-27T08:00:00 2027-03-29T08:00:00",
		quartzXML("", every("calendar-interval", "DAY")):     "2027-03-27T08:00:00 2027-03-29T07:00:00",
		quartzXML("", every("calendar-interval", "Minute")):  "2027-03-27T08:00:00 2027-03-27T08:02:00",
		quartzXML("", every("date-interval", "YEAR")):        "2027-03-27T08:00:00 2029-03-27T07:00:00",
		quartzCSV("trigger_type=CAL_INT", "int_prop_1=1", "str_prop_1=WEEK", "str_prop_2=UTC", "start_time=1798794000000"): "2027-01-01T09:00:00 2027-01-08T09:00:00",
		quartzCSV("trigger_type=DAILY_I", "int_prop_1=90", "str_prop_1=MINUTE", "str_prop_2=2,3", "str_prop_3=9,0,0,12,0,0"): "2027-01-04T08:00:00 " +
			"2027-01-04T09:30:00 2027-01-04T11:00:00 2027-01-05T08:00:00",
	} {
		if got := convert(t, "in", source, berlin).firings(t, len(strings.Fields(want))); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", source, got, want)
		}
	}
}

func TestMisfireInstructionsDependOnTheKindOfTrigger(t *testing.T) {
	t.Parallel()
	const once, skip, all = spec.MisfireRunOnce, spec.MisfireSkip, spec.MisfireRunAll
	for columns, byNumber := range map[string][]spec.Misfire{ // from -1
		"trigger_type=CRON|cron_expression=0 0 9 * * ?":            {all, once, once, skip},
		"trigger_type=SIMPLE|repeat_count=-1|repeat_interval=1000": {all, skip, once, once, once, skip, skip},
		"trigger_type=SIMPLE|repeat_count=3|repeat_interval=1000":  {all, once, once, once, once, skip, skip},
		"trigger_type=SIMPLE|repeat_count=0|repeat_interval=0":     {all, once, once},
	} {
		for i, want := range byNumber {
			source := quartzCSV(append(strings.Split(columns, "|"), "start_time=1900000000000", fmt.Sprint("misfire_instr=", i-1))...)
			if got := convert(t, "in", source, berlin).only(t).Misfire; got != want {
				t.Errorf("%s: got %s, want %s", source, got, want)
			}
		}
	}
	for name, want := range map[string]spec.Misfire{"MISFIRE_INSTRUCTION_DO_NOTHING": skip, "DoNothing": skip, "FireOnceNow": once, "IgnoreMisfirePolicy": all} {
		source := quartzXML("", cron("t", "0 0 9 * * ?", "<misfire-instruction>"+name+"</misfire-instruction>"))
		if got := convert(t, "in", source, berlin).only(t).Misfire; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestTriggersWhoseDataDifferBecomeSeparateJobs(t *testing.T) {
	t.Parallel()
	triggers := []string{
		cron("a", "0 0 9 * * ?", ""),
		cron("b", "0 0 10 * * ?", dataMap("to", "${all}")),
		cron("c", "0 0 11 * * ?", dataMap("to", "007")),
	}
	for range 2 {
		got := convert(t, "in", quartzXML(dataMap("to", "${all}")+"<recover>true</recover>", triggers...), berlin)
		if !slices.Equal(got.names(), []string{"j.a", "j.c"}) {
			t.Fatalf("got %v", got.names())
		}
		for i, want := range []string{"${all}", "007"} {
			job := got.Table.Jobs[i]
			if argsOf(t, job).Env["to"] != want || len(job.Schedule) != 2-i || !job.Paused || job.OnLost != spec.OnLostRerun || job.Overlap != spec.OverlapAllow {
				t.Errorf("got %+v", job)
			}
		}
		slices.Reverse(triggers)
	}
}

func TestOlderAndDotNetFilesReadAlike(t *testing.T) {
	t.Parallel()
	const timing = "<trigger><cron><name>t</name>%s<cron-expression>0 0 9 ? * 2</cron-expression></cron></trigger>"
	for _, source := range []string{
		"<quartz><job><job-detail><name>j</name><group>g</group><job-class>a.SendMailJob</job-class></job-detail>" + fmt.Sprintf(timing, "") + "</job></quartz>",
		`<job-scheduling-data xmlns="http://quartznet.sourceforge.net/JobSchedulingData"><schedule>` + fmt.Sprintf(timing, "<job-name>j</job-name><job-group>g</job-group>") +
			"<job><name>j</name><group>g</group><job-type>A.SendMailJob, A.Jobs</job-type><durable>true</durable></job></schedule></job-scheduling-data>",
	} {
		got := convert(t, "in", source, berlin)
		if got.only(t).Name != "g.j" || got.firings(t, 1) != "2027-01-04T08:00:00" || len(got.Notes) != 2 {
			t.Errorf("%s", got.YAML)
		}
		got.wantNote(t, 1, "write the handler send-mail")
	}
}

func TestXMLIsReadInItsDeclaredEncoding(t *testing.T) {
	t.Parallel()
	declaring := func(encoding string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?>` + quartzXML("<description>caf\xe9</description>")
	}
	for encoding, want := range map[string]string{"ISO-8859-1": "café", "latin1": "café", "Cp1252": "café", "windows-1251": "cafй"} {
		if got := convert(t, "in", declaring(encoding), berlin).only(t).Description; got != want {
			t.Errorf("%s: got %q", encoding, got)
		}
	}
	if _, err := importer.Convert("in", []byte(declaring("GBK")), berlin); err == nil || !strings.Contains(err.Error(), "GBK") || !strings.Contains(err.Error(), "iconv") {
		t.Errorf("a multi-byte encoding gives %v", err)
	}
}

func TestTriggersThatNeedAPersonAreNamed(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		cron("t", "0 0 9 ? * MONDAY", ""):                                  "misreads",
		cron("t", "0 0 9 ? * MON-FRI/2", ""):                               "which Quartz ignores",
		cron("t", "0 0 9 31W * ?", ""):                                     "may misread 31W",
		cron("t", "0 0 0 30 2 ?", ""):                                      "never fires",
		cron("t", "0 0 0 * * ? 2020", ""):                                  "never fires again",
		cron("t", "0 30 2 * * ?", ""):                                      "daylight saving",
		cron("t", "0 0 9 * * ?", "<calendar-name>off</calendar-name>"):     `calendar "off" is empty`,
		cron("t", "0 0 9 * * ?", "<time-zone>Europe/Berln</time-zone>"):    "did you mean Europe/Berlin",
		cron("t", "0 0 9 * * ?", "<colour>red</colour>"):                   "<colour> is not imported",
		cron("t", "0 0 9 * * ?", dataMap("a=b", "c")):                      "in a comment",
		cron("t", "0 0 9 * * ?", dataMap("dbPassword", "c")):               "looks like a secret",
		cron("t", "0 0 9 * * ?", "") + "\n" + cron("t", "0 0 8 * * ?", ""): "line 4 defines it again",
		strings.Replace(cron("t", "0 0 9 * * ?", ""), ">j<", ">k<", 1):     "not defined in this file",
		simple(""):                "each time Quartz loads the file",
		trigger("lunar", "t", ""): `kind "lunar"`,
		"<!-- <job>old</job> -->": "commented out",
	} {
		convert(t, "in", quartzXML("", source), berlin).wantNote(t, 3, want)
	}
}

func TestCSVReadsTheSameFromAnyClient(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"job_name,job_class_name,trigger_name,cron_expression,is_nonconcurrent,priority,end_time\nj,a.B,t,\"0 0 9,17 * * ?\",t,7,0",
		"sep=;\nJOB_NAME;JOB_CLASS_NAME;TRIGGER_NAME;CRON_EXPRESSION;IS_NONCONCURRENT;PRIORITY;END_TIME\nj;a.B;t;0 0 9,17 * * ?;TRUE;7.0;NULL\n;;;;;;",
		"Job Name\tjob_class_name\ttrigger_name\tcron_expression\tend_time\tis_nonconcurrent\tpriority\nj\ta.B\tt\t0 0 9,17 * * ?\t\t1\t7",
		" job_name | job_class_name | trigger_name | cron_expression | is_nonconcurrent | priority\n---+---\n j | a.B | t | 0 0 9,17 * * ? | true | 7\n(1 row)",
	} {
		job := convert(t, "in", source, berlin).only(t)
		if job.Name != "j" || job.Schedule[0] != "0 0 9,17 * * ?" || job.Overlap != spec.OverlapQueue || job.Priority != 7 || job.End != (time.Time{}) {
			t.Errorf("%s: got %+v", source, job)
		}
	}
}

func TestJobDataIsReadIfItIsProperties(t *testing.T) {
	t.Parallel()
	const properties = "#\n#Fri Jan 01\nurl=http\\://x\\=y\nthe\\ name=Z\\u00FC\\uD83D\\uDE00\\n\nempty=\n"
	want := map[string]string{"url": "http://x=y", "the name": "Zü😀\n", "empty": ""}
	for _, cell := range []string{properties, fmt.Sprintf(`\x%x`, properties), fmt.Sprintf("0x%X", properties), fmt.Sprintf("%x", properties)} {
		got := convert(t, "in", quartzCSV("cron_expression=0 0 9 * * ?", "job_data="+cell), berlin)
		if env := argsOf(t, got.only(t)).Env; !maps.Equal(env, want) {
			t.Errorf("%s: got %q", cell, env)
		}
	}
	for cell, note := range map[string]string{`\xaced0005737200`: "serialised Java", "rO0ABXNy": "serialised Java", "[BLOB]": "neither properties"} {
		convert(t, "in", quartzCSV("cron_expression=0 0 9 * * ?", "trigger_data="+cell), berlin).wantNote(t, 2, note)
	}
}

func TestTheGuidesQueryGivesTheSamplesColumns(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../../docs/migration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, query, _ := strings.Cut(string(guide), "```sql\nSELECT")
	selected, _, _ := strings.Cut(query, "FROM")
	var columns []string
	for column := range strings.SplitSeq(strings.TrimSpace(selected), ",") {
		columns = append(columns, column[strings.LastIndexAny(column, ". ")+1:])
	}
	if header, _, _ := strings.Cut(samples(t)["sample.csv"], "\n"); strings.Join(columns, ",") != header {
		t.Errorf("the query selects %v", columns)
	}
}
