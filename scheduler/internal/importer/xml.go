package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// readXML goes by the elements that are there, since files often declare another version.
func (o *output) readXML(data []byte) error {
	document, err := o.parseXML(data)
	if err != nil {
		return err
	}
	root := document.first("job-scheduling-data", "quartz")
	if root.name == "" {
		return errors.New("its root element is not <job-scheduling-data> or <quartz>; for triggers made in Spring or in code, import a CSV of Quartz's tables")
	}
	for _, name := range []string{"pre-processing-commands", "processing-directives"} {
		for _, e := range root.all(name) {
			e.children = nil
			o.notef(e.line, "<%s> is not needed: the file is the whole table, and each load replaces it", name)
		}
	}
	var source quartzSource
	for _, section := range append(root.all("schedule"), root) {
		for _, e := range section.all("job", "trigger") {
			if err := source.readElement(e); err != nil {
				return err
			}
		}
	}
	o.noteUnread(document)
	if len(source.jobs) > 0 {
		o.notef(0, "XML does not show @DisallowConcurrentExecution, so overlap is allow; make it queue or skip for the classes that have it")
	}
	return o.addQuartz(&source)
}

func (s *quartzSource) readElement(e *element) error {
	if e.name == "trigger" {
		return s.readTriggers(e, quartzKey{})
	}
	detail := e.first("job-detail") // before 1.8, with the job's triggers beside it
	if detail.name == "" {
		detail = e
	}
	key := keyOf("", detail.text("group"), detail.text("name"))
	if key.name == "" {
		return fmt.Errorf("line %d: the job has no <name>; add one", e.line)
	}
	q, isNew := s.job(key, e.line)
	if !isNew {
		q.notef(q.line, "this definition of job %s is not imported, because line %d replaces it", quote(key.String()), e.line)
	}
	q.line, q.class, q.description, q.data = e.line, detail.text("job-class", "job-type"), detail.text("description"), readDataMap(detail)
	recovers := detail.first("recover")
	text := strings.TrimSpace(string(recovers.chars))
	if q.recovers = text == "true"; !q.recovers && text != "false" && text != "" {
		q.notef(recovers.line, "<recover> is %s, which Quartz reads as false; set on_lost: rerun if true was meant", quote(text))
	}
	detail.all("durability", "durable", "volatility", "volatile") // a job exists for as long as the file lists it
	for _, wrapper := range e.all("trigger") {
		if err := s.readTriggers(wrapper, key); err != nil {
			return err
		}
	}
	return nil
}

func readDataMap(e *element) jobData {
	data := jobData{entries: map[string]string{}}
	for _, entry := range e.first("job-data-map").all("entry") {
		data.entries[entry.text("key")] = entry.text("value")
	}
	return data
}

var triggerKinds = map[string]string{
	"cron": cronTrigger, "simple": simpleTrigger, "calendar-interval": calendarTrigger, "date-interval": calendarTrigger,
}

func (s *quartzSource) readTriggers(wrapper *element, enclosingJob quartzKey) error {
	if len(wrapper.children) == 0 {
		wrapper.read = false
	}
	for _, e := range wrapper.children {
		e.read = true
		t, err := readTrigger(e, enclosingJob)
		if err != nil {
			return err
		}
		s.triggers = append(s.triggers, t)
	}
	return nil
}

func readTrigger(e *element, enclosingJob quartzKey) (*trigger, error) {
	t := &trigger{
		quartzKey: keyOf("", e.text("group"), e.text("name")),
		job:       keyOf("", cmp.Or(e.text("job-group"), enclosingJob.group), cmp.Or(e.text("job-name"), enclosingJob.name)),
		line:      e.line, kind: cmp.Or(triggerKinds[e.name], e.name),
		description: e.text("description"), calendar: e.text("calendar-name"), data: readDataMap(e),
		statesPriority: e.text("priority") != "", misfire: e.text("misfire-instruction"),
		expr: e.text("cron-expression"), zone: e.text("time-zone"), unit: strings.ToUpper(e.text("repeat-interval-unit")),
	}
	if t.name == "" || t.job.name == "" {
		return nil, fmt.Errorf("line %d: the trigger needs a <name> and a <job-name>", e.line)
	}
	e.all("volatility", "volatile")
	if delay := e.first("start-time-seconds-in-future"); delay.name != "" {
		t.notef(delay.line, "a delay after loading has no equivalent, and is not imported; set start instead")
	}
	var priority int64
	err := errors.Join(
		e.readNumber("priority", defaultPriority, 32, &priority),
		e.readNumber("repeat-count", 0, 32, &t.count),
		e.readNumber("repeat-interval", 0, 48, &t.interval),
		e.readBound("start-time", &t.start),
		e.readBound("end-time", &t.end),
	)
	t.priority = int(priority)
	return t, err
}

func (e *element) readNumber(name string, absent int64, bits int, n *int64) (err error) {
	switch text := e.text(name); {
	case text == "":
		*n = absent
	case name == "repeat-count" && (text == "REPEAT_INDEFINITELY" || text == "RepeatIndefinitely"):
		*n = forever
	default:
		if *n, err = strconv.ParseInt(text, 10, bits); err != nil {
			return fmt.Errorf("line %d: <%s> is %s; use a whole number that Quartz accepts", e.first(name).line, name, quote(text))
		}
	}
	return nil
}

func (e *element) readBound(name string, b *bound) error {
	text := e.text(name)
	if text == "" {
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			*b = newBound(at)
			b.isWall = layout != time.RFC3339
			return nil
		}
	}
	return fmt.Errorf("line %d: <%s> is %s; write it like 2027-03-01T09:30:00", e.first(name).line, name, quote(text))
}

// newBound keeps a time within years that can be written in any zone. People
// write the years 1 and 9999 for "always".
func newBound(at time.Time) bound {
	earliest, latest := time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9800, 1, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case at.Before(earliest):
		at = earliest
	case at.After(latest):
		at = latest
	}
	return bound{at: at.Truncate(time.Millisecond)}
}
