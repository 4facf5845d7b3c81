package scheduler

import (
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// staleAfter is how old a write that had to be repeated may be for its runs to
// start. After that the plan chooses again, since newer firings may be due.
const staleAfter = time.Second

// noVersion is one that no entry ever has.
var noVersion = driver.Version{Seq: 1}

// A write is a decision on its way into the store. Until the store applies or
// refuses it, the job sends nothing else, and may only send it again.
type write struct {
	op       driver.Op
	def      *definition
	decided  time.Time
	repeated bool

	notes []plan.Note
	// active are the record's runs, the last few of which are to start.
	active      []state.Run
	starts      int
	checkpoint  string
	lastSuccess state.Time
	saves       []save
	wake        state.Time
	blocked     bool
}

var spareWrites = sync.Pool{New: func() any { return new(write) }}

// commit sends a decision to the store, as a claim, a write under the lock or a release.
func (l *loop) commit(j *job, decision *plan.Decision, record []byte) {
	w := spareWrites.Get().(*write)
	*w = write{
		def: j.def, notes: append(w.notes[:0], decision.Notes...),
		active: append(w.active[:0], decision.Record.Active...), starts: decision.Starts,
		checkpoint: decision.Record.Checkpoint, lastSuccess: decision.Record.LastSuccess,
		wake: decision.Wake, blocked: decision.Blocked,
		op: driver.Op{Key: l.store.JobKey(j.def.Name), Version: j.entry.Version, Write: driver.Replace, Record: record, Keep: l.HistoryRuns},
	}
	w.op.Append = decision.Lines()
	switch h := j.hold; {
	case h == nil:
		w.op.Kind, w.op.Match, w.op.Holder, w.op.Epoch = driver.Acquire, true, l.keeper.NewHolder(), l.epoch
		if len(w.active) > 0 {
			w.op.Lease = max(j.def.Lease, time.Duration(l.minLease.Load()))
		}
	case len(w.active) > 0:
		w.op.Kind, w.op.Holder, w.op.Lease, w.saves = driver.Renew, h.holder, h.length, h.takeSaves()
	default:
		w.op.Kind, w.op.Holder, w.saves = driver.Release, h.holder, h.takeSaves()
		_ = h.lease.Stop() // the store says whether it was still ours
		if h.running() {   // a forced cancel: the handler must not wait for the answer to hear of it
			h.cancel(jobs.ErrCancelled)
		}
	}
	j.write = w
	l.writing++
	l.reserved += w.starts
	l.call(j, w.op)
}

// resend repeats a write whose fate is not known.
func (l *loop) resend(j *job) {
	w := j.write
	if w.op.Kind == driver.Acquire {
		if !l.ready || l.presence.Err() != nil {
			l.park(j)
			return
		}
		if !w.op.Epoch.Equal(l.epoch) {
			// It was decided without knowing what the loss of data puts in doubt, so it
			// must not be applied now. A repeat still tells whether it was before.
			w.op.Epoch, w.op.Version = l.epoch, noVersion
		}
	}
	w.repeated = true
	l.call(j, w.op)
	j.touched = true // whatever woke the job has yet to be decided
}

// written takes in the store's answer to a job's write, which was last sent at the given time.
func (l *loop) written(j *job, result *driver.Result, sent time.Time) {
	w := j.write
	if w.decided.IsZero() {
		w.decided = sent
	}
	if result.Answer == driver.Unknown || result.Answer == driver.Reset {
		l.park(j)
		return
	}
	j.write = nil
	defer spareWrites.Put(w)
	l.writing--
	l.reserved -= w.starts

	// A renewal's first try may have been applied just before the lease ran out.
	lapsed := w.op.Kind == driver.Renew && result.Answer == driver.Refused
	if lapsed {
		j.hold.refused = true
		j.hold.cancel(jobs.ErrLockLost)
	}
	switch {
	case result.Answer == driver.Applied || lapsed && result.Entry.Version == w.op.Version.Next():
		l.applied(j, w, result.Entry.Version, sent)
		return
	case w.op.Kind == driver.Release:
		l.logUnrecorded(w, "the lock had passed to another replica")
		l.letGo(j)
		fallthrough
	case w.op.Kind == driver.Acquire:
		l.learn(j, result.Entry)
	}
	answerSaves(w.saves, jobs.ErrLockLost)
	l.touch(j)
}

// applied acts on a write that the store applied. A claim has the given version.
func (l *loop) applied(j *job, w *write, claimed driver.Version, sent time.Time) {
	j.entry = driver.Entry{Version: w.op.Version.Next(), Record: w.op.Record}
	if w.op.Kind == driver.Acquire {
		j.entry.Version = claimed
	}
	if !l.restored.Equal(l.epoch) {
		l.markForgotten(j) // it may have been applied before the loss
	}
	l.reportNotes(w)
	answerSaves(w.saves, nil)

	switch {
	case len(w.active) == 0:
		l.letGo(j)
	case j.hold == nil:
		j.entry.Holder = w.op.Holder
		l.take(j, w.op.Lease, sent)
	default:
		j.entry.Holder = w.op.Holder
		j.hold.lease.Wrote(j.entry.Version, j.entry.Record)
		l.alignAttempts(j.hold, w.active)
	}
	if w.starts > 0 {
		stale := w.repeated && (time.Since(w.decided) > staleAfter || w.op.Kind == driver.Acquire && w.decided.Before(l.epochNoticed))
		for _, run := range w.active[len(w.active)-w.starts:] {
			l.begin(j, w, run, stale)
		}
		if w.wake != 0 && w.wake <= l.now { // it started late; if it is quick, its release can deal with the next firing too
			w.wake = l.now.Add(shortYield)
		}
	}
	if l.rest(j, w.wake, w.blocked); j.touched || j.removed || w.wake != 0 && w.wake <= l.now || j.hold != nil && j.hold.lost() {
		j.stale = false
		l.touch(j)
	}
	l.freeUnusedSlots(j)
}

// alignAttempts makes the holder's attempts those of the record that it wrote.
func (l *loop) alignAttempts(h *hold, active []state.Run) {
	h.drop(func(a *attempt) bool {
		i := slices.IndexFunc(active, func(run state.Run) bool { return run.Firing == a.report.Firing && run.Attempt == a.run.Attempt })
		switch {
		case i < 0 || a.report.Ending == plan.NeverBegan:
			l.dismiss(a)
			return true
		case active[i].Stopped != 0:
			a.cancel(jobs.ErrCancelled)
		}
		if active[i].Stuck && !a.stuck && a.occupying {
			a.stuck = true
			l.health.Stuck++
		}
		return false
	})
}
