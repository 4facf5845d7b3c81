package scheduler

import (
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/plan"
)

// A hold is one acquisition of a job's lock, and the attempts made under it.
type hold struct {
	holder string
	length time.Duration
	lease  *lease.Lease

	// When the lock is lost the watchdog cancels the attempts itself, so that a
	// busy loop cannot delay the news. The loop changes them only under mu.
	mu       sync.Mutex
	attempts []*attempt

	// refused is set once the store has turned down a write under the lock.
	refused      bool
	saves        []save
	lossReported bool
}

// A save is a checkpoint that a handler waits to see written.
type save struct {
	data string
	done chan<- error
}

func answerSaves(saves []save, err error) {
	for _, s := range saves {
		s.done <- err
	}
}

// take starts to keep the lock that a job's entry says is ours.
func (l *loop) take(j *job, length time.Duration, sent time.Time) {
	h := &hold{holder: j.entry.Holder, length: length}
	h.lease = l.keeper.Keep(lease.Grant{
		Key: l.store.JobKey(j.def.Name), Holder: h.holder, Version: j.entry.Version, Record: j.entry.Record,
		Length: length, Sent: sent,
		Lost: func(error) {
			h.cancel(jobs.ErrLockLost)
			l.inbox.post(func() { l.touch(j) })
		},
	})
	j.hold = h
	l.holding++
}

// letGo forgets a job's lock, and any attempt that is still running under it.
func (l *loop) letGo(j *job) {
	h := j.hold
	if h == nil {
		return
	}
	j.hold, j.entry.Holder = nil, ""
	l.holding--
	_ = h.lease.Stop() // its loss, if any, has been dealt with
	for _, a := range h.attempts {
		l.dismiss(a)
	}
	answerSaves(h.takeSaves(), jobs.ErrLockLost)
}

// lease returns the length of the job's lease, or of the one that the replica holds.
func (j *job) lease() time.Duration {
	if j.hold != nil {
		return j.hold.length
	}
	return j.def.Lease
}

func (h *hold) lost() bool { return h.refused || h.lease.Err() != nil }

func (h *hold) add(a *attempt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempts = append(h.attempts, a)
}

func (h *hold) drop(gone func(*attempt) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempts = slices.DeleteFunc(h.attempts, gone)
}

func (h *hold) cancel(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.attempts {
		a.cancel(cause)
	}
}

func (h *hold) running() bool {
	return slices.ContainsFunc(h.attempts, func(a *attempt) bool { return a.report.Ending == plan.StillRunning })
}

func (h *hold) appendReports(reports []plan.Attempt) []plan.Attempt {
	for _, a := range h.attempts {
		reports = append(reports, a.report)
	}
	return reports
}

// checkpoint returns the latest that waits to be saved, or nil.
func (h *hold) checkpoint() *string {
	if len(h.saves) == 0 {
		return nil
	}
	return &h.saves[len(h.saves)-1].data
}

func (h *hold) takeSaves() []save {
	saves := h.saves
	h.saves = nil
	return saves
}
