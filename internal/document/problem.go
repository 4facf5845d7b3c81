package document

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxProblems is how many mistakes are worth collecting from one input.
const MaxProblems = 1000

// Problem is one mistake.
type Problem struct {
	Line    int      // 0 if unknown
	Path    []string // the keys and indexes that lead to the value at fault
	Message string
}

// Text is the problem without its line.
func (p Problem) Text() string {
	if len(p.Path) == 0 {
		return p.Message
	}
	var text strings.Builder
	for i, step := range p.Path {
		if quoted := Quote(step); quoted[1:len(quoted)-1] != step {
			step = quoted
		}
		if _, err := strconv.Atoi(step); err == nil {
			step = "[" + step + "]"
		} else if i > 0 {
			step = "." + step
		}
		text.WriteString(step)
	}
	return text.String() + ": " + p.Message
}

// Problems is every mistake found in one input.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Text()
		if p.Line > 0 {
			lines[i] = fmt.Sprintf("line %d: %s", p.Line, lines[i])
		}
	}
	return strings.Join(lines, "\n")
}

// Err returns ps as an error, which is nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Addf records a mistake.
func (ps *Problems) Addf(line int32, path []string, format string, args ...any) {
	if len(*ps) < MaxProblems {
		*ps = append(*ps, Problem{int(line), append([]string(nil), path...), fmt.Sprintf(format, args...)})
	}
}
