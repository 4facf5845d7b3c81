package importer

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/solocron/solocron/internal/lazy"
)

var (
	javaMagic = []byte{0xAC, 0xED}
	// emptyJavaMap ends a serialised JobDataMap with no entries: a block of
	// eight bytes, the capacity and a size of zero, then two closing bytes.
	emptyJavaMap = lazy.Regexp(`7708[0-9a-f]{8}000000007800$`)
)

// data reads a JOB_DATA column, which holds properties or a serialised Java object.
func (r *row) data(column string, into *notes) jobData {
	text := r.text(column)
	blob := decodeBlob(text)
	serialised := bytes.HasPrefix(blob, javaMagic) || strings.HasPrefix(text, `\254\355`)
	if serialised && emptyJavaMap().MatchString(hex.EncodeToString(blob)) {
		return jobData{}
	}
	if serialised {
		into.notef(r.line, "%s is serialised Java and is not imported; copy the job data from your application into args", column)
		return jobData{opaque: digest(text)}
	}
	entries, ok := parseProperties(string(blob))
	if !ok {
		into.notef(r.line, "%s is neither properties nor their hex, and is not imported; copy the job data from your application into args", column)
		return jobData{opaque: digest(text)}
	}
	return jobData{entries: entries}
}

// decodeBlob undoes the ways in which database clients print bytes.
func decodeBlob(text string) []byte {
	digits := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(text), `\x`), "0x")
	if blob, err := hex.DecodeString(digits); err == nil {
		return blob
	}
	// Properties as Java stores them start with a comment.
	if blob, err := base64.StdEncoding.DecodeString(text); err == nil && (bytes.HasPrefix(blob, javaMagic) || bytes.HasPrefix(blob, []byte("#"))) {
		return blob
	}
	return []byte(text)
}

var (
	property       = lazy.Regexp(`^((?:[^\\=:\s]|\\.)+)\s*[=:]\s*(.*)$`)
	propertyEscape = lazy.Regexp(`(?:\\u[0-9a-fA-F]{4})+|\\.`)
)

// parseProperties reads what Java's Properties.store writes.
func parseProperties(text string) (map[string]string, bool) {
	// A client that prints a newline as an escape leaves one long comment.
	flattened := !strings.Contains(text, "\n") && strings.Contains(text, "=") && strings.HasPrefix(text, "#")
	if flattened || !utf8.ValidString(text) || strings.HasPrefix(text, "{") {
		return nil, false
	}
	entries := map[string]string{}
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(strings.TrimRight(line, "\r\n"), " \t")
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		match := property().FindStringSubmatch(line)
		if match == nil {
			return nil, false
		}
		entries[unescapeProperty(match[1])] = unescapeProperty(match[2])
	}
	return entries, true
}

func unescapeProperty(text string) string {
	return propertyEscape().ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) < len(`\u0000`) {
			if i := strings.Index("tnrf", escape[1:]); i >= 0 {
				return "\t\n\r\f"[i : i+1]
			}
			return escape[1:]
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern admits only hex
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
