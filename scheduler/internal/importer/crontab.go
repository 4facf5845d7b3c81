package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"unicode"

	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

// maxLineNotes is where a file stops being a crontab with mistakes.
const maxLineNotes = 10_000

var errNotCrontab = errors.New("is not Quartz XML, a CSV whose header has JOB_NAME and TRIGGER_NAME, or a crontab; see docs/migration.md")

// A crontab reads lines in order, since a variable holds from its line on.
type crontab struct {
	*output
	hasUsers bool
	env      map[string]string
	zone     string // from CRON_TZ
	comments []string
	broken   int // the first broken line
}

func (o *output) readCrontab(text string) error {
	c := &crontab{output: o, env: map[string]string{}}
	c.hasUsers = c.detectUserColumn(text)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := c.readLine(number, strings.TrimLeftFunc(strings.TrimSuffix(line, "\n"), unicode.IsSpace)); err != nil {
			return err
		}
		if len(c.notes) > maxLineNotes {
			return errNotCrontab
		}
	}
	o.leftOver = append(o.leftOver, c.comments...)
	if len(o.jobs) == 0 && c.broken > 0 {
		return fmt.Errorf("%w (as a crontab it has no job, and line %d is broken)", errNotCrontab, c.broken)
	}
	if len(o.jobs) > 0 {
		o.notef(0, "each job now runs on one replica, not on every host, as the replica's user and with its environment; "+
			"every replica needs the programs and files, and output goes to the history, not to mail")
	}
	return nil
}

const maxEnvName = 200

var assignment = lazy.Regexp(`^([A-Za-z_]\w*)\s*=\s*(.*?)\s*$`)

func (c *crontab) readLine(number int, line string) error {
	if line == "" {
		return nil
	}
	if comment, ok := strings.CutPrefix(line, "#"); ok {
		c.comments = append(c.comments, strings.TrimPrefix(comment, " "))
		return nil
	}
	if match := assignment().FindStringSubmatch(line); match != nil && len(match[1]) <= maxEnvName {
		return c.assign(number, match[1], unquote(match[2]))
	}
	expr, rest, ok := splitEntry(line)
	user := ""
	if c.hasUsers {
		user, rest = cutWord(rest)
	}
	switch {
	case !ok:
		c.reject(number, line, "it is neither a job nor a variable")
	case c.hasUsers && user != "" && !userName().MatchString(user):
		c.reject(number, line, "it has no user column, unlike the rest of the file")
	case rest == "":
		c.reject(number, line, "it has no command")
	default:
		return c.addEntry(number, expr, user, rest)
	}
	return nil
}

func (c *crontab) reject(number int, line, why string) {
	c.broken = cmp.Or(c.broken, number)
	c.notef(number, "a broken line, not imported: %s", why)
	c.leftOver = append(c.leftOver, fmt.Sprintf("line %d: %s", number, line))
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

func (c *crontab) assign(number int, name, text string) error {
	switch name {
	case "CRON_TZ":
		c.zone = text
		if _, err := schedule.LoadZone(text); err != nil {
			return fmt.Errorf("line %d: CRON_TZ: %w", number, err)
		}
		if text != "" && c.Timezone != "" && text != c.Timezone {
			c.notef(number, "CRON_TZ=%s is used instead of --timezone from here on; Debian's cron ignores CRON_TZ, so remove the line if that is what ran this file", text)
		}
		return nil
	case "MAILTO", "MAILFROM":
		if text != "" {
			c.notef(number, "%s is not imported: no mail is sent; set notify to hear of failures", name)
		}
		return nil
	case "RANDOM_DELAY":
		c.notef(number, "RANDOM_DELAY is not imported; set jitter on the jobs that need it")
		return nil
	case "TZ":
		c.notef(number, "TZ=%s goes to the commands, but cron does not schedule by it; if the times were meant in that zone, give it as --timezone", shorten(text, 60))
	}
	if strings.Contains(text, "$") {
		c.notef(number, "the value of %s has a $, which stays as it is, as in cron; write ${NAME} to fill in a variable of the replica", name)
	}
	c.env[name] = text
	return nil
}

func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeftFunc(text[end:], unicode.IsSpace)
}

// splitEntry separates a job line's schedule from the rest.
func splitEntry(line string) (expr, rest string, ok bool) {
	rest = strings.TrimPrefix(line, "-") // cronie: do not log
	if rest == "" || !strings.ContainsAny(rest[:1], "@*~0123456789") {
		return "", "", false
	}
	fields := make([]string, 5)
	if word, _ := cutWord(rest); word == "@every" {
		fields = fields[:2]
	} else if rest[0] == '@' {
		fields = fields[:1]
	}
	for i := range fields {
		fields[i], rest = cutWord(rest)
	}
	return strings.Join(fields, " "), rest, true
}

func (c *crontab) addEntry(number int, expr, user, text string) error {
	zone := cmp.Or(c.zone, c.Timezone)
	if zone == "" {
		hint := ""
		if tz := c.env["TZ"]; tz != "" {
			hint = " (cron passes TZ=" + printable(shorten(tz, 60)) + " to the commands, but does not schedule by it)"
		}
		return fmt.Errorf("line %d %w; give the host's zone with --timezone, such as --timezone Europe/Berlin%s", number, ErrNoTimezone, hint)
	}
	j := &job{line: number, comments: c.comments}
	c.comments = nil
	j.Job = spec.Job{
		Name:     slug(text) + "-" + digest(expr+" "+strings.TrimSpace(text)),
		Schedule: spec.Schedule{expr}, Timezone: zone, Overlap: spec.OverlapAllow, Misfire: spec.MisfireSkip,
	}
	c.setSchedule(j, expr, text)
	c.setCommand(j, text)
	if user != "" {
		j.notef(number, "the user column (%s) is dropped: the command runs as the replica's user", user)
	}
	noteHabits(j, text)
	return c.add(j)
}

var (
	extraField = lazy.Regexp(`^(?i:[\d*?,/-]+|(SUN|MON|TUE|WED|THU|FRI|SAT)([,-]\w{3})*)\s`)
	oddRange   = lazy.Regexp(`\b(\d{1,2})-(\d{1,2})\b`)
)

func (c *crontab) setSchedule(j *job, expr, text string) {
	if strings.EqualFold(expr, "@reboot") {
		j.Schedule = spec.Schedule{manual}
		j.notef(j.line, "@reboot has no equivalent in a cluster; start this from your init system or deployment (imported as @manual)")
		return
	}
	if extraField().MatchString(text) {
		j.park("%s is followed by another time field, which cron takes for the command; move it to the schedule", quote(expr))
		return
	}
	table, err := c.check(j)
	if err != nil {
		j.park("%v", err)
		return
	}
	j.comments = append(j.comments, fmt.Sprintf("Line %d: %s", j.line, table.Describe()))
	for _, match := range oddRange().FindAllStringSubmatch(expr, -1) {
		if fmt.Sprintf("%02s", match[1]) > fmt.Sprintf("%02s", match[2]) {
			j.notef(j.line, "the range %s runs backwards; here it wraps round, but your cron may never have matched it", match[0])
		}
	}
}

func (c *crontab) setCommand(j *job, text string) {
	run, stdin, hasStdin := splitPercent(text)
	if hasStdin {
		j.notef(j.line, "an unescaped %% ends the command, as in cron, and the rest is its stdin; if the %% was meant for the command, move the rest back into run")
	}
	if strings.TrimSpace(run) == "" {
		run = ":"
	}
	j.command = command{Run: []string{run}, Dir: "${HOME:-/}", Env: maps.Clone(c.env), Stdin: stdin}
	if shell := strings.TrimSpace(c.env["SHELL"]); shell != "" && shell != "/bin/sh" {
		j.command.Run = []string{shell, "-c", run}
	}
	if home := c.env["HOME"]; home != "" {
		j.command.Dir = literal(home)
	}
}

// splitPercent applies cron's rule: the first % starts the command's input, later ones are newlines, and \% is a %.
func splitPercent(text string) (run, stdin string, hasStdin bool) {
	text = strings.NewReplacer(`\\`, `\\`, `\%`, "%", "%", "\n").Replace(text)
	run, stdin, hasStdin = strings.Cut(text, "\n")
	if stdin != "" && !strings.HasSuffix(stdin, "\n") {
		stdin += "\n"
	}
	if trimmed := strings.TrimRight(run, " \t"); !strings.HasSuffix(trimmed, `\`) {
		run = trimmed
	}
	return run, stdin, hasStdin
}

var (
	hostLock = lazy.Regexp(`\b(flock|lockf|lockfile-create|run-one|setlock)\s`)
	// ownLog is a redirection of stderr to a file, directly or after stdout.
	ownLog    = lazy.Regexp(`(\s2|&)>>?\s*[^&>\s]|>\s*[^&>\s]+\s+2>&1`)
	hostChore = lazy.Regexp(`\b(sa1|sa2|logrotate|run-parts|anacron|apt-get|apt|yum|dnf|unattended-upgrades?|updatedb|fstrim|tmpwatch|tmpreaper|` +
		`ntpdate|certbot|freshclam|e2scrub_all|sessionclean|journalctl|systemctl|reboot|hostname|HOSTNAME|docker \w+ prune|find /(var/)?(tmp|log))\b`)
)

func noteHabits(j *job, text string) {
	if match := hostLock().FindStringSubmatch(text); match != nil {
		j.notef(j.line, "%s locks one host only; replace it with overlap: skip, and put jobs that share a lock file in a pool with limit: 1", match[1])
	}
	if chore := hostChore().FindString(text); chore != "" {
		j.notef(j.line, "%s suggests a job meant for every host, but it will run on only one replica; if so, leave it in cron", chore)
	}
	if ownLog().MatchString(text) {
		j.notef(j.line, "its errors are redirected, so the history will not show why it failed; remove the redirection, unless every replica should keep a log of its own")
	}
}

var (
	shellBreak = lazy.Regexp(`&&|\|\||[;'"]`)
	slugWord   = lazy.Regexp(`^[A-Za-z][\w-]{0,29}$`)
	preamble   = wordSet("cd test command source export umask sleep")
	wrappers   = wordSet("flock nice ionice env exec nohup timeout chronic sudo sh bash python python3 php node ruby perl")
)

// slug names a command after its program and the plain words that follow it.
// It stops at the first option, whose value could be a secret.
func slug(text string) string {
	for _, part := range shellBreak().Split(text, 20) {
		var words []string
		for word := range strings.FieldsSeq(part) {
			base := path.Base(word)
			stem := strings.TrimSuffix(base, path.Ext(base))
			if words == nil && (preamble[word] || word == "." || word == "[" || strings.ContainsAny(word[:1], "<>|")) {
				break
			}
			if words != nil && (len(words) == 3 || !slugWord().MatchString(word)) {
				break
			}
			if words != nil || slugWord().MatchString(stem) && !wrappers[base] && !strings.ContainsAny(word, "=:") && !strings.Contains(path.Ext(base), "lock") {
				words = append(words, stem)
			}
		}
		if words != nil {
			return strings.ToLower(strings.Join(words, "-"))
		}
	}
	return "job"
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
