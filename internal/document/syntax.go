package document

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/internal/lazy"
)

// maxSearched is the largest text that is parsed repeatedly to find a line.
const maxSearched = 512 << 10

// syntaxHints gives the usual cause of each of the library's complaints.
var syntaxHints = []struct{ complaint, hint string }{
	{"cannot start any token", "indent with spaces, not tabs, and put quotes around a value that starts with @, % or `"},
	{"tab character", "indent with spaces, not tabs"},
	{"alphabetic or numeric", "a value that starts with * or & needs quotes"},
	{"unknown anchor", "define the anchor above, or put quotes around a value that starts with *"},
	{"mapping values", `check the indentation, and put quotes around a value that has ": " in it`},
	{"expected ',' or", "close the bracket, and inside brackets put quotes around a value with ${...}, ?, #, a comma or a bracket"},
	{"end of stream", "a quote is never closed; is the file cut short?"},
	{"node content", "a value is missing or needs quotes; is the file cut short?"},
	{"expected ':'", "write key: value, with a space after the colon; is the file cut short?"},
	{"escape", "a backslash in double quotes starts an escape; use single quotes"},
	{"hexdecimal", "a backslash in double quotes starts an escape; use single quotes"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "remove them, and save the file as UTF-8"},
	{"max depth", "flatten the values"},
	{"", "check the indentation and the quotes"},
}

var (
	libraryError = lazy.Regexp(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// For these the library names the line before the bracket that was left open.
	lineBefore = lazy.Regexp(`expected (',' or|node content|<document start>)`)
	// For these it names the start of the enclosing block, however far above.
	lineOfBlock = lazy.Regexp(`expected (key|'-' indicator)|tab character`)
)

// syntaxProblem explains an error of the YAML library, whose line is too high by shift.
func syntaxProblem(err error, data []byte, shift int) Problem {
	line, complaint := splitError(err)
	switch {
	case (line == 0 || lineOfBlock().MatchString(complaint)) && len(data) <= maxSearched:
		line = firstFailingLine(data, complaint)
	case lineBefore().MatchString(complaint):
		line += 1 - shift
	default:
		line -= shift
	}
	line = min(max(line, 0), bytes.Count(bytes.TrimRight(data, "\n"), []byte("\n"))+1)
	if strings.HasPrefix(complaint, "unknown anchor") {
		complaint = "unknown anchor" // its name may be a password that starts with *
	}
	return Problem{Line: line, Message: "not valid YAML (" + complaint + "); " + syntaxHint(complaint, data)}
}

func syntaxHint(complaint string, data []byte) string {
	switch { // what pasting from a web page brings along
	case bytes.HasPrefix(data, []byte("```")):
		return "remove the ``` lines around it"
	case bytes.Contains(data, []byte(":\u00a0")) || bytes.Contains(data, []byte("\n\u00a0")):
		return "the file has no-break spaces (U+00A0) where plain ones belong; replace them"
	}
	i := slices.IndexFunc(syntaxHints, func(h struct{ complaint, hint string }) bool { return strings.Contains(complaint, h.complaint) })
	return syntaxHints[i].hint
}

func splitError(err error) (line int, complaint string) {
	match := libraryError().FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1]) // 0 if there is none
	return line, match[2]
}

// firstFailingLine finds how many lines it takes to draw the complaint.
func firstFailingLine(data []byte, complaint string) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends), func(i int) bool {
		err := yaml.Unmarshal(data[:ends[i]], new(yaml.Node))
		return err != nil && strings.HasSuffix(err.Error(), complaint)
	})
}
