package solocron_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler/config"
)

// files returns the text of the project's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		text, err := os.ReadFile(path)
		found[path] = string(text)
		return err
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("%d %s files, %v", len(found), extension, err)
	}
	return found
}

// eachMatch calls check with the first group of each match in each page.
func eachMatch(t *testing.T, pattern string, check func(page, match string)) {
	t.Helper()
	expression, matches := regexp.MustCompile(pattern), 0
	for page, text := range files(t, ".md") {
		for _, match := range expression.FindAllStringSubmatch(text, -1) {
			check(page, match[1])
			matches++
		}
	}
	if matches == 0 {
		t.Fatalf("no page has %s", pattern)
	}
}

func TestTheManualsYAMLLoads(t *testing.T) {
	handlerName := regexp.MustCompile(`\bhandlers?: \[?([\w.-]+)`)
	eachMatch(t, "(?s)```yaml\n(.*?)```", func(page, block string) {
		handlers := jobs.NewRegistry()
		builtin.Register(handlers, builtin.Options{})
		for _, match := range handlerName.FindAllStringSubmatch(block, -1) {
			if !handlers.Has(match[1]) { // one that the reader writes
				jobs.Register(handlers, match[1], func(context.Context, *jobs.Run, map[string]any) error { return nil })
			}
		}
		options := config.Options{Handlers: handlers, AllowUnset: true, StoreOptional: true}
		if _, err := config.Parse(page, []byte(block), options); err != nil {
			t.Errorf("%v\nin:\n%s", err, block)
		}
	})
}

func TestTheManualsGoIsCodeThatCompiles(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var source strings.Builder
	for _, code := range files(t, ".go") {
		source.WriteString(squeeze(code) + "\n")
	}
	eachMatch(t, "(?s)```go\n(.*?)```", func(page, block string) {
		if !strings.Contains(source.String(), squeeze(block)) {
			t.Errorf("%s: no Go file has this code:\n%s", page, block)
		}
	})
}

func TestTheTestsThatTheManualNamesExist(t *testing.T) {
	var source strings.Builder
	for _, code := range files(t, ".go") {
		source.WriteString(code)
	}
	eachMatch(t, "`(Test[A-Z]\\w+)`", func(page, name string) {
		if !strings.Contains(source.String(), "func "+name+"(") {
			t.Errorf("%s: there is no %s", page, name)
		}
	})
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages := files(t, ".md")
	eachMatch(t, `\]\(([^):]+)\)`, func(page, link string) {
		file, anchor, _ := strings.Cut(link, "#")
		target := page
		if file != "" {
			target = filepath.Join(filepath.Dir(page), file)
		}
		if _, err := os.Stat(target); err != nil {
			t.Errorf("%s: %v", page, err)
		}
		for _, match := range heading.FindAllStringSubmatch(pages[target], -1) {
			if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
				return
			}
		}
		if anchor != "" {
			t.Errorf("%s: %s has no heading %q", page, target, anchor)
		}
	})
}
