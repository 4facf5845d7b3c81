package scheduler

import (
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/internal/roster"
)

const (
	// abortGrace is how long cancelled handlers have to return.
	abortGrace = 10 * time.Second
	// recordGrace is how long the last outcomes wait for a store that does not answer.
	recordGrace = 5 * time.Second
)

// shutdown is how far the replica has got with stopping.
type shutdown struct {
	// holding counts the locks that it has yet to give up.
	holding int
	aborted bool
	// giveUpAt, if set, is when the loop ends whatever is left.
	giveUpAt   time.Time
	drainTimer *time.Timer
}

// drain stops the replica from starting anything. Its runs keep their locks.
func (l *loop) drain() {
	if l.health.Draining {
		return
	}
	l.health.Draining, l.health.Claiming = true, false
	l.serving.Store(false)
	l.log.Info().Int("running", l.health.Running).Msg("draining")
	l.session.Wish(func(w *roster.Wishes) { w.Draining = true })
	for _, j := range l.jobs {
		l.place(j, false)
	}
	if l.Drain > 0 {
		l.drainTimer = time.AfterFunc(l.Drain, func() { l.inbox.post(l.abort) })
	}
}

// abort cancels the runs. They keep their locks until they return.
func (l *loop) abort() {
	if l.drain(); l.aborted {
		return
	}
	l.aborted = true
	l.giveUpIn(abortGrace)
	if l.health.Running > 0 {
		l.log.Warn().Int("running", l.health.Running).Msg("cancelling the runs that are left")
	}
	for _, j := range l.jobs {
		if j.hold != nil {
			j.hold.cancel(jobs.ErrShutdown)
		}
	}
}

func (l *loop) giveUpIn(grace time.Duration) {
	if at := time.Now().Add(grace); l.giveUpAt.IsZero() || at.Before(l.giveUpAt) {
		l.giveUpAt = at
	}
}

// drained reports whether the loop should end.
func (l *loop) drained() bool {
	switch {
	case !l.health.Draining:
		return false
	case l.holding == 0 && l.writing == 0:
		return true
	case l.health.Running == 0:
		l.giveUpIn(recordGrace)
	case !l.aborted:
		l.giveUpAt = time.Time{} // a claim that was on its way has started a run
	}
	return !l.giveUpAt.IsZero() && !time.Now().Before(l.giveUpAt)
}

// abandon leaves whatever could not be finished to its lease, and so to the other replicas.
func (l *loop) abandon() {
	l.serving.Store(false)
	if l.drainTimer != nil {
		l.drainTimer.Stop()
	}
	for _, j := range l.jobs {
		if j.write != nil {
			l.logUnrecorded(j.write, "the store did not answer before the replica stopped")
		}
		if j.hold != nil && j.hold.running() {
			l.log.Error().Str("job", j.def.Name).Msg("a handler did not return when it was cancelled, and is left behind")
		}
		l.letGo(j)
	}
	l.log.Info().Msg("stopped")
}
