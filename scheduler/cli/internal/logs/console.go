package logs

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
)

// console writes "time level replica job message", and then the other fields.
func console(out io.Writer, printer *show.Printer) io.Writer {
	paint := func(style show.Style, suffix string) zerolog.Formatter {
		return func(value any) string {
			if value == nil {
				return ""
			}
			return printer.Paint(style.Text(fmt.Sprintf("%s%s", value, suffix)))
		}
	}
	return zerolog.ConsoleWriter{
		Out: out, NoColor: !printer.Colour, TimeFormat: "15:04:05.000",
		PartsOrder:    []string{zerolog.TimestampFieldName, zerolog.LevelFieldName, "replica", "job", zerolog.MessageFieldName},
		FieldsExclude: []string{"replica", "job"},
		FormatPrepare: shorten,
		FormatPartValueByName: func(value any, name string) string {
			if name == "job" {
				return paint(show.Bold, ":")(value)
			}
			return paint(show.Cyan, "")(value)
		},
		FormatMessage:       paint(show.Plain, ""),
		FormatFieldName:     paint(show.Dim, "="),
		FormatFieldValue:    paint(show.Plain, ""),
		FormatErrFieldName:  paint(show.Dim, "="),
		FormatErrFieldValue: paint(show.Red, ""),
	}
}

// shorten takes out of a line what a person has no use for.
func shorten(line map[string]any) error {
	if status, ok := line["status"].(string); ok && line[zerolog.MessageFieldName] == status {
		delete(line, "status")
	}
	if line["attempt"] == json.Number("1") {
		delete(line, "attempt")
	}
	if text, ok := line["duration"].(string); ok {
		if length, err := time.ParseDuration(text); err == nil {
			line["duration"] = show.Duration(length)
		}
	}
	return nil
}
