// Package logs sets up the process's log on stderr. No line of it shows a secret.
package logs

import (
	"context"
	"io"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/config"
)

// New returns the logger that the settings ask for, and sends go-redis's own
// lines to it at the debug level.
func New(settings config.Log, secrets config.Secrets) zerolog.Logger {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	var out io.Writer = os.Stderr
	if stderr := show.New(os.Stderr); settings.Format == "console" || settings.Format != "json" && stderr.Terminal {
		zerolog.DurationFieldFormat = zerolog.DurationFormatString
		out = console(os.Stderr, stderr)
	}
	level, _ := zerolog.ParseLevel(settings.Level) // the file's reader has checked it
	log := zerolog.New(redacting(out, secrets)).Level(level).With().Timestamp().Logger()
	redis.SetLogger(redisLog{log})
	return log
}

// Silence drops go-redis's own lines, for a command that reports its errors itself.
func Silence() { redis.SetLogger(redisLog{zerolog.Nop()}) }

type redisLog struct{ log zerolog.Logger }

func (r redisLog) Printf(_ context.Context, format string, args ...any) {
	r.log.Debug().Msgf(format, args...)
}
