package drivertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/solocron/solocron/locking/driver"
)

var errNotLinearizable = errors.New("no order of the calls is that of a lock")

func historiesUnderFaultsAreLinearizable(c *client) {
	backends := []driver.Backend{c.backend, c.store.Connect(), c.store.Connect()}
	errs := make([]error, 4)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() {
			h := &history{client: c.on(fmt.Sprint(i)), writes: i%2 == 0}
			errs[i] = h.check(backends, uint64(i))
		})
	}
	group.Wait()
	c.must(errors.Join(errs...))
}

// A history is every call that reached one key, with the answer that the store
// gave, whether or not its sender heard it.
type history struct {
	*client
	writes bool

	start  time.Time
	grants atomic.Int32
	group  sync.WaitGroup

	mu    sync.Mutex
	calls []porcupine.Operation
	err   error
}

// check lets one contender per backend fight over the key, and judges what happened.
func (h *history) check(backends []driver.Backend, seed uint64) error {
	h.start = time.Now()
	for i, backend := range backends {
		h.group.Go(func() { h.contend(i, backend, rand.New(rand.NewPCG(seed, uint64(i)))) })
	}
	h.group.Wait()
	switch {
	case h.err != nil:
		return h.err
	case !porcupine.CheckOperations(lockModel.ToModel(), h.calls):
		return fmt.Errorf("key %q: %w:%s", h.key.Name, errNotLinearizable, describeCalls(h.calls))
	case h.grants.Load() < fewestGrants:
		return fmt.Errorf("key %q was granted only %d times", h.key.Name, h.grants.Load())
	}
	return nil
}

const fewestGrants, enoughGrants = 10, 100

func (h *history) over() bool {
	grants, elapsed := h.grants.Load(), time.Since(h.start)
	return grants >= enoughGrants || grants >= fewestGrants && elapsed > 3*time.Second || elapsed > patience
}

func (h *history) contend(id int, backend driver.Backend, random *rand.Rand) {
	for round := 0; !h.over(); round++ {
		holder := fmt.Sprint(id, "-", round)
		granted := h.send(backend, random, h.acquire(holder).lease(h.short))
		if granted.Answer != driver.Applied {
			time.Sleep(time.Duration(random.Int64N(int64(pause))))
			continue
		}
		switch h.grants.Add(1) { // what must not be left to chance
		case 1:
			time.Sleep(time.Microsecond) // calls that touch count as concurrent
			h.deliver(backend, h.acquire(holder).lease(h.short))
		case fewestGrants / 2:
			time.Sleep(h.short + h.short/2) // a holder that stalls past its lease, and then carries on
		}
		renewal := h.renew(holder).lease(h.short)
		if h.writes {
			renewal = renewal.at(granted.Entry.Version).write(holder)
		}
		h.send(backend, random, renewal)
		h.send(backend, random, h.release(holder))
	}
}

// send repeats an op over a bad network until an answer comes back.
func (h *history) send(backend driver.Backend, random *rand.Rand, o op) driver.Result {
	for {
		delay := time.Duration(random.Int64N(int64(pause)))
		switch random.IntN(20) {
		case 0: // the request is lost
		case 1: // the reply is lost
			h.deliver(backend, o)
		case 2: // the request is late, and its sender has stopped waiting
			h.group.Go(func() {
				time.Sleep(delay)
				h.deliver(backend, o)
			})
		case 3: // the request is doubled
			h.group.Go(func() { h.deliver(backend, o) })
			return h.deliver(backend, o)
		case 4: // the reply is late
			result := h.deliver(backend, o)
			time.Sleep(delay)
			return result
		default:
			return h.deliver(backend, o)
		}
	}
}

func (h *history) deliver(backend driver.Backend, o op) driver.Result {
	ctx, cancel := context.WithTimeout(h.Context(), patience)
	defer cancel()
	c := call{op: o, sent: time.Since(h.start)}
	results := backend.Apply(ctx, []driver.Op{driver.Op(o)})
	var err error
	if c.repeated = results[0].Answer == driver.Unknown; c.repeated {
		results, err = settle(ctx, backend, o)
	}
	c.answered = time.Since(h.start)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.err = err
		return driver.Result{Err: err}
	}
	c.Result = results[0]
	h.calls = append(h.calls, porcupine.Operation{Input: c, Call: int64(c.sent), Return: int64(c.answered)})
	return c.Result
}
