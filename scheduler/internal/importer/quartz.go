package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

const defaultPriority = 5

// A quartzKey identifies a job or a trigger.
type quartzKey struct{ scheduler, group, name string }

func keyOf(scheduler, group, name string) quartzKey {
	// Quartz's tables allow 200 characters, but its XML has no limit.
	bounded := func(text string) string {
		if len(text) > 800 {
			return shorten(text, 800) + digest(text)
		}
		return text
	}
	return quartzKey{bounded(scheduler), bounded(cmp.Or(group, "DEFAULT")), bounded(name)}
}

func (k quartzKey) String() string {
	if k.group == "DEFAULT" {
		return k.name
	}
	return k.group + "." + k.name
}

// jobData is a job data map. What could not be read is kept as a digest, to tell maps apart.
type jobData struct {
	entries map[string]string
	opaque  string
}

type quartzJob struct {
	quartzKey
	notes
	line                 int
	class, description   string
	data                 jobData
	recovers, oneAtATime bool
	triggers             []*trigger
}

// quartzSource is what the XML and CSV readers both produce.
type quartzSource struct {
	jobs     []*quartzJob
	byKey    map[quartzKey]*quartzJob
	triggers []*trigger
}

// job returns the job with that key, adding it if it is new.
func (s *quartzSource) job(key quartzKey, line int) (q *quartzJob, isNew bool) {
	if q = s.byKey[key]; q != nil {
		return q, false
	}
	if s.byKey == nil {
		s.byKey = map[quartzKey]*quartzJob{}
	}
	q = &quartzJob{quartzKey: key, line: line}
	s.jobs, s.byKey[key] = append(s.jobs, q), q
	return q, true
}

// link gives each job its triggers. As in Quartz, the last definition of a trigger wins.
func (s *quartzSource) link(o *output) {
	last := map[quartzKey]*trigger{}
	for _, t := range s.triggers {
		last[t.quartzKey] = t
	}
	for _, t := range s.triggers {
		if winner := last[t.quartzKey]; winner != t {
			o.notef(t.line, "trigger %s is not imported, because line %d defines it again", quote(t.String()), winner.line)
			continue
		}
		q, isNew := s.job(t.job, t.line)
		if isNew {
			q.notef(t.line, "job %s is not defined in this file, so its class and data are unknown", quote(t.job.String()))
		}
		q.triggers = append(q.triggers, t)
	}
}

func (o *output) addQuartz(s *quartzSource) error {
	if len(s.jobs) > maxJobs || len(s.triggers) > maxJobs {
		return errTooMany
	}
	s.link(o)
	if o.Timezone == "" {
		if t := firstWithoutZone(s.triggers); t != nil {
			return fmt.Errorf("line %d: trigger %s %w; give the zone of the machines that ran Quartz with --timezone, such as --timezone Europe/Berlin",
				t.line, quote(t.String()), ErrNoTimezone)
		}
	}
	statesPriority := slices.ContainsFunc(s.triggers, func(t *trigger) bool { return t.statesPriority })
	severalSchedulers := slices.ContainsFunc(s.jobs, func(q *quartzJob) bool { return q.scheduler != s.jobs[0].scheduler })
	for _, q := range s.jobs {
		name := q.String()
		if severalSchedulers {
			name = q.scheduler + "." + name
		}
		for _, j := range o.convertJob(q, name) {
			j.statesPriority = statesPriority
			j.notes = append(j.notes, q.notes...)
			q.setPlaceholder(j)
			if err := o.add(&j.job); err != nil {
				return err
			}
		}
	}
	return nil
}

// firstWithoutZone finds a trigger that ran in the JVM's zone. One that counts
// elapsed time needs none, if the source names a zone at all.
func firstWithoutZone(triggers []*trigger) *trigger {
	namesZone := slices.ContainsFunc(triggers, func(t *trigger) bool { return t.zone != "" })
	for _, t := range triggers {
		if t.zone == "" && (!namesZone || t.kind != simpleTrigger || t.start.isWall || t.end.isWall) {
			return t
		}
	}
	return nil
}

// A draft is a job made from one or more triggers of a Quartz job.
type draft struct {
	job
	triggers []*trigger
}

// convertJob makes one job of each set of triggers that differ only in their cron expressions.
func (o *output) convertJob(q *quartzJob, name string) []*draft {
	var drafts []*draft
	open := map[string]*draft{}
	// In order of name, so that the order of the source decides nothing.
	order.StableBy(q.triggers, func(a, b *trigger) int { return cmp.Compare(a.String(), b.String()) })
	for _, t := range q.triggers {
		d := &draft{job: o.convertTrigger(t), triggers: []*trigger{t}}
		key := o.mergeKey(q, d)
		if into := open[key]; into != nil && len(into.Schedule)+len(d.Schedule) <= schedule.MaxExpressions {
			into.merge(d)
			continue
		}
		open[key], drafts = d, append(drafts, d)
	}
	if drafts == nil {
		d := &draft{job: job{line: q.line, Job: spec.Job{Schedule: spec.Schedule{manual}, Priority: defaultPriority}}}
		d.notef(q.line, "job %s has no trigger (imported as @manual)", quote(q.String()))
		drafts = append(drafts, d)
	}
	for _, d := range drafts {
		d.Name = nameOf(name)
		q.setPolicies(d)
	}
	if len(drafts) > 1 {
		q.tellApart(drafts, name)
	}
	return drafts
}

// tellApart names each of a job's drafts after its first trigger.
func (q *quartzJob) tellApart(drafts []*draft, name string) {
	namesakes := map[string]int{}
	for _, t := range q.triggers {
		namesakes[t.name]++
	}
	for _, d := range drafts {
		suffix := d.triggers[0].name
		if namesakes[suffix] > 1 {
			suffix = d.triggers[0].String()
		}
		d.Name = nameOf(name + "." + suffix)
		d.comments = append(d.comments, "The triggers of "+shorten(name, 200)+" differ in kind, data or settings, so they are separate jobs.")
		if q.oneAtATime {
			d.Pool = nameOf(name)
		}
	}
}

// mergeKey is equal for triggers that can share a job.
func (o *output) mergeKey(q *quartzJob, d *draft) string {
	t := d.triggers[0]
	if d.Dialect == "" {
		return "alone " + t.group + "\x00" + t.name // it counts from a start of its own, or needs a person
	}
	overrides := maps.Clone(t.data.entries)
	maps.DeleteFunc(overrides, func(key, text string) bool {
		inherited, ok := q.data.entries[key]
		return ok && inherited == text
	})
	var start time.Time
	if d.Start.After(o.Now) { // one in the past no longer bears on a cron trigger
		start = d.Start
	}
	return fmt.Sprintf("%q %q %v", overrides, []string{t.data.opaque, d.Timezone, string(d.Misfire), t.calendar},
		[]any{start.UnixMilli(), d.End.UnixMilli(), d.Priority, t.stopped})
}

func (d *draft) merge(other *draft) {
	if len(d.triggers) == 1 {
		d.notef(d.line, "several triggers are one list of schedules here; a time that two of them name fires once, where Quartz fired twice")
	}
	for _, expr := range other.Schedule {
		if !slices.Contains(d.Schedule, expr) {
			d.Schedule = append(d.Schedule, expr)
		}
	}
	if other.Start.Before(d.Start) {
		d.Start = other.Start
	}
	d.triggers = append(d.triggers, other.triggers...)
	d.comments = append(d.comments, other.comments...)
	d.notes = append(d.notes, other.notes...)
}

func (q *quartzJob) setPolicies(d *draft) {
	d.Description = q.description
	if d.Description == "" && len(d.triggers) == 1 {
		d.Description = d.triggers[0].description
	}
	d.Overlap = spec.OverlapAllow
	if q.oneAtATime {
		d.Overlap = spec.OverlapQueue
	}
	if q.recovers {
		d.OnLost = spec.OnLostRerun
	}
}

var (
	wordStart  = lazy.Regexp(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])`)
	envName    = lazy.Regexp(`^[^=\x00]+$`)
	secretName = lazy.Regexp(`(?i)passw|secret|token|api.?key|credential`)
)

// handlerName turns com.example.SendMailJob into send-mail.
func handlerName(class string) string {
	class, _, _ = strings.Cut(class, ",") // .NET adds the assembly
	class = class[strings.LastIndexAny(class, ".$+")+1:]
	class = cmp.Or(strings.TrimSuffix(class, "Job"), class)
	return nameOf(strings.ToLower(wordStart().ReplaceAllString(class, "$1$3-$2$4")))
}

// setPlaceholder stands a command that fails in for the class, so that a job
// resumed too early does not look as if it had done its work.
func (q *quartzJob) setPlaceholder(d *draft) {
	class := shorten(cmp.Or(q.class, "the job's class"), 300)
	handler := handlerName(shorten(cmp.Or(q.class, q.name), 300))
	message := printable("write the handler " + handler + " to replace " + class)
	d.Paused = true
	d.command.Run = []string{"echo '" + strings.ReplaceAll(message, "'", `'\''`) + "' >&2; exit 1"}
	d.notef(q.line, "a paused placeholder: %s, name it in handler, make the data under env its args, and remove paused", message)
	d.command.Env = map[string]string{}
	maps.Copy(d.command.Env, q.data.entries)
	if len(d.triggers) > 0 {
		maps.Copy(d.command.Env, d.triggers[0].data.entries)
	}
	for _, key := range slices.Sorted(maps.Keys(d.command.Env)) {
		if text := d.command.Env[key]; !envName().MatchString(key) || len(key) > maxEnvName || strings.HasPrefix(key, "SOLOCRON_") || strings.Contains(text, "\x00") {
			d.comments = append(d.comments, "Job data: "+scalar(key)+": "+value(text))
			d.notef(d.line, "the data entry %s cannot go under env, so it is in a comment", quote(key))
			delete(d.command.Env, key)
		} else if secretName().MatchString(key) {
			d.notef(d.line, "the data entry %s looks like a secret; replace its value with ${VARIABLE} before you commit the file", quote(key))
		} else if strings.Contains(text, "${") {
			d.notef(d.line, "the data entry %s has ${, written $${ to keep it as text; remove one $ to fill in a variable", quote(key))
		}
	}
}
