package scheduler

// A replica with this many writes unanswered has no room for its peers' jobs.
const swampedAt = 2 * batchSize

// swamped reports whether the replica's own writes are queuing for the store. Its
// peers' probably are too. To take their jobs would only double the claims, and a
// cluster that had once fallen behind would stay there.
func (l *loop) swamped() bool { return l.writing >= swampedAt }

// postpone puts off the look at a job that is another replica's first.
func (l *loop) postpone(j *job) {
	if !j.postponed {
		j.postponed, l.postponed = true, append(l.postponed, j)
	}
}

func (l *loop) resumePostponed() {
	if len(l.postponed) == 0 || l.swamped() {
		return
	}
	for _, j := range l.postponed {
		j.postponed = false
		l.touch(j)
	}
	l.postponed = nil
	l.stepTouched()
}
