package scheduler

// prefetch reads a little of all that some jobs point to, which has left the
// processor's caches since their last burst. A loop this short fetches many at
// once, where their steps would wait for each in turn.
//
//go:noinline
func prefetch(jobs []*job) (sum int) { //nolint:unparam // without a result the compiler would drop the reads
	for _, j := range jobs {
		sum += len(j.def.Name) + int(j.def.since) + int(j.heldUntil) + j.place
		if record := j.entry.Record; len(record) > 0 {
			sum += int(record[0] + record[len(record)-1])
		}
		if h := j.hold; h != nil && len(h.attempts) > 0 {
			sum += int(h.attempts[0].report.Ending)
		}
		if w := j.write; w != nil {
			sum += int(w.op.Kind) + w.op.Keep + w.starts + int(w.wake)
		}
	}
	return sum
}
