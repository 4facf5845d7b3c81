package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/promises"
)

// A mishap is what a bad network does to one call.
type mishap string

const (
	unharmed     mishap = "unharmed"
	refused      mishap = "refused"
	lostRequest  mishap = "requests lost"
	lostReply    mishap = "replies lost"
	brokenReply  mishap = "dropped before the reply"
	lateRequest  mishap = "requests late"
	lateReply    mishap = "replies late"
	stalled      mishap = "stalled"
	resent       mishap = "sent twice"
	copyIsLate   mishap = "a copy comes late"
	failedButDue mishap = "given up, yet delivered"
)

var everyMishap = []mishap{refused, lostRequest, lostReply, brokenReply, lateRequest, lateReply, resent, copyIsLate, failedButDue}

// A cut makes each call meet one of some mishaps, until a time.
type cut struct {
	mishaps []mishap
	until   time.Time
	// fault lasts longer, while a call still hangs.
	fault *promises.Fault
}

// A link is one replica's way to the store.
type link struct{ *process }

var errNetwork = errors.New("the network failed")

func latency(d dice) time.Duration { return d.between(50*time.Microsecond, ms) }

// roundTrip has the store serve a call, as often and as late as its fate says.
func roundTrip[T any](ctx context.Context, p *process, subject string, serve func() T) (reply T, err error) {
	p.awake()
	defer p.awake()
	p.count(&p.calls, 400, "called the store")
	if p.dead.Load() || ctx.Err() != nil {
		time.Sleep(ms)
		return reply, errNetwork
	}
	d := diceFor(p.world.seed, p.Name+subject, time.Now().UnixNano())
	time.Sleep(latency(d))
	c := p.cutNow()
	if c == nil {
		reply = serve()
		time.Sleep(latency(d))
		return reply, nil
	}

	defer p.world.locked(func() {
		if now := time.Now(); now.After(c.fault.Until) {
			c.fault.Until = now
		}
	})
	replies, broken := make(chan T, 1), make(chan struct{})
	p.world.rest.Go(func() { carry(d, c, serve, replies, broken) })
	select {
	case reply = <-replies:
		return reply, nil
	case <-broken:
	case <-ctx.Done():
	case <-time.After(driver.CallTimeout):
	}
	return reply, errNetwork
}

func carry[T any](d dice, c *cut, serve func() T, replies chan<- T, broken chan<- struct{}) {
	delay := func() { time.Sleep(d.between(0, min(time.Until(c.until), pick(d, 50*ms, second, 10*second)))) }
	switch pick(d, c.mishaps...) {
	case unharmed:
		replies <- serve()
	case refused:
		close(broken)
	case lostRequest:
	case lostReply:
		serve()
	case brokenReply:
		serve()
		close(broken)
	case lateRequest:
		delay()
		replies <- serve()
	case lateReply:
		reply := serve()
		delay()
		replies <- reply
	case stalled:
		time.Sleep(time.Until(c.until) - latency(d))
		replies <- serve()
	case resent:
		serve()
		delay()
		replies <- serve()
	case copyIsLate:
		replies <- serve()
		delay()
		serve()
	case failedButDue:
		close(broken)
		delay()
		serve()
	}
}

func (p *process) cutNow() *cut {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	for _, c := range slices.Concat(p.cuts, p.world.outages) {
		if time.Now().Before(c.until) {
			return c
		}
	}
	return nil
}

func (l link) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	ops = slices.Clone(ops) // a copy may outlive the call
	results, err := roundTrip(ctx, l.process, ops[0].Key.Space, func() []driver.Result {
		results := l.world.store.Apply(context.Background(), ops)
		if *replay != 0 {
			l.world.noteOps(l.Name, ops, results)
		}
		return results
	})
	if err != nil {
		return driver.Failed(len(ops), err)
	}
	return results
}

func (l link) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	return roundTrip(ctx, l.process, "list"+space, func() map[string]driver.Entry {
		entries, _ := l.world.store.List(context.Background(), space) // only its context can fail it
		return entries
	})
}

func (l link) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	return roundTrip(ctx, l.process, "log", func() [][]byte {
		lines, _ := l.world.store.Log(context.Background(), key, lane, limit)
		return lines
	})
}

func (l link) Status(ctx context.Context) (driver.Status, error) {
	return roundTrip(ctx, l.process, "status", func() driver.Status { return l.world.status() })
}

func (w *world) status() driver.Status {
	status, _ := w.store.Status(context.Background())
	if w.noClock {
		status.Now = time.Time{}
	}
	return status
}

// A watchedLink also carries hints, except while it is cut.
type watchedLink struct{ link }

func (l watchedLink) Watch(ctx context.Context, space string) <-chan driver.Hint {
	sent, passed := l.world.store.Watch(ctx, space), make(chan driver.Hint, 256)
	go func() {
		defer close(passed)
		for hint := range sent {
			if l.cutNow() == nil && len(passed) < cap(passed) {
				passed <- hint
			}
		}
	}()
	return passed
}
