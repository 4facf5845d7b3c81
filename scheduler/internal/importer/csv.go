package importer

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/lazy"
)

// A header is the line of a CSV that names its columns.
type header struct {
	offset, line int
	separator    rune
	width        int
	columns      map[string]int // by upper-case name
}

// findHeader looks through the first lines, since clients put titles above it.
func findHeader(text string) (header, bool) {
	const maxTitleLines = 20
	h := header{}
	for line := range strings.Lines(text) {
		if h.line++; h.line > maxTitleLines {
			break
		}
		for _, h.separator = range ",;\t|" {
			names, _ := h.reader(line).Read()
			h.setColumns(names)
			if _, ok := h.columns["JOB_NAME"]; ok && h.width > 1 && !strings.HasPrefix(line, "#") {
				return h, true
			}
		}
		h.offset += len(line)
	}
	return h, false
}

func (h *header) reader(text string) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = h.separator, -1, h.separator != '\t'
	return reader
}

// setColumns takes a second DESCRIPTION or JOB_DATA for the trigger's, as in a join that starts from the jobs.
func (h *header) setColumns(names []string) {
	h.width, h.columns = len(names), map[string]int{}
	aliases := map[string]string{"DESCRIPTION": "JOB_DESCRIPTION", "TRIGGER_JOB_DATA": "TRIGGER_DATA"}
	seconds := map[string]string{"JOB_DESCRIPTION": "TRIGGER_DESCRIPTION", "JOB_DATA": "TRIGGER_DATA"}
	for i, name := range names {
		name = strings.ToUpper(strings.Join(strings.Fields(name), "_"))
		name = cmp.Or(aliases[name], name)
		if _, taken := h.columns[name]; taken {
			name = seconds[name]
		}
		if _, taken := h.columns[name]; !taken && name != "" {
			h.columns[name] = i
		}
	}
}

func (h *header) lacks(names string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(names), func(name string) bool {
		_, ok := h.columns[name]
		return ok
	}), ", ")
}

const useTheQuery = "export it with the query in docs/migration.md"

var rowCount = lazy.Regexp(`(?i)^\(?\d+ rows?\b`)

func (o *output) readCSV(text string) error {
	h, ok := findHeader(text)
	if !ok {
		return errors.New("has no header line with JOB_NAME; " + useTheQuery)
	}
	if missing := h.lacks("JOB_CLASS_NAME TRIGGER_NAME"); missing != "" {
		return fmt.Errorf("line %d: the header lacks %s; %s", h.line, missing, useTheQuery)
	}
	if missing := h.lacks("JOB_GROUP IS_NONCONCURRENT REQUESTS_RECOVERY JOB_DATA TRIGGER_GROUP TRIGGER_STATE PRIORITY START_TIME END_TIME CALENDAR_NAME MISFIRE_INSTR TRIGGER_DATA"); missing != "" {
		o.notef(h.line, "the header lacks %s, so Quartz's defaults are assumed; for the real values, %s", missing, useTheQuery)
	}
	var source quartzSource
	reader := h.reader(text[h.offset:])
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return o.addQuartz(&source)
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w; export it again as CSV, with values in double quotes", h.line+bad.StartLine-1, bad.Err)
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		if err := source.readRow(&row{header: &h, cells: cells, line: h.line + line - 1}); err != nil {
			return err
		}
	}
}

// A row keeps the first fault found in its cells.
type row struct {
	*header
	cells []string
	line  int
	err   error
}

// isFiller reports a header, a ruler, a blank row or a client's count of rows.
func (r *row) isFiller() bool {
	joined := strings.TrimSpace(strings.Join(r.cells, ""))
	return r.line == r.header.line || strings.Trim(joined, "-+= ") == "" ||
		joined == strings.TrimSpace(r.cells[0]) && rowCount().MatchString(joined) ||
		strings.EqualFold(r.text("JOB_NAME"), "JOB_NAME")
}

func (r *row) text(column string) string {
	i, ok := r.columns[column]
	if !ok || i >= len(r.cells) {
		return ""
	}
	switch text := strings.TrimSpace(r.cells[i]); text {
	case "NULL", "null", `\N`, "(null)", "[NULL]", "<null>":
		return ""
	default:
		return text
	}
}

func (r *row) fail(column, fix string) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s is %s; %s", r.line, column, quote(r.text(column)), fix)
	}
}

func (r *row) flag(column string) bool {
	switch strings.ToLower(r.text(column)) {
	case "t", "true", "1", "1.0", "y", "yes":
		return true
	case "", "f", "false", "0", "0.0", "n", "no":
	default:
		r.fail(column, "use true or false, t or f, or 1 or 0")
	}
	return false
}

var rounded = lazy.Regexp(`(?i)^-?\d[.,]?\d*e\+?\d+$`)

func (r *row) number(column string, absent int64, bits int) int64 {
	text := r.text(column)
	if text == "" {
		return absent
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, bits)
	if rounded().MatchString(text) {
		r.fail(column, "a spreadsheet has rounded it to scientific notation, so export the file again and do not save it from one")
	} else if err != nil {
		r.fail(column, "it must be a whole number as the database holds it, with no thousands separators")
	}
	return n
}

func (r *row) bound(column string) bound {
	milliseconds := r.number(column, 0, 64)
	if milliseconds <= 0 {
		return bound{}
	}
	if milliseconds >= 1e9 && milliseconds < 1e10 {
		r.fail(column, "that looks like seconds, and Quartz keeps milliseconds; "+useTheQuery)
	}
	return newBound(time.UnixMilli(milliseconds).UTC())
}

// need fails the row if the file lacks a column that its kind of trigger is made of.
func (r *row) need(kind, columns string) {
	if missing := r.lacks(columns); missing != "" && r.err == nil {
		r.err = fmt.Errorf("line %d: a %s trigger needs %s, which the header lacks; %s", r.line, kind, missing, useTheQuery)
	}
}

func (s *quartzSource) readRow(r *row) error {
	if r.isFiller() {
		return nil
	}
	if len(r.cells) < r.width || strings.TrimSpace(strings.Join(r.cells[r.width:], "")) != "" {
		return fmt.Errorf("line %d has %d values, but the header has %d; export it again, with quotes round values that hold %q", r.line, len(r.cells), r.width, r.separator)
	}
	key := keyOf(r.text("SCHED_NAME"), r.text("JOB_GROUP"), r.text("JOB_NAME"))
	if key.name == "" {
		r.fail("JOB_NAME", "every row needs one")
	}
	if q, isNew := s.job(key, r.line); isNew {
		q.class, q.description = r.text("JOB_CLASS_NAME"), r.text("JOB_DESCRIPTION")
		q.recovers, q.oneAtATime = r.flag("REQUESTS_RECOVERY"), r.flag("IS_NONCONCURRENT")
		q.data = r.data("JOB_DATA", &q.notes)
		if r.flag("IS_UPDATE_DATA") {
			q.notef(r.line, "the job saves its data between runs; args are fixed, so keep that state with Run.SaveCheckpoint")
		}
	}
	if r.text("TRIGGER_NAME") != "" {
		s.triggers = append(s.triggers, r.trigger(key))
	}
	if len(s.jobs) > maxJobs || len(s.triggers) > maxJobs {
		return errTooMany
	}
	return r.err
}

func (r *row) trigger(job quartzKey) *trigger {
	t := &trigger{
		quartzKey: keyOf(job.scheduler, r.text("TRIGGER_GROUP"), r.text("TRIGGER_NAME")), job: job, line: r.line,
		kind: strings.ToUpper(r.text("TRIGGER_TYPE")), description: r.text("TRIGGER_DESCRIPTION"), calendar: r.text("CALENDAR_NAME"),
		priority: int(r.number("PRIORITY", defaultPriority, 32)), statesPriority: r.text("PRIORITY") != "",
		misfire: strconv.FormatInt(r.number("MISFIRE_INSTR", 0, 32), 10),
		start:   r.bound("START_TIME"), end: r.bound("END_TIME"),
	}
	t.data = r.data("TRIGGER_DATA", &t.notes)
	switch state := strings.ToUpper(r.text("TRIGGER_STATE")); state {
	case "PAUSED", "PAUSED_BLOCKED", "ERROR", "COMPLETE", "DELETED":
		t.stopped = true
		t.notef(r.line, "trigger %s was not firing in Quartz (%s); keep it paused unless it should start again", quote(t.String()), state)
	}
	if t.kind == "" && r.text("CRON_EXPRESSION") != "" {
		t.kind = cronTrigger
	}
	r.readTiming(t)
	return t
}

func (r *row) readTiming(t *trigger) {
	switch t.kind {
	case "":
		r.fail("TRIGGER_TYPE", useTheQuery)
	case cronTrigger:
		r.need(t.kind, "CRON_EXPRESSION")
		t.expr, t.zone = r.text("CRON_EXPRESSION"), r.text("TIME_ZONE_ID")
	case simpleTrigger:
		r.need(t.kind, "REPEAT_COUNT REPEAT_INTERVAL")
		t.count, t.interval = r.number("REPEAT_COUNT", 0, 48), r.number("REPEAT_INTERVAL", 0, 64)
	case calendarTrigger:
		t.interval, t.unit, t.zone = r.number("INT_PROP_1", 0, 32), strings.ToUpper(r.text("STR_PROP_1")), r.text("STR_PROP_2")
		if r.flag("BOOL_PROP_2") {
			t.notef(r.line, "Quartz skipped a day on which daylight saving removes this time; here it fires at the change")
		}
	case dailyTrigger:
		t.interval, t.unit = r.number("INT_PROP_1", 0, 32), strings.ToUpper(r.text("STR_PROP_1"))
		t.weekdays, t.hours, t.count = r.text("STR_PROP_2"), r.text("STR_PROP_3"), r.number("LONG_PROP_1", forever, 64)
	}
}
