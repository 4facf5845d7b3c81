package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/suggest"
	"github.com/solocron/solocron/scheduler/spec"
)

// checker puts lines to the mistakes found in what was decoded from root. It
// drops those that only follow from another: about a value that could not be
// decoded or expanded.
type checker struct {
	root     *document.Value
	problems document.Problems // starts with those of decoding
	warnings document.Problems
	own      int // how many of the problems came after decoding
}

// failf records a mistake at a key; "store.url" is a key within a key.
func (c *checker) failf(key, format string, args ...any) {
	c.fail(strings.Split(key, "."), fmt.Sprintf(format, args...))
}

func (c *checker) fail(path []string, message string) {
	if len(c.problems) < document.MaxProblems && c.judgeable(path) {
		c.problems.Addf(c.root.Nearest(path...).Line, path, "%s", c.root.Get(path[0]).Redact(message))
		c.own++
	}
}

func (c *checker) warnf(key, format string, args ...any) {
	if path := strings.Split(key, "."); c.judgeable(path) {
		c.warnings.Addf(c.root.Nearest(path...).Line, path, "%s", c.root.Get(path[0]).Redact(fmt.Sprintf(format, args...)))
	}
}

func (c *checker) judgeable(path []string) bool {
	if v := c.root.Get(path...); v != nil && v.Incomplete() || c.root.Nearest(path...).Kind == document.Unknown {
		return false
	}
	return !slices.ContainsFunc(c.problems[:len(c.problems)-c.own], func(p document.Problem) bool {
		n := min(len(p.Path), len(path))
		if !slices.Equal(p.Path[:n], path[:n]) {
			return false
		}
		// An unknown key in a mapping says nothing about the keys that are there.
		return len(p.Path) >= len(path) || c.root.Nearest(p.Path...).Kind != document.Map
	})
}

func (c *checker) addSpecErrors(err error) {
	errs, _ := errors.AsType[spec.Errors](err)
	for _, e := range errs {
		c.fail(e.Path, e.Message)
	}
}

// checkChoice reports whether value is one of the choices.
func checkChoice[T ~string](c *checker, key string, value T, choices []T) bool {
	fault := suggest.Choice(value, choices)
	if fault != "" {
		c.failf(key, "%s %s", document.Quote(string(value)), fault)
	}
	return fault == ""
}
