package importer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	maxJobs   = 50_000
	maxOutput = 32 << 20 // variables and job data are repeated for each job
	manual    = "@manual"
)

var errTooMany = fmt.Errorf("makes more than %d jobs or %d MiB of YAML; split it and import each part", maxJobs, maxOutput>>20)

// output is the job file being built.
type output struct {
	Options
	notes
	source   string
	jobs     []*job
	leftOver []string // lines of the source that belong to no job
	size     int      // roughly, of the jobs' YAML so far
}

// A job is one entry of the file. Every one uses the command handler.
type job struct {
	spec.Job
	notes
	line     int
	comments []string
	command  command
	// statesPriority writes a priority of zero too.
	statesPriority bool
}

type command struct {
	Run   []string          `json:"run"` // one item is for sh -c
	Dir   string            `json:"dir"` // may hold a ${...} reference
	Env   map[string]string `json:"env"`
	Stdin string            `json:"stdin"`
}

func (o *output) add(j *job) error {
	args, err := json.Marshal(j.command)
	if err != nil {
		return err
	}
	size := len(args) + bytes.Count(args, []byte("${")) // each gains a $
	if size > spec.MaxArgs {
		return fmt.Errorf("line %d: the job's command and data take %d bytes, and the limit is %d; move the data to a file", j.line, size, spec.MaxArgs)
	}
	if len(j.Description) > spec.MaxDescription/2 {
		j.comments = append(j.comments, j.Description)
		j.Description = shorten(j.Description, spec.MaxDescription/2)
		j.notef(j.line, "the description is shortened; all of it is in a comment")
	}
	for _, comment := range j.comments {
		size += len(comment)
	}
	for _, note := range j.notes {
		size += len(note.Text)
	}
	if o.size += size; o.size > maxOutput || len(o.jobs) == maxJobs {
		return errTooMany
	}
	o.jobs = append(o.jobs, j)
	return nil
}

// check parses a job's timing and notes its traps.
func (o *output) check(j *job) (*schedule.Timetable, error) {
	zone, err := schedule.LoadZone(j.Timezone)
	if err != nil {
		return nil, err
	}
	table, err := schedule.Parse(j.Schedule, schedule.Options{Zone: zone, Dialect: j.Dialect, Start: j.Start, End: j.End})
	if err != nil {
		return nil, err
	}
	for _, warning := range table.Warnings(o.Now) {
		j.notef(j.line, "%s", warning)
	}
	return table, nil
}

// park keeps a job whose schedule a person has to write.
func (j *job) park(format string, args ...any) {
	j.Schedule, j.Dialect, j.Paused = spec.Schedule{manual}, "", true
	j.Start, j.End = time.Time{}, time.Time{}
	j.notef(j.line, format+" (imported paused, as @manual)", args...)
}

func (o *output) render() ([]byte, error) {
	var w writer
	w.comment("", "Imported from "+filepath.Base(o.source)+". Deal with each CHECK, then run `scheduler validate`.")
	w.notes("", o.notes)
	w.WriteString("\nstore:\n  url: ${REDIS_URL}\n")
	var calendars, pools []string
	for _, j := range o.jobs {
		calendars = append(calendars, j.Exclude...)
		if j.Pool != "" {
			pools = append(pools, j.Pool)
		}
	}
	w.section("calendars", calendars, "{dates: []}")
	w.section("pools", pools, "{limit: 1}")
	w.WriteString("\njobs:")
	if len(o.jobs) == 0 {
		w.WriteString(" []\n")
	}
	o.makeNamesUnique()
	for _, j := range o.jobs {
		if w.job(j); w.Len() > maxOutput {
			return nil, errTooMany
		}
	}
	if len(o.leftOver) > 0 {
		w.WriteString("\n")
		w.comment("", "Other lines of the source:\n"+strings.Join(o.leftOver, "\n"))
	}
	return w.Bytes(), nil
}

func (o *output) makeNamesUnique() {
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, j := range o.jobs {
		base := j.Name
		for taken[j.Name] {
			repeats[base]++
			j.Name = base + "-" + strconv.Itoa(repeats[base]+1)
		}
		if j.Name != base {
			j.notef(j.line, "another job is also named %s, so this one is %s; remove it if it is a duplicate", base, j.Name)
		}
		taken[j.Name] = true
	}
}

// A writer writes YAML by hand, to keep its order, comments and blank lines.
type writer struct{ bytes.Buffer }

func (w *writer) comment(indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		w.WriteString(strings.TrimRight(indent+"# "+printable(line), " ") + "\n")
	}
}

func (w *writer) notes(indent string, all []Note) {
	const width = 100
	for _, note := range withoutRepeats(all) {
		line := "CHECK:"
		if note.Line > 0 {
			line = fmt.Sprintf("CHECK line %d:", note.Line)
		}
		for word := range strings.FieldsSeq(note.Text) {
			if len(line)+len(word) > width {
				w.comment(indent, line)
				line = " "
			}
			line += " " + word
		}
		w.comment(indent, line)
	}
}

func (w *writer) section(title string, names []string, body string) {
	if len(names) > 0 {
		w.WriteString("\n" + title + ":\n")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		fmt.Fprintf(w, "  %s: %s\n", scalar(name), body)
	}
}

func (w *writer) job(j *job) {
	w.WriteString("\n")
	for _, comment := range j.comments {
		w.comment("  ", comment)
	}
	w.notes("  ", j.notes)
	w.WriteString("  - name: " + scalar(j.Name) + "\n")
	w.field("description", j.Description)
	w.list("    schedule", j.Schedule, value)
	w.field("dialect", string(j.Dialect))
	w.field("timezone", j.Timezone)
	w.time("start", j.Start)
	w.time("end", j.End)
	if len(j.Exclude) > 0 {
		w.WriteString("    exclude: [" + scalar(j.Exclude[0]) + "]\n")
	}
	w.field("overlap", string(j.Overlap))
	w.field("misfire", string(j.Misfire))
	w.field("on_lost", string(j.OnLost))
	w.field("pool", j.Pool)
	if j.statesPriority {
		fmt.Fprintf(w, "    priority: %d\n", j.Priority)
	}
	if j.Paused {
		w.WriteString("    paused: true\n")
	}
	w.WriteString("    handler: command\n    args:\n")
	w.command(j.command)
}

func (w *writer) command(c command) {
	w.list("      run", c.Run, scalar) // not expanded
	if c.Dir != "" {
		w.WriteString("      dir: " + scalar(c.Dir) + "\n")
	}
	if c.Stdin != "" {
		w.WriteString("      stdin: " + value(c.Stdin) + "\n")
	}
	if len(c.Env) > 0 {
		w.WriteString("      env:\n")
	}
	for _, key := range slices.Sorted(maps.Keys(c.Env)) {
		fmt.Fprintf(w, "        %s: %s\n", scalar(key), value(c.Env[key]))
	}
}

func (w *writer) field(key, text string) {
	if text != "" {
		fmt.Fprintf(w, "    %s: %s\n", key, value(text))
	}
}

func (w *writer) time(key string, at time.Time) {
	if !at.IsZero() {
		w.field(key, formatTime(at))
	}
}

func formatTime(at time.Time) string {
	if _, offset := at.Zone(); offset%60 != 0 {
		at = at.UTC() // RFC 3339 has no seconds in an offset
	}
	return at.Format(time.RFC3339Nano)
}

func (w *writer) list(indentedKey string, items []string, quote func(string) string) {
	if len(items) == 1 {
		w.WriteString(indentedKey + ": " + quote(items[0]) + "\n")
		return
	}
	w.WriteString(indentedKey + ":\n")
	indent := strings.Repeat(" ", strings.LastIndex(indentedKey, " ")+3)
	for _, item := range items {
		w.WriteString(indent + "- " + quote(item) + "\n")
	}
}

// literal keeps the loader from expanding ${...} in text.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func value(text string) string { return scalar(literal(text)) }

var (
	plainWord = lazy.Regexp(`^[A-Za-z/][\w./-]*$`)
	yamlWord  = lazy.Regexp(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// scalar writes text so that YAML reads it back as the same string.
func scalar(text string) string {
	switch {
	case plainWord().MatchString(text) && !yamlWord().MatchString(text):
		return text
	case strings.ContainsAny(text, `"\`) && printable(text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}

// printable keeps a source's text from ending a comment or driving a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsPrint(r), unicode.Is(unicode.Join_Control, r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return unicode.ReplacementChar
	}, text)
}

func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}

// quote makes a source's text fit for a message.
func quote(text string) string { return strconv.Quote(shorten(text, 120)) }

func digest(text string) string { return fmt.Sprintf("%.3x", sha256.Sum256([]byte(text))) }

// nameOf makes text a valid name. If that changes it, a digest keeps it apart from its like.
func nameOf(text string) string {
	const room = 20 // for the digest and a repeat's number
	text = strings.Join(strings.Fields(text), " ")
	name := shorten(strings.ReplaceAll(printable(text), "${", "$_{"), spec.MaxName-room)
	if name != text || name == "" {
		return cmp.Or(name, "job") + "-" + digest(text)
	}
	return name
}
