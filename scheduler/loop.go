package scheduler

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/internal/alarm"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/janitor"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// The loop is the one goroutine that owns a replica's jobs. It never waits for
// the store or for a handler: other goroutines do, and post what came of it.
type loop struct {
	Options
	instance string
	log      zerolog.Logger
	store    *state.Store
	keeper   *lease.Keeper
	clock    *roster.Clock
	session  *roster.Session
	janitor  *janitor.Janitor
	hooks    hooks
	inbox    *mailbox[func()]
	returned *mailbox[*attempt]

	// base is the parent of handlers' contexts. background ends with the loop,
	// which then waits for its children.
	base, background context.Context
	children         sync.WaitGroup

	serving  atomic.Bool
	minLease atomic.Int64

	// The rest belongs to the loop's goroutine.
	now, storeNow state.Time // as of its last waking
	wokeAt        time.Time
	table         *table
	dynamic       map[string]*state.Definition
	jobs          map[string]*job
	// departed are the jobs that a reload removed, kept in case the store forgets their last runs.
	departed  map[string]*job
	agenda    agenda
	touched   []*job // to step now
	parked    []*job // to step after the next poll
	postponed []*job // to step once the replica is not swamped
	health    Health
	desk      desk
	ahead     forecast
	outcomes  outcomes
	cluster
	traffic
	capacity
	shutdown
}

func newLoop(options Options) *loop {
	l := &loop{
		Options:  options,
		instance: options.ID + "#" + rand.Text()[:8],
		log:      options.Logger.With().Str("replica", options.ID).Logger(),
		store:    state.NewStore(options.Store, options.Namespace),
		keeper:   lease.NewKeeper(options.Store, options.ID),
		clock:    roster.NewClock(options.Clock),
		hooks:    newHooks(options.Hooks),
		inbox:    newMailbox[func()](),
		returned: newMailbox[*attempt](),
		dynamic:  map[string]*state.Definition{},
		jobs:     map[string]*job{},
		departed: map[string]*job{},
		agenda:   newAgenda(),
		traffic:  traffic{idleSender: make(chan *batch)},
		capacity: newCapacity(),
	}
	l.session = roster.NewSession(l.store, l.keeper, l.clock, state.Member{
		Instance: l.instance, ID: l.ID, Version: l.Version, Labels: l.Labels,
		Dynamic: l.DynamicHandlers, MaxRunning: l.MaxRunning,
	})
	l.janitor = janitor.New(janitor.Options{Store: l.store, Clock: l.clock, Instance: l.instance, HistoryRuns: l.HistoryRuns, Log: l.log})
	return l
}

func (l *loop) run(stop <-chan struct{}, updates <-chan roster.Update) error {
	defer l.abandon()
	timer := alarm.New()
	defer timer.Close()
	returned := l.returned.filled
	for {
		var update *roster.Update
		select {
		case <-timer.C:
		case <-returned:
		case <-l.inbox.filled:
		case polled := <-updates:
			update = &polled
		case <-stop:
			stop = nil
			l.inbox.post(l.drain)
		}

		l.readClock()
		if update != nil {
			if err := l.polled(update); err != nil {
				return err
			}
		}
		l.health.Claiming = l.ready && l.presence.Err() == nil && !l.health.Draining
		l.serving.Store(l.health.Claiming)
		for a := range l.returned.drain {
			l.finished(a)
		}
		l.readInbox()
		l.work()
		if l.drained() {
			return nil
		}
		sleep := l.sleep()
		if returned = l.returned.filled; l.outcomes.yielding() {
			// More outcomes would only wait, but the room that their runs free must not wait long.
			returned, sleep = nil, min(sleep, shortYield)
		}
		timer.Reset(sleep)
	}
}

func (l *loop) readInbox() {
	for do := range l.inbox.drain {
		do()
	}
}

func (l *loop) readClock() {
	l.wokeAt = time.Now()
	l.now, l.storeNow = state.TimeOf(l.clock.Now()), state.TimeOf(l.clock.Store())
}

// work steps every job that needs it, and sends the operations that come of that.
func (l *loop) work() {
	l.sendPlanned()
	l.agenda.wakeDue(l.now, l.touch)
	l.stepTouched()
	l.recordOutcomes()
	l.resumePostponed()
	l.admit()
	l.fetchSlots()
	l.flush()
	l.planAhead()
	l.reportRestored()
}

// sleep returns how long the loop has nothing to do, unless it is told otherwise.
func (l *loop) sleep() time.Duration {
	if len(l.touched) > 0 {
		return 0
	}
	sleep := time.Minute // each poll wakes it, so a step of the clock is soon seen
	if next := l.agenda.next(); next != 0 {
		sleep = min(sleep, l.until(next)-l.lead(next))
	}
	if len(l.ahead.batches) > 0 {
		sleep = min(sleep, l.until(l.ahead.at))
	}
	if len(l.outcomes.jobs) > 0 {
		sleep = min(sleep, time.Until(l.recordAt()))
	}
	if !l.giveUpAt.IsZero() {
		sleep = min(sleep, time.Until(l.giveUpAt))
	}
	return sleep
}

func (l *loop) until(at state.Time) time.Duration { return at.Time().Sub(l.clock.Now()) }

// touch has a job stepped in this turn of the loop.
func (l *loop) touch(j *job) {
	if !j.queued {
		j.queued, l.touched = true, append(l.touched, j)
	}
}

func (l *loop) stepTouched() {
	prefetch(l.touched)
	for i := 0; i < len(l.touched); i++ { // a step may touch more
		j := l.touched[i]
		j.queued = false
		l.step(j)
	}
	clear(l.touched)
	l.touched = l.touched[:0]
}

// park puts a job aside until the store has been polled again.
func (l *loop) park(j *job) {
	if len(l.parked) == 0 && l.health.Claiming { // polls are rare while all seems well
		time.AfterFunc(roster.RetryEvery, l.session.Poke)
	}
	if !j.parked {
		j.parked, l.parked = true, append(l.parked, j)
	}
}

func (l *loop) unpark() {
	for _, j := range l.parked {
		j.parked = false
		l.touch(j)
	}
	l.parked = nil
}
