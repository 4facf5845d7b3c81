package scheduler

import (
	"bytes"
	"time"

	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// rereadEvery bounds how long a replica goes by what it knows of an idle job.
	rereadEvery = 5 * time.Minute
	// recheckDamaged is how soon a record that was mended by hand is noticed.
	recheckDamaged = 10 * time.Second
	// maxHeadStart is how far back a job that has no record may start.
	maxHeadStart = 10 * time.Second
)

// step does the next thing that a job needs, if any.
func (l *loop) step(j *job) {
	if j.hold != nil && j.hold.lost() {
		l.reportLoss(j)
	}
	switch {
	case j.calling:
		j.touched = true
	case j.forgotten:
		l.restore(j)
	case j.write != nil:
		l.resend(j)
	case j.hold != nil:
		// Once the lock is lost, nothing is written but how its runs ended.
		if !j.hold.lossReported || !j.hold.running() {
			l.decide(j)
		}
	case j.removed:
		l.forget(j)
	case !j.follows:
	case !l.health.Claiming:
		l.park(j)
	case j.stale && j.rank > 0 && l.swamped():
		l.postpone(j)
	case j.stale:
		l.read(j)
	default:
		l.decide(j)
	}
	l.freeUnusedSlots(j)
}

// A desk is the memory of the latest decision, which the next one uses again.
type desk struct {
	decision plan.Decision
	attempts []plan.Attempt
	encoded  []byte
}

// decide asks the plan about a job, and writes its answer if that changes anything.
func (l *loop) decide(j *job) {
	decision, record := &l.desk.decision, &l.desk.decision.Record
	err := record.Decode(j.entry.Record)
	if l.setDamaged(j, err); err != nil {
		j.stale = true
		l.agenda.add(j, l.now.Add(recheckDamaged))
		return
	}
	if !j.announced {
		l.reportFollowed(j, record)
	}
	if j.hold == nil && j.entry.Holder != "" {
		l.watchHolder(j, record)
		return
	}

	input := plan.Input{
		Job: j.def.Compiled, Standing: j.standing, Record: *record, Token: j.entry.Version.Token, Replica: l.ID,
		Now: l.now, Since: l.startOf(j), Floor: j.def.since, Agreed: l.agreed, Doubt: l.doubt,
		Requests: l.requestsFor(j), Room: l.room(j), Spare: decision.Notes,
	}
	if j.hold != nil {
		l.desk.attempts = j.hold.appendReports(l.desk.attempts[:0])
		input.Attempts, input.Checkpoint = l.desk.attempts, j.hold.checkpoint()
	}
	lost := j.hold != nil && j.hold.lost()
	if lost { // another replica may have dealt with everything since, even if the store has forgotten that
		input.Standing, input.Requests = plan.Retired, nil
	}
	*decision = plan.Decide(&input)
	j.backlog = len(decision.Record.Pending) > 0 || decision.Record.Backfill.At != 0
	if lost {
		decision.Wake = l.now
	}
	l.desk.encoded = decision.Record.EncodeIn(l.desk.encoded)
	if input.Checkpoint != nil || !bytes.Equal(l.desk.encoded, j.entry.Record) {
		l.commit(j, decision, bytes.Clone(l.desk.encoded))
	} else {
		l.rest(j, decision.Wake, decision.Blocked)
	}
}

// startOf returns the moment from which a job's timing counts, if it is new to the record.
func (l *loop) startOf(j *job) state.Time {
	switch {
	case j.def.dynamic():
		return j.def.since
	case len(j.entry.Record) > 0:
		return j.since
	}
	// It may have had a record, and runs, that the store lost and nobody restored.
	return max(j.since, state.TimeOf(l.epoch), l.storeNow.Add(-maxHeadStart))
}

// rest leaves a job that has nothing to write until the plan wants to be asked again.
func (l *loop) rest(j *job, wake state.Time, blocked bool) {
	if blocked {
		l.wait(j)
	} else {
		j.unblock()
	}
	// The first-ranked replica claims on what it knows. The others expect it to
	// have done so, and look.
	j.stale = j.rank > 0 && !blocked
	wake = j.look(wake)
	if limit := l.now.Add(rereadEvery); wake == 0 || wake > limit {
		// Idle jobs are read in groups, each at its own point of the period. All at
		// once, a large table would hold up the jobs that are due.
		const groups, period = 30, state.Time(rereadEvery / time.Millisecond)
		point := state.Time(j.def.Fingerprint%groups) * (period / groups)
		wake, j.stale = limit-(limit-point)%period, !blocked
	}
	l.agenda.add(j, state.Sooner(wake, j.slotExpiry))
}

// watchHolder decides when to look again at a job that another replica holds.
func (l *loop) watchHolder(j *job, record *state.Record) {
	const soon, later = 50 * time.Millisecond, time.Second
	wake := j.look(max(j.heldUntil+1, l.now.Add(soon)))
	switch due := plan.NextDue(j.def.Compiled, record.Watermark); {
	case l.awaitsRequest(j, record):
		wake = min(wake, j.look(l.now.Add(soon)))
	case due > l.now:
		wake = min(wake, j.look(due))
	case due != 0: // the holder is about to deal with it, or to leave it to us
		wake = min(wake, j.look(l.now.Add(min(max(l.now.Sub(due), soon), later))))
	}
	// The holder may leave work behind when it lets go.
	if j.rank == 0 || j.def.Retry.Attempts > 1 || len(record.Pending) > 0 || record.Backfill.At != 0 {
		wake = min(wake, l.now.Add(later))
	}
	j.stale = true
	j.unblock()
	l.agenda.add(j, wake)
}
