package state

import (
	"slices"
	"time"
)

// A Record is what a job's lock guards. The zero Record is that of a job that
// no replica has seen.
type Record struct {
	// Watermark: every firing up to and including it has been dealt with.
	Watermark Time
	// Timing is the spec.Compiled.Timing that the watermark belongs to.
	Timing string
	// Changed is when Timing was first set or last changed.
	Changed Time
	// Next is the first firing after the watermark.
	Next Time

	// Active are the attempts that the holder has started. If the lock is not
	// held, they are lost.
	Active []Run
	// Pending are the attempts that wait, oldest first.
	Pending []Run
	// Skipped is a row of skipped firings that is still growing, and not yet in the log.
	Skipped Row

	Pause    Pause
	Backfill Backfill
	// Consumed are the Requests that have been acted on and may still be on the board.
	Consumed   []Receipt
	Checkpoint string

	Summary
	// Orphaned is when the job was first found to be in no replica's table.
	Orphaned Time
}

// A Row is a number of consecutive firings.
type Row struct {
	Count       int
	First, Last Time
	Reason      string
}

// A Pause is an operator's. It is in force if At is set.
type Pause struct {
	At         Time
	By, Reason string
}

// A Backfill is under way if At is set. It runs the firings in (After, Until].
type Backfill struct {
	At           Time
	After, Until Time
	// Skip are firings in that range to leave out, in order.
	Skip []Time
	// Total is how many firings it had to run at first.
	Total int
}

// A Receipt says that a Request has been acted on.
type Receipt struct {
	ID string
	At Time
}

// HasConsumed reports whether the Request with that ID has been acted on.
func (r *Record) HasConsumed(id string) bool {
	return slices.ContainsFunc(r.Consumed, func(receipt Receipt) bool { return receipt.ID == id })
}

// A Summary says how a job has been doing, so that lists need not read its log.
type Summary struct {
	// LastSuccess is the latest scheduled time that has succeeded.
	LastSuccess Time
	// Last is how the most recent attempt ended.
	Last LastRun
	// Failures counts the attempts that failed or were lost since one succeeded.
	Failures int
	Recent   Strip
	// Alerts are the kinds of trouble announced since the last success.
	Alerts Alert
	// Logged is the At of the newest Outcome in each lane of the log.
	Logged [2]Time
}

// LastRun is the short form of an attempt's Outcome.
type LastRun struct {
	Status Status
	At     Time
	Took   time.Duration
	// Error is the start of the error or the reason.
	Error string
}

// An Alert is a set of kinds of trouble.
type Alert uint8

// The kinds of trouble.
const (
	AlertFailed Alert = 1 << iota
	AlertLost
	AlertMissed
	AlertStuck
)

// A Strip holds the statuses of a job's last 20 Outcomes.
type Strip uint64

const stripBits, stripLength = 3, 20

// With returns the strip with one more status.
func (s Strip) With(status Status) Strip {
	return (s<<stripBits | Strip(status)) & (1<<(stripBits*stripLength) - 1)
}

// Full reports whether older statuses may have dropped off the strip.
func (s Strip) Full() bool { return s>>(stripBits*(stripLength-1)) != 0 }

// Statuses returns the statuses, oldest first.
func (s Strip) Statuses() []Status {
	var statuses []Status
	for ; s != 0; s >>= stripBits {
		statuses = append(statuses, Status(s&(1<<stripBits-1)))
	}
	slices.Reverse(statuses)
	return statuses
}

// Encode returns the record's stored form.
func (r *Record) Encode() []byte { return r.EncodeIn(nil) }

// EncodeIn is Encode, in the memory of room if that is enough.
func (r *Record) EncodeIn(room []byte) []byte {
	c := newWriter(room)
	r.fields(&c)
	return seal(c.out)
}

// DecodeRecord reads a stored record. No bytes are the zero Record.
func DecodeRecord(stored []byte) (r Record, err error) {
	err = r.Decode(stored)
	return r, err
}

// Decode is DecodeRecord, in the memory of r's runs.
func (r *Record) Decode(stored []byte) error {
	if *r = (Record{Active: r.Active[:0], Pending: r.Pending[:0]}); len(stored) == 0 {
		return nil
	}
	c, err := newReader(stored)
	if err != nil {
		return err
	}
	r.fields(&c)
	return c.finish()
}

func (r *Record) fields(c *codec) {
	c.anchor(&r.Watermark)
	c.string(&r.Timing)
	c.time(&r.Changed)
	c.time(&r.Next)
	for i := range sized(c, &r.Active) {
		r.Active[i].fields(c)
	}
	for i := range sized(c, &r.Pending) {
		r.Pending[i].fields(c)
	}
	if number(c, &r.Skipped.Count); r.Skipped.Count != 0 {
		c.time(&r.Skipped.First)
		c.time(&r.Skipped.Last)
		c.string(&r.Skipped.Reason)
	}
	if c.time(&r.Pause.At); r.Pause.At != 0 {
		c.string(&r.Pause.By)
		c.string(&r.Pause.Reason)
	}
	if c.time(&r.Backfill.At); r.Backfill.At != 0 {
		r.Backfill.fields(c)
	}
	for i := range sized(c, &r.Consumed) {
		c.string(&r.Consumed[i].ID)
		c.time(&r.Consumed[i].At)
	}
	c.string(&r.Checkpoint)
	r.Summary.fields(c)
	c.time(&r.Orphaned)
}

func (b *Backfill) fields(c *codec) {
	c.time(&b.After)
	c.time(&b.Until)
	for i := range sized(c, &b.Skip) {
		c.time(&b.Skip[i])
	}
	number(c, &b.Total)
}

func (s *Summary) fields(c *codec) {
	c.time(&s.LastSuccess)
	enum(c, &s.Last.Status, Missed)
	c.time(&s.Last.At)
	number(c, &s.Last.Took)
	c.string(&s.Last.Error)
	number(c, &s.Failures)
	number(c, &s.Recent)
	number(c, &s.Alerts)
	for lane := range s.Logged {
		c.time(&s.Logged[lane])
	}
}
