package config

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/lazy"
)

// bareStart is how a schedule starts that YAML cannot read without quotes: with
// @, or with a * that is not an alias.
const bareStart = `(?:@[a-zA-Z]|\*[ /])`

// bareSchedules find those after a key, after a dash, and inside brackets. The
// first group is the schedule.
var bareSchedules = []func() *regexp.Regexp{
	lazy.Regexp(`^[ -]*(?:schedule:|cron:|-) +(` + bareStart + `[^#\r\n]*)`),
	lazy.Regexp(`\b(?:schedule|cron): +(?:\[ *(?:(?:"[^"]*"|'[^']*'), *)*)?((?:` + bareStart + `|[0-9][^,\]}#"']* \?)(?:[^,\]}#\r\n]|,[0-9A-Z])*)`),
}

// quoteSchedules is for a file that is not valid YAML. It reports the schedules
// that need quotes, and returns the file with them quoted so that its other
// mistakes can be found too. It returns nil if there are none.
func (r *reader) quoteSchedules(data []byte) []byte {
	var quoted []byte
	number := int32(0)
	for line := range bytes.Lines(data) {
		number++
		for start, end := findBareSchedule(line); start < end && !r.errors.full(); start, end = findBareSchedule(line) {
			text := strings.TrimRight(string(line[start:end]), " \t")
			r.errors.addf(number, "YAML cannot read this schedule without quotes; write %s", document.Quote(text))
			line = bytes.Join([][]byte{line[:start], line[start+len(text):]}, []byte(strconv.Quote(text)))
		}
		quoted = append(quoted, line...)
	}
	if len(r.errors.list) == 0 {
		return nil
	}
	return quoted
}

func findBareSchedule(line []byte) (start, end int) {
	const longestLine = 2000
	if len(line) > longestLine || !bytes.ContainsAny(line, "@*?") || bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
		return 0, 0
	}
	if match := bareSchedules[0]().FindSubmatchIndex(line); match != nil {
		return match[2], match[3]
	}
	if match := bareSchedules[1]().FindSubmatchIndex(line); match != nil && bytes.ContainsAny(line[:match[2]], "{[") {
		return match[2], match[3]
	}
	return 0, 0
}
