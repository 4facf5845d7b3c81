package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/order"
)

// Problem is one mistake or warning.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"` // 0 if it is about the whole file
	Message string `json:"message"`
}

// String returns "file:line: message".
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is the error for a file with mistakes, in the order of their lines.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// findings collects problems, each once however many jobs share its cause.
type findings struct {
	list []Problem
	seen map[Problem]bool
}

func (f *findings) full() bool { return len(f.list) >= document.MaxProblems }

// add records p, which is about subject if that is not empty.
func (f *findings) add(subject string, p document.Problem) {
	problem := Problem{Line: p.Line, Message: p.Text()}
	if subject != "" {
		problem.Message = subject + ": " + problem.Message
	}
	if f.seen[problem] || f.full() {
		return
	}
	if f.seen == nil {
		f.seen = map[Problem]bool{}
	}
	f.seen[problem] = true
	f.list = append(f.list, problem)
}

func (f *findings) addAll(problems document.Problems) {
	for _, p := range problems {
		f.add("", p)
	}
}

func (f *findings) addf(line int32, format string, args ...any) {
	f.add("", document.Problem{Line: int(line), Message: fmt.Sprintf(format, args...)})
}

// report returns the problems as they are shown.
func (f *findings) report(file string, secrets Secrets) Problems {
	problems := slices.Clone(f.list)
	order.StableBy(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if f.full() {
		problems = append(problems, Problem{Message: fmt.Sprintf("stopped after the first %d", len(problems))})
	}
	for i := range problems {
		problems[i].File, problems[i].Message = file, secrets.Redact(problems[i].Message)
	}
	return problems
}
