package scheduler

import (
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// batchSize lets the store work on the start of a burst while the loop plans the rest.
const batchSize = 512

// traffic is the loop's operations on their way to the store and back.
type traffic struct {
	batch *batch
	// idleSender receives while the sender has nothing to do.
	idleSender chan *batch
	// writing counts the writes that are not settled, claiming those of them that start runs.
	writing, claiming int
}

type batch struct {
	ops    []driver.Op
	jobs   []*job
	claims int
}

var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) recycle() {
	clear(b.ops)
	clear(b.jobs)
	*b = batch{ops: b.ops[:0], jobs: b.jobs[:0]}
	spareBatches.Put(b)
}

// call sends an operation about a job, with the others of this turn of the loop.
func (l *loop) call(j *job, op driver.Op) {
	if l.batch == nil {
		l.batch = spareBatches.Get().(*batch)
	}
	b := l.batch
	b.ops, b.jobs = append(b.ops, op), append(b.jobs, j)
	j.calling, j.touched = true, false
	if op.Kind == driver.Acquire && op.Lease > 0 {
		b.claims++
	}
	if len(b.ops) == batchSize {
		l.flush()
	}
}

func (l *loop) flush() {
	b := l.batch
	if b == nil {
		return
	}
	l.batch = nil
	l.claiming += b.claims
	if l.ahead.planning {
		l.ahead.batches = append(l.ahead.batches, b)
		l.sendPlanned()
	} else {
		l.dispatch(b)
	}
}

func (l *loop) dispatch(b *batch) {
	select {
	case l.idleSender <- b:
	default:
		l.children.Go(func() { l.send(b) })
	}
}

// sendBatches is the sender that lasts, and so need not grow a stack each time.
func (l *loop) sendBatches() {
	for {
		select {
		case b := <-l.idleSender:
			l.send(b)
		case <-l.background.Done():
			return
		}
	}
}

func (l *loop) send(b *batch) {
	ctx, cancel := driver.WithCallTimeout(l.background, l.Store)
	defer cancel()
	sent := time.Now()
	results := l.store.Apply(ctx, b.ops)
	l.inbox.post(func() { l.answered(b, results, sent) })
}

func (l *loop) answered(b *batch, results []driver.Result, sent time.Time) {
	defer b.recycle()
	if b.claims > 0 {
		l.claiming -= b.claims
		l.outcomes.yieldTo(b.claims)
	}
	prefetch(b.jobs)
	var failure error
	for i, j := range b.jobs {
		result := &results[i]
		if j.calling = false; result.Err != nil {
			failure = result.Err
		}
		switch b.ops[i].Kind {
		case driver.Get:
			l.wasRead(j, result)
		case driver.Restore:
			l.wasRestored(j, result)
		default:
			l.written(j, result, sent)
		}
	}
	if failure != nil && l.health.StoreError == "" {
		l.complain(failure, "the store did not answer; trying again")
	}
}

func (l *loop) read(j *job) {
	l.call(j, driver.Op{Kind: driver.Get, Key: l.store.JobKey(j.def.Name)})
}

func (l *loop) wasRead(j *job, result *driver.Result) {
	if result.Answer != driver.Applied {
		l.park(j)
		return
	}
	l.learn(j, result.Entry)
	j.stale = j.stale || j.touched // the read may be older than what touched the job
	l.touch(j)
}

// restore puts back a job's entry, with its holder, whether that is this replica or not.
func (l *loop) restore(j *job) {
	j.forgotten = false
	l.call(j, driver.Op{
		Kind: driver.Restore, Key: l.store.JobKey(j.def.Name), Version: j.entry.Version, Record: j.entry.Record,
		Holder: l.sureHolder(j), Lease: max(j.lease(), j.entry.TTL), // another holder may have a longer lease
	})
}

// sureHolder returns a job's holder, unless its lease may have run out. The store
// may then have forgotten a successor, whose predecessor must not write again.
func (l *loop) sureHolder(j *job) string {
	if h := j.hold; h == nil && j.heldUntil <= l.now || h != nil && (h.lost() || h.lease.Left() <= 0) {
		return ""
	}
	return j.entry.Holder
}

func (l *loop) wasRestored(j *job, result *driver.Result) {
	l.unrestored--
	j.stale = true
	l.park(j)
	if result.Answer == driver.Refused && result.Entry.Version.Compare(j.entry.Version) < 0 {
		l.overruled = true
	}
	switch {
	case result.Answer == driver.Unknown || result.Answer == driver.Reset:
		if !j.forgotten { // marked without a touch, so that it waits for the next poll
			j.forgotten = true
			l.unrestored++
		}
	case result.Answer == driver.Refused && j.hold == nil && j.write == nil && !j.forgotten:
		j.entry = result.Entry // newer, or held by one who has the last word
	}
}
