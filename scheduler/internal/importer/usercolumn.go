package importer

import (
	"path/filepath"
	"strings"

	"github.com/solocron/solocron/internal/lazy"
)

var (
	userName    = lazy.Regexp(`^[A-Za-z_][\w.-]{0,31}$`)
	usualUsers  = wordSet("root www-data nobody daemon apache postgres ubuntu ec2-user admin deploy app")
	usualTools  = wordSet("echo printf date curl wget find rm cp mv cat touch mkdir tar rsync docker kubectl git make java npm psql mysql pg_dump mysqldump logger mail")
	systemPaths = lazy.Regexp(`(^|/)(cron\.d/[^/]+|etc/crontab)$|\.cron\.?d$`)
)

// detectUserColumn tells a cron.d file from a user's crontab, and notes when it cannot be sure.
func (c *crontab) detectUserColumn(text string) bool {
	if c.Format != "" || systemPaths().MatchString(filepath.ToSlash(c.source)) {
		return c.Format != Crontab
	}
	var doubt Note
	sawCommand, number := false, 0
	for line := range strings.Lines(text) {
		number++
		_, rest, _ := splitEntry(strings.TrimSpace(line))
		switch word, after := cutWord(rest); {
		case word == "":
		case usualUsers[word] && after != "" && after[0] != '-':
			return true
		case after == "" || strings.ContainsAny(after[:1], "-<>|&'\"") || !userName().MatchString(word) || usualTools[word] || preamble[word] || wrappers[word]:
			sawCommand = true
		case doubt.Line == 0:
			doubt = Note{Line: number, Text: word}
		}
	}
	if !sawCommand && doubt.Line > 0 {
		c.notef(doubt.Line, "%s is read as a command; if it is a user column, import again with --format cron.d", quote(doubt.Text))
	}
	return false
}
