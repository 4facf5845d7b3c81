package scheduler

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/rs/zerolog"
)

// Slog returns an Options.Logger that writes to a slog.Logger.
func Slog(logger *slog.Logger) zerolog.Logger {
	level := zerolog.TraceLevel
	for level < zerolog.ErrorLevel && !logger.Enabled(context.Background(), slogLevel(level)) {
		level++
	}
	return zerolog.New(slogWriter{logger}).Level(level)
}

// slogLevel relies on both packages spacing their levels evenly.
func slogLevel(level zerolog.Level) slog.Level {
	if level == zerolog.NoLevel {
		return slog.LevelInfo
	}
	return slog.Level(level-zerolog.InfoLevel) * (slog.LevelWarn - slog.LevelInfo)
}

type slogWriter struct{ logger *slog.Logger }

func (w slogWriter) Write(line []byte) (int, error) { return w.WriteLevel(zerolog.NoLevel, line) }

func (w slogWriter) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(line)))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return 0, err
	}
	message, _ := fields[zerolog.MessageFieldName].(string)
	delete(fields, zerolog.MessageFieldName)
	delete(fields, zerolog.LevelFieldName)
	attrs := make([]slog.Attr, 0, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		attrs = append(attrs, slog.Any(key, fields[key]))
	}
	w.logger.LogAttrs(context.Background(), slogLevel(level), message, attrs...)
	return len(line), nil
}
