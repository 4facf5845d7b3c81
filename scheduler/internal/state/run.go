package state

import (
	"net/url"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// Origin says why a run exists.
type Origin uint8

// The origins.
const (
	// Scheduled is a firing that misfire picked, which includes one on time.
	Scheduled Origin = iota
	// Overlapping is a firing that came due during another run.
	Overlapping
	Triggered
	Backfilled
)

// A Firing identifies what is run, across all of its attempts.
type Firing struct {
	Due Time
	// Trigger is the ID of the Request, if the firing is an extra one.
	Trigger string
}

// ID returns the run ID that users see. It is safe in a header or a path.
func (f Firing) ID(job string) string {
	id := append(make([]byte, 0, 96), url.PathEscape(job)...)
	if f.Trigger != "" {
		return string(append(append(id, "@trigger-"...), f.Trigger...))
	}
	return string(f.Due.Time().AppendFormat(append(id, '@'), time.RFC3339Nano))
}

// A Run is one attempt at a firing, active or pending.
type Run struct {
	Firing
	Origin  Origin
	Attempt int
	// Reruns is how many of the earlier attempts were lost rather than failed.
	Reruns int
	// Ready is when the attempt could first start.
	Ready Time
	// Started is when this attempt started or, while it is pending, the last one did.
	Started Time
	Replica string
	// Token is zero for an active run: its token is the entry's.
	Token uint64

	// Stop is why the attempt has been told to stop, at Stopped.
	Stop    string
	Stopped Time
	// Stuck is set once it has outlived its timeout or its order to stop.
	Stuck bool
}

func (r *Run) fields(c *codec) {
	c.time(&r.Due)
	c.string(&r.Trigger)
	enum(c, &r.Origin, Backfilled)
	number(c, &r.Attempt)
	number(c, &r.Reruns)
	c.time(&r.Ready)
	c.time(&r.Started)
	c.string(&r.Replica)
	number(c, &r.Token)
	if c.time(&r.Stopped); r.Stopped != 0 {
		c.string(&r.Stop)
	}
	r.Stuck = c.present(r.Stuck)
}

// Status is how a firing or an attempt ended.
type Status uint8

// The statuses. Running is never stored.
const (
	Running Status = iota
	Succeeded
	Failed
	Lost
	Cancelled
	Skipped
	Missed
)

func (s Status) String() string {
	return [...]string{"running", "succeeded", "failed", "lost", "cancelled", "skipped", "missed", "unknown"}[s]
}

// The lanes of a job's log. Routine outcomes cannot push trouble out of it.
const (
	Routine driver.Lane = iota
	Trouble
)

// Lane returns the lane in which outcomes of this status are kept.
func (s Status) Lane() driver.Lane {
	if s == Succeeded || s == Skipped {
		return Routine
	}
	return Trouble
}

// An Outcome is one entry of a job's history: an attempt that ended, or a row
// of firings that never started.
type Outcome struct {
	Status Status
	// Firing is the first of a row.
	Firing
	Origin Origin
	// Attempt is zero for a row.
	Attempt int
	// Count is the number of firings, the last of which was due at Until.
	Count int
	Until Time
	// At is when the attempt ended, or when the outcome was decided.
	At Time
	// Started is zero for an attempt that never did.
	Started Time
	Took    time.Duration
	Replica string
	Token   uint64

	Reason, Error, Output string
}

// Outcome returns the row as an entry of history.
func (r Row) Outcome(status Status, at Time) Outcome {
	return Outcome{Status: status, Firing: Firing{Due: r.First}, Count: r.Count, Until: r.Last, At: at, Reason: r.Reason}
}

// Line returns the outcome's stored form.
func (o *Outcome) Line() driver.Line {
	c := newWriter(make([]byte, 0, 44+len(o.Replica)+len(o.Reason)+len(o.Error)+len(o.Output)))
	o.fields(&c)
	return driver.Line{Lane: o.Status.Lane(), Data: seal(c.out)}
}

// DecodeOutcome reads a line of a job's log.
func DecodeOutcome(stored []byte) (o Outcome, err error) {
	c, err := newReader(stored)
	if err != nil {
		return o, err
	}
	o.fields(&c)
	return o, c.finish()
}

func (o *Outcome) fields(c *codec) {
	enum(c, &o.Status, Missed)
	c.anchor(&o.Due)
	c.string(&o.Trigger)
	enum(c, &o.Origin, Backfilled)
	number(c, &o.Attempt)
	number(c, &o.Count)
	c.time(&o.Until)
	c.time(&o.At)
	c.time(&o.Started)
	number(c, &o.Took)
	c.string(&o.Replica)
	number(c, &o.Token)
	c.string(&o.Reason)
	c.string(&o.Error)
	c.string(&o.Output)
}
