package scheduler

import (
	"maps"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// rankDelay is how long each rank leaves a job to the one ahead of it.
	rankDelay = 100 * time.Millisecond
	// lookGrid, in ms, lets the looks at firings that are close together share a round trip.
	lookGrid = 50
	// keepDeparted is how long a removed job's entry can be put back. The janitor keeps its record for longer.
	keepDeparted = 24 * time.Hour
)

// A job is the loop's knowledge of one job. Only the loop touches it.
type job struct {
	// def stays set while a removed job's runs finish.
	def     *definition
	removed bool
	leftAt  state.Time // when it became one of the departed

	standing plan.Standing
	// follows is whether the replica keeps an eye on the job, at its rank.
	follows bool
	rank    int
	// since is when the job's present timing became the one to follow.
	since state.Time

	// entry is the newest that the replica has seen. It is never replaced by an
	// older one, since a store that lost data gets it back.
	entry     driver.Entry
	heldUntil state.Time // if another replica holds it
	stale     bool       // read it before deciding
	forgotten bool       // restore it before anything else
	damaged   bool
	backlog   bool // runs were waiting when it was last decided
	announced bool // JobFollowed has been sent

	// A job has one operation in the store at a time.
	calling bool
	// write is set until the store has applied or refused it.
	write *write
	// hold is set while the replica has the lock, or has yet to give it up.
	hold *hold
	// touched says that something happened during the call.
	touched bool

	wake                      state.Time
	queued, parked, postponed bool
	admission
}

// look returns when this replica should look at something that is due at a time.
func (j *job) look(due state.Time) state.Time {
	if due == 0 || j.hold != nil || j.rank == 0 {
		return due
	}
	return (due.Add(time.Duration(j.rank)*rankDelay) + lookGrid - 1) / lookGrid * lookGrid
}

// redefine brings a job into line with the table and the dynamic definitions.
func (l *loop) redefine(name string) {
	def := l.table.jobs[name]
	if stored := l.dynamic[name]; def == nil && stored != nil {
		def = l.defineDynamic(name, stored)
	}
	j := l.jobs[name]
	if back := l.departed[name]; back != nil && def != nil {
		if delete(l.departed, name); !l.longGone(back) {
			j, l.jobs[name], back.announced = back, back, false
		}
	}
	switch {
	case j == nil && def == nil:
		return
	case j == nil:
		j = &job{def: def}
		l.jobs[name] = j
	case def == nil:
		if !j.removed && !j.def.dynamic() {
			l.janitor.Removed(name, l.now)
		}
		j.removed = true
		l.touch(j) // it is forgotten as soon as it is idle
	default:
		if def.Fingerprint != j.def.Fingerprint || def.since != j.def.since {
			j.follows = false // so that placing it looks at it afresh
		}
		if def.Timing != j.def.Timing {
			j.standing = plan.Retired
		}
		j.def, j.removed = def, false
	}
	l.place(j, false)
}

// place finds a job's standing and rank. If they changed, or the replica has
// been away, what it knows of the job is stale.
func (l *loop) place(j *job, away bool) {
	standing, rank := plan.Retired, 0
	if l.view != nil && !j.removed {
		standing, rank = l.view.Place(l.instance, j.def.Compiled, j.def.dynamic())
	}
	if l.health.Draining {
		standing = min(standing, plan.Outdated)
	}
	// Two replicas are enough to watch a job: the others move up when one of
	// them dies. But both may be alive and full.
	follows := standing == plan.Current && (rank < 2 || l.view.Limited())
	if standing == plan.Current && j.standing != plan.Current {
		j.since = l.storeNow
	}
	moved := standing != j.standing || follows != j.follows || rank != j.rank
	j.standing, j.follows, j.rank = standing, follows, rank
	if moved || away {
		l.refresh(j)
	}
}

// refresh has a job read and decided again, in its rank's turn.
func (l *loop) refresh(j *job) {
	switch j.stale = true; {
	case j.hold != nil || j.calling || j.follows && j.rank == 0:
		l.touch(j)
	case j.follows:
		l.agenda.add(j, state.Sooner(j.wake, j.look(l.now)))
	}
}

// learn takes in an entry that the store showed.
func (l *loop) learn(j *job, entry driver.Entry) {
	if entry.Version.Compare(j.entry.Version) < 0 && !j.damaged {
		l.markForgotten(j)
		return
	}
	j.entry, j.heldUntil, j.stale = entry, l.now.Add(entry.TTL), false
}

// markForgotten has a job's entry put back into the store.
func (l *loop) markForgotten(j *job) {
	if !j.forgotten && !j.damaged && len(j.entry.Record) > 0 {
		j.forgotten = true
		l.unrestored++
		l.touch(j)
	}
}

func (l *loop) forget(j *job) {
	if l.jobs[j.def.Name] == j {
		delete(l.jobs, j.def.Name)
		if !j.def.dynamic() && !j.damaged { // a dynamic job that is made again starts from then
			l.departed[j.def.Name], j.leftAt = j, l.now
		}
		l.setDamaged(j, nil)
		l.emit(Event{Kind: JobRemoved, At: l.now.Time(), Job: j.def.Name})
	}
}

func (l *loop) longGone(j *job) bool { return l.now.Sub(j.leftAt) > keepDeparted }

func (l *loop) pruneDeparted() {
	maps.DeleteFunc(l.departed, func(_ string, j *job) bool { return l.longGone(j) })
}
