package logs

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/scheduler/config"
)

// redactor takes secrets out of the string values of JSON lines. It leaves keys
// and numbers alone, so a line stays valid whatever the password is.
type redactor struct {
	out     io.Writer
	secrets config.Secrets
	encoded [][]byte
}

func redacting(out io.Writer, secrets config.Secrets) io.Writer {
	r := &redactor{out: out, secrets: secrets}
	for _, secret := range secrets {
		var line bytes.Buffer
		log := zerolog.New(&line)
		log.Log().Str("", secret).Send()
		r.encoded = append(r.encoded, line.Bytes()[len(`{"":"`):line.Len()-len("\"}\n")])
	}
	return r
}

// jsonString matches a string, with its colon if it is a key. The level and the
// time match whole, since they are never a secret and readers depend on them.
var jsonString = lazy.Regexp(`"level":"[a-z]+"|"time":"[0-9TZ:.+-]+"|"(?:[^"\\]|\\.)*":?`)

func (r *redactor) Write(line []byte) (int, error) {
	clean := line
	if slices.ContainsFunc(r.encoded, func(secret []byte) bool { return bytes.Contains(line, secret) }) {
		clean = jsonString().ReplaceAllFunc(line, r.redact)
	}
	_, err := r.out.Write(clean)
	return len(line), err
}

func (r *redactor) redact(match []byte) []byte {
	var text string
	if json.Unmarshal(match, &text) != nil { // not a value
		return match
	}
	clean, _ := json.Marshal(r.secrets.Redact(text)) // a string always encodes
	return clean
}
