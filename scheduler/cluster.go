package scheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// cluster is what the loop knows from polling the store.
type cluster struct {
	contacted bool
	ready     bool
	presence  *lease.Lease
	view      *roster.View
	// agreed is when the view was last confirmed.
	agreed state.Time
	// away is set from the moment that the replica may have missed something
	// until it has looked at its jobs again.
	away bool

	epoch        time.Time
	epochNoticed time.Time // by the monotonic clock
	doubt        state.Time
	// unrestored counts the entries still to put back; restored is the epoch in which none was left.
	unrestored int
	restored   time.Time
	// overruled is set when an entry could not be put back, because an older one was held.
	overruled bool

	requests map[string][]request

	complaints map[string]time.Time
	toldSkew   time.Duration
	warnAt     time.Time // when to say that the replicas disagree
}

// A request counts until its entry's lease ends, by the monotonic clock.
type request struct {
	state.Request
	expires time.Time
}

// polled takes in a poll. It fails if the store is not one to run on.
func (l *loop) polled(update *roster.Update) error {
	if update.Presence == nil && errors.Is(update.Err, driver.ErrUnsafe) {
		return update.Err
	}
	if update.Presence != l.presence {
		l.presence, l.away, l.ready = update.Presence, true, false
	}
	l.logStoreHealth(update.Err)
	if update.Err == nil {
		if err := l.noteStatus(update.Status); err != nil {
			return err
		}
		if l.ready = update.Ready; l.ready {
			l.follow(update)
		}
	}
	l.unpark()
	l.reportHealth()
	return nil
}

func (l *loop) noteStatus(status driver.Status) error {
	first := !l.contacted
	if l.contacted = true; first {
		l.epoch = status.Epoch
		l.minLease.Store(int64(status.MinLease))
		l.children.Go(l.logFindings)
		return l.table.fits(status.MinLease)
	}
	if !status.Epoch.Equal(l.epoch) {
		l.epoch, l.epochNoticed, l.away = status.Epoch, time.Now(), true
		l.health.DataLosses++
		l.log.Warn().Msg("the store may have lost data; restoring what this replica knows before anything is claimed")
		for _, j := range l.jobs {
			l.markForgotten(j)
		}
		l.pruneDeparted()
		for _, j := range l.departed {
			l.markForgotten(j)
		}
	}
	return nil
}

// reportRestored lets the session tell the peers once every entry is back.
func (l *loop) reportRestored() {
	if l.unrestored == 0 && !l.restored.Equal(l.epoch) {
		l.restored = l.epoch
		l.session.Wish(func(w *roster.Wishes) { w.Restored, w.Incomplete = l.epoch, l.overruled })
		l.overruled = false
	}
}

// follow brings the jobs into line with a ready poll.
func (l *loop) follow(update *roster.Update) {
	for _, err := range update.Unreadable {
		l.complain(err, "something in the store cannot be read, and is left as it is")
	}
	moved := update.View != l.view
	if moved {
		l.logView(update.View)
	}
	if update.Doubt > l.doubt && update.Doubt >= state.TimeOf(l.epoch) {
		l.log.Warn().Time("until", update.Doubt.Time()).
			Msg("a replica did not come back after the store lost data; firings that it may have run count as lost")
	}
	l.view, l.agreed, l.doubt = update.View, update.Began, update.Doubt
	if moved || l.away {
		for _, j := range l.jobs {
			l.place(j, l.away)
		}
	}
	l.away = false
	l.useDynamic(update.Dynamic)
	l.useRequests(update.Requests, update.Sent)
}

func (l *loop) useRequests(posted []state.Request, read time.Time) {
	known := map[string]bool{}
	for _, requests := range l.requests {
		for _, r := range requests {
			known[r.ID] = true
		}
	}
	l.requests = map[string][]request{}
	for _, r := range posted {
		l.requests[r.Job] = append(l.requests[r.Job], request{r, read.Add(r.TTL)})
		if j := l.jobs[r.Job]; j != nil && !known[r.ID] {
			l.refresh(j)
		}
	}
}

// requestsFor returns the requests about a job that still count.
func (l *loop) requestsFor(j *job) (live []state.Request) {
	for _, r := range l.requests[j.def.Name] {
		if time.Now().Before(r.expires) {
			live = append(live, r.Request)
		}
	}
	return live
}

func (l *loop) awaitsRequest(j *job, record *state.Record) bool {
	return slices.ContainsFunc(l.requestsFor(j), func(r state.Request) bool { return !record.HasConsumed(r.ID) })
}
