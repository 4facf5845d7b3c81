package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/lazy"
)

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

// lookUp returns what ${reference} stands for.
func (r *reader) lookUp(reference string, line int32) (string, error) {
	if path, ok := strings.CutPrefix(reference, "file:"); ok && !strings.HasPrefix(path, "-") {
		return r.include(path, line)
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if !variableName().MatchString(name) { // not shown, since it may be a part of a password
		return "", errors.New("has a ${...} that is not a reference; write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for the characters themselves")
	}
	switch value, set := os.LookupEnv(name); {
	case value == "" && hasFallback:
		return fallback, nil
	case set:
		return value, nil
	default:
		return "", r.unset(line, fmt.Errorf("the variable %s is not set; set it, or give a default as in ${%s:-value}", name, name))
	}
}

// include returns a file's text without its last line end, which editors add
// and secrets do not have.
func (r *reader) include(path string, line int32) (string, error) {
	if text, known := r.included[path]; known {
		return text, nil
	}
	full := r.resolve(path)
	if info, err := os.Stat(full); err == nil && !info.Mode().IsRegular() { // a pipe could block for ever
		return "", fmt.Errorf("%s is not a regular file; name one", document.Quote(path))
	}
	data, err := readFile(full, MaxIncludeSize)
	if err != nil {
		return "", r.unset(line, fmt.Errorf("cannot read the file %s (%w); paths start from this file's folder", document.Quote(path), errors.Unwrap(err)))
	}
	if len(data) > MaxIncludeSize {
		return "", fmt.Errorf("the file %s is over the limit of %s; pass large data by its path", document.Quote(path), mebibytes(MaxIncludeSize))
	}
	if r.included == nil {
		r.included = map[string]string{}
	}
	r.included[path] = strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
	return r.included[path], nil
}

// unset decides whether it matters that a reference has no value.
func (r *reader) unset(line int32, err error) error {
	switch {
	case r.lenient:
	case r.opts.AllowUnset:
		cause, _, _ := strings.Cut(err.Error(), "; ")
		r.warnings.addf(line, "%s, so this value was not checked", cause)
	default:
		return err
	}
	return document.ErrUnknown
}

func (r *reader) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}
