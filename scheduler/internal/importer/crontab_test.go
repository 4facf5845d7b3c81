package importer_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/solocron/solocron/scheduler/internal/importer"
	"github.com/solocron/solocron/scheduler/spec"
)

func TestCrontabLinesKeepCronsPolicies(t *testing.T) {
	t.Parallel()
	job := convert(t, "crontab", " 30\t2  * * 1-5   /opt/report.sh  --all", berlin).only(t)
	if job.Schedule[0] != "30 2 * * 1-5" || job.Overlap != spec.OverlapAllow || job.Misfire != spec.MisfireSkip || job.Paused ||
		argsOf(t, job).Run.Script != "/opt/report.sh  --all" {
		t.Errorf("got %+v", job)
	}
}

func TestPercentSignsAreReadAsCronDoes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][2]string{
		`date +\%F`:            {"date +%F", ""},
		`mail ops%Hi,%%50\% $`: {"mail ops", "Hi,\n\n50% $\n"},
		`echo \\%${X}`:         {`echo \\`, "${X}\n"},
		`echo "${X}" '\n' # c`: {`echo "${X}" '\n' # c`, ""},
	} {
		got := convert(t, "crontab", "@daily "+text, berlin)
		if args := argsOf(t, got.only(t)); [2]string{args.Run.Script, args.Stdin} != want {
			t.Errorf("%s: got %+v, want %q", text, args, want)
		}
		if want[1] != "" {
			got.wantNote(t, 1, "unescaped %")
		}
	}
}

func TestVariablesHoldFromTheirLineOn(t *testing.T) {
	t.Parallel()
	got := convert(t, "crontab", `@daily /bin/first
SHELL=/bin/bash
HOME = "/srv/my app"
PATH=${PATH}:/opt
TZ=Asia/Tokyo
MAILTO=ops
@daily echo ${HOME}`, berlin)
	if first := argsOf(t, got.Table.Jobs[0]); len(first.Env) != 0 || first.Run.Argv != nil {
		t.Errorf("the first job got %+v", first)
	}
	second := argsOf(t, got.Table.Jobs[1])
	env := map[string]string{"SHELL": "/bin/bash", "HOME": "/srv/my app", "PATH": "${PATH}:/opt", "TZ": "Asia/Tokyo"}
	if !slices.Equal(second.Run.Argv, []string{"/bin/bash", "-c", "echo ${HOME}"}) || second.Dir != "/srv/my app" || !maps.Equal(second.Env, env) {
		t.Errorf("the second job got %+v", second)
	}
	if zone := got.Table.Jobs[1].Timezone; zone != "Europe/Berlin" {
		t.Errorf("TZ moved the schedule to %s", zone)
	}
	got.wantNote(t, 4, "has a $")
	got.wantNote(t, 5, "does not schedule by it")
	got.wantNote(t, 6, "MAILTO")
}

func TestTheUserColumnIsFoundOrAskedAbout(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, rest string
		format     importer.Format
		run, note  string
	}{
		{"jobs", "root /bin/x", "", "/bin/x", "user column (root)"},
		{"/etc/cron.d/x", "billing /bin/x", "", "/bin/x", "user column (billing)"},
		{"jobs", "billing /bin/x", importer.SystemCrontab, "/bin/x", "user column (billing)"},
		{"jobs", "billing /bin/x", "", "billing /bin/x", "if it is a user column"},
		{"/etc/cron.d/x", "deploy now", importer.Crontab, "deploy now", ""},
		{"jobs", "php /srv/x.php", "", "php /srv/x.php", ""},
		{"jobs", "deploy --all", "", "deploy --all", ""},
	} {
		got := convert(t, c.name, "0 9 * * * "+c.rest, importer.Options{Timezone: "UTC", Format: c.format})
		if run := argsOf(t, got.only(t)).Run.Script; run != c.run {
			t.Errorf("%+v: runs %q", c, run)
		}
		if c.note != "" {
			got.wantNote(t, 1, c.note)
		} else if strings.Contains(string(got.YAML), "user column") {
			t.Errorf("%+v: %v", c, got.Notes)
		}
	}
}

func TestCrontabLinesThatNeedAPersonAreNamed(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"@reboot /bin/serve":           "@reboot has no equivalent",
		"@daily flock -n /tmp/l work":  "flock locks one host",
		"@daily /usr/sbin/logrotate x": "every host",
		"@daily work >>work.log 2>&1":  "errors are redirected",
		"@daily work 2> /dev/null":     "errors are redirected",
		"5 * * * *":                    "a broken line",
		"five past two":                "a broken line",
		"61 * * * * /bin/x":            "minute 61 is out of range",
		"0 0 30 2 * /bin/x":            "never fires",
		"0 0 9 * * * /bin/x":           "another time field",
		"0 22-2 * * * /bin/x":          "runs backwards",
		"* 0 * * * /bin/x":             "all 60 minutes",
		"@daily /bin/fine":             "also named",
	} {
		convert(t, "crontab", "@daily /bin/fine\n"+line, berlin).wantNote(t, 2, want)
	}
}

func TestCrontabNamesSurviveEditsAndHoldNoSecrets(t *testing.T) {
	t.Parallel()
	lines := []string{
		"@daily cd /srv && flock -n /tmp/a.lock php artisan send --token hunter",
		"@hourly TOKEN=hunter /opt/bin/Sync.sh orders > /dev/null",
		"@daily TOKEN=hunter /opt/bin/Sync.sh orders > /dev/null",
	}
	names := convert(t, "crontab", strings.Join(lines, "\n"), berlin).names()
	for i, want := range []string{"artisan-send", "sync-orders", "sync-orders"} {
		if names[i][:len(names[i])-7] != want {
			t.Errorf("got %s, want %s and a digest", names[i], want)
		}
	}
	edited := convert(t, "other", "# moved\n"+lines[2]+"\n"+lines[0], berlin).names()
	if !slices.Equal(edited, []string{names[2], names[0]}) {
		t.Errorf("%v became %v", names, edited)
	}
}
