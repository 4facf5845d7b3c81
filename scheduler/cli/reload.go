package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
)

const (
	pollInterval = time.Second
	// settleTime is how long a changed file must stay as it is before it is read.
	settleTime = time.Second
)

// A source is the file of running replicas, which it reloads.
type source struct {
	// takeUp is about how long the replicas need to let go of the old table and
	// read the new one's records. The memory that took is then given back.
	takeUp time.Duration

	app     *app
	hangups chan os.Signal
	options config.Options
	// settings are those that the process started with.
	settings config.Settings
	// seen is the file at the last look, and changedAt when it became so. That is
	// zero once it has been read.
	seen      os.FileInfo
	changedAt time.Time
}

func newSource(a *app) *source {
	s := &source{app: a, hangups: make(chan os.Signal, 1)}
	signal.Notify(s.hangups, syscall.SIGHUP) // before loading, so that an early one does not kill
	return s
}

// load reads the file for the first time.
func (s *source) load(options config.Options) (*config.Config, error) {
	s.seen, _ = os.Stat(s.app.configPath) // reading it says what is wrong
	s.options = options
	s.options.Handlers = s.app.handlers
	file, err := s.app.load(s.options)
	if err == nil {
		s.settings = file.Settings
		s.noteTable(file)
	}
	return file, err
}

func (s *source) noteTable(file *config.Config) {
	s.options.JobsRequired = len(file.Table.Jobs) > 0
	s.takeUp = time.Second + time.Duration(len(file.Table.Jobs))*30*time.Microsecond
}

// watch reloads the replicas on SIGHUP and when the file changes, until ctx ends.
func (s *source) watch(ctx context.Context, log zerolog.Logger, replicas []*scheduler.Scheduler) {
	if s.seen == nil || !s.seen.Mode().IsRegular() { // the example, or a pipe
		return
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	tidy := time.After(s.takeUp)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tidy:
			giveBackMemory()
			continue
		case <-s.hangups:
			s.changed()
		case <-ticker.C:
			if s.changed() || s.changedAt.IsZero() || time.Since(s.changedAt) < settleTime {
				continue
			}
		}
		s.reload(log, replicas)
		tidy = time.After(s.takeUp)
	}
}

// giveBackMemory returns to the system what taking up a table has left behind.
func giveBackMemory() {
	runtime.GC() // what a sync.Pool holds outlives one collection
	debug.FreeOSMemory()
}

// changed reports whether the file differs from the last look. It follows
// links, so it sees a ConfigMap's swap as another file.
func (s *source) changed() bool {
	was := s.seen
	now, _ := os.Stat(s.app.configPath) // nil while it is missing
	if was == nil && now == nil ||
		was != nil && now != nil && os.SameFile(was, now) && was.Size() == now.Size() && was.Mode() == now.Mode() && was.ModTime().Equal(now.ModTime()) {
		return false
	}
	s.seen, s.changedAt = now, time.Now()
	return true
}

func (s *source) reload(log zerolog.Logger, replicas []*scheduler.Scheduler) {
	file, err := config.Load(s.app.configPath, s.options)
	if s.changed() { // it is being written, and will be read when it settles
		return
	}
	s.changedAt = time.Time{}
	for _, replica := range replicas {
		if err != nil {
			replica.ReloadFailed(errors.New(s.app.secrets.Redact(err.Error())))
		} else {
			err = replica.Reload(file.Table)
		}
	}
	if err != nil {
		for mistake := range strings.SplitSeq(err.Error(), "\n") {
			log.Error().Str(zerolog.ErrorFieldName, mistake).Msg("reload failed; the old table keeps running")
		}
		return
	}
	s.noteTable(file)
	logWarnings(log, file)
	if sections := changedSections(s.settings, file.Settings); len(sections) > 0 {
		log.Warn().Str("sections", strings.Join(sections, ",")).Msg("these settings changed, and need a restart to take effect")
	}
	log.Info().Int("jobs", len(file.Table.Jobs)).Msg("reloaded")
}

// changedSections returns the keys, as in the file, under which the two differ.
func changedSections(was, now config.Settings) (keys []string) {
	before, after := reflect.ValueOf(was), reflect.ValueOf(now)
	for field, value := range before.Fields() {
		if !reflect.DeepEqual(value.Interface(), after.FieldByIndex(field.Index).Interface()) {
			keys = append(keys, field.Tag.Get("yaml"))
		}
	}
	return keys
}
