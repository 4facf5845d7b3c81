// Package importer turns Quartz's XML, a CSV of Quartz's tables, or a crontab
// into a job file.
//
// The file that it returns is valid, and its job names do not depend on the
// order of the source. Whatever could not be carried over as it was, or needs a
// person's decision, is in a [Note] and in a comment beside the job.
package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/scheduler/schedule"
)

// MaxSize is the largest source, in bytes.
const MaxSize = 16 << 20

// Format names a kind of source.
type Format string

// The formats.
const (
	XML           Format = "xml"     // Quartz's job-scheduling-data, of any version, or Quartz.NET's
	CSV           Format = "csv"     // Quartz's tables, joined
	Crontab       Format = "crontab" // a user's crontab
	SystemCrontab Format = "cron.d"  // a crontab with a user column
)

// Options say what the source does not.
type Options struct {
	// Timezone is the zone of the JVM or host, for whatever names no zone itself.
	Timezone string
	// Format is detected if empty.
	Format Format
	// Now decides which schedules have ended. If zero, it is the present.
	Now time.Time
}

// Result is a converted source.
type Result struct {
	YAML  []byte
	Jobs  int
	Notes []Note // in order of line
}

// A Note is something that needs a person. Its text is one printable line.
type Note struct {
	Line int // in the source; 0 for the file as a whole
	Text string
}

// ErrNoTimezone is returned when the source needs [Options.Timezone].
var ErrNoTimezone = errors.New("names no time zone")

// Convert translates data. The filename is used in messages and to recognise cron.d.
func Convert(filename string, data []byte, opts Options) (Result, error) {
	result, err := convert(filename, data, opts)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", printable(filename), err)
	}
	return result, nil
}

func convert(filename string, data []byte, opts Options) (Result, error) {
	if len(data) > MaxSize {
		return Result{}, fmt.Errorf("is larger than %d MiB; split it and import each part", MaxSize>>20)
	}
	if _, err := schedule.LoadZone(opts.Timezone); err != nil {
		return Result{}, fmt.Errorf("--timezone: %w", err)
	}
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return Result{}, errors.New("is not UTF-8 text; save it as UTF-8, and a spreadsheet as CSV")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return Result{}, errors.New("is empty; check that the export worked")
	}
	out := &output{Options: opts, source: filename}
	if err := out.read(bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))); err != nil {
		return Result{}, err
	}
	if len(out.jobs) == 0 {
		out.notef(0, "the source has no jobs")
	}
	text, err := out.render()
	notes := out.notes
	for _, j := range out.jobs {
		notes = append(notes, j.notes...)
	}
	order.StableBy(notes, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
	return Result{YAML: text, Jobs: len(out.jobs), Notes: withoutRepeats(notes)}, err
}

func (o *output) read(data []byte) error {
	if o.Format == XML || o.Format == "" && bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		return o.readXML(data) // which may declare its own encoding
	}
	line := 0
	for text := range bytes.Lines(data) {
		if line++; !utf8.Valid(text) {
			return fmt.Errorf("line %d is not UTF-8; save the file with the UTF-8 encoding", line)
		}
	}
	text := string(data)
	switch _, isCSV := findHeader(text); {
	case o.Format == CSV || o.Format == "" && isCSV:
		return o.readCSV(text)
	case o.Format == "" || o.Format == Crontab || o.Format == SystemCrontab:
		return o.readCrontab(text)
	}
	return fmt.Errorf("unknown format %q; use xml, csv, crontab or cron.d", o.Format)
}

// notes collects what needs a person.
type notes []Note

func (n *notes) notef(line int, format string, args ...any) {
	*n = append(*n, Note{Line: line, Text: printable(fmt.Sprintf(format, args...))})
}

func withoutRepeats(all []Note) []Note {
	seen := map[Note]bool{}
	var distinct []Note
	for _, note := range all {
		if !seen[note] {
			seen[note] = true
			distinct = append(distinct, note)
		}
	}
	return distinct
}
