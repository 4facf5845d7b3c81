package promises

import (
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// instant is what a step that waits for nothing may take: a few round trips.
const instant = 100 * time.Millisecond

func (c *checker) moment() time.Duration { return instant + c.Slack }

// span is when a fault was felt. That of a loss of data is its healing window.
func (f *Fault) span() span {
	if f.Kind == DataLoss {
		return span{f.Until, f.Until.Add(driver.HealingWindow)}
	}
	return span{f.From, later(f.From, f.Until)}
}

// forgot is the time whose writes a loss of data undid.
func (f *Fault) forgot() span { return span{f.From, f.Until} }

// faults returns those of the given kinds that struck a replica, or any for "".
func (c *checker) faults(replica string, kinds ...Kind) (found []*Fault) {
	for i := range c.Faults {
		if f := &c.Faults[i]; slices.Contains(kinds, f.Kind) && (replica == "" || f.Replica == "" || f.Replica == replica) {
			found = append(found, f)
		}
	}
	return found
}

func (c *checker) during(replica string, kinds ...Kind) cover {
	var spans []span
	for _, f := range c.faults(replica, kinds...) {
		spans = append(spans, f.span().widen(0, c.Slack))
	}
	return coverOf(spans)
}

// exit returns when a replica's process ended, or zero.
func (c *checker) exit(replica string) (at time.Time) {
	for _, f := range c.faults(replica, Crash, Stop) {
		if end := f.span().until; at.IsZero() || end.Before(at) {
			at = end
		}
	}
	return at
}

// outOfTouch reports whether a replica was cut off, frozen or gone for any of a span.
func (c *checker) outOfTouch(replica string, s span) bool {
	exit := c.exit(replica)
	return !exit.IsZero() && !exit.After(s.until) || c.during(replica, Cut, Freeze).meets(s)
}

// unhealed returns the losses of data after which a replica could not put back what it knew.
func (c *checker) unhealed(replica string) []*Fault {
	losses, known := c.unhealedBy[replica]
	if !known {
		losses = slices.DeleteFunc(c.faults("", DataLoss), func(loss *Fault) bool { return !c.outOfTouch(replica, loss.span()) })
		c.unhealedBy[replica] = losses
	}
	return losses
}

// erased reports whether the store lost any history that was written in a span.
func (c *checker) erased(s span) bool {
	return slices.ContainsFunc(c.faults("", DataLoss), func(loss *Fault) bool { return loss.forgot().meets(s) })
}

// forgotten reports whether a write in a span may have been lost for good, by any replica.
func (c *checker) forgotten(s span) bool {
	return slices.ContainsFunc(c.Replicas, func(r Replica) bool {
		return slices.ContainsFunc(c.unhealed(r.Name), func(loss *Fault) bool {
			if !loss.forgot().meets(s) {
				return false
			}
			exit := c.exit(r.Name)
			return r.Started.Before(loss.Until) && (exit.IsZero() || !exit.Before(later(loss.From, s.from)))
		})
	})
}

// serving returns when a replica took on work.
func (c *checker) serving(r Replica) span {
	if r.Ready.IsZero() {
		return span{c.End, r.Started}
	}
	s := span{r.Ready, c.End}
	for _, f := range c.faults(r.Name, Crash, Stop) {
		s.until = earlier(s.until, f.From)
	}
	return s
}
