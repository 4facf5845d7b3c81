package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/internal/promises"
)

// A trouble is something that begins now. It returns when it is over.
type trouble func(w *world, d dice)

var (
	faults = []trouble{
		(*world).crash, (*world).stop, (*world).freeze, (*world).cutOff, (*world).harass, (*world).outage,
		(*world).skewClock, (*world).loseData, (*world).loseDataAndReplica, (*world).loseClaim, (*world).loseClaim, (*world).crash, (*world).cutOff,
	}
	changes = []trouble{(*world).deploy, (*world).operate, (*world).operate, (*world).manageDynamic}
)

// drawTrouble gives one seed in eight no fault and three a single one, so that the
// promises' limits excuse little or nothing. The rest are storms.
func (w *world) drawTrouble(d dice) {
	var troubles []trouble
	switch kind := w.seed % 8; {
	case kind == 0:
	case kind <= 3:
		troubles = append(troubles, faults[w.seed/8%uint64(len(faults))])
	default:
		for range 2 + d.IntN(7) {
			troubles = append(troubles, pick(d, faults...))
		}
	}
	for _, change := range changes {
		if d.oneIn(3) {
			troubles = append(troubles, change)
		}
	}
	until := troubleUntil
	if d.oneIn(25) { // long enough for the janitor to come by, and for requests and their receipts to lapse
		until = 150 * second
		troubles = append(troubles, (*world).operate)
	}
	w.at(until/2, func() {})
	for i, begin := range troubles {
		// Most firings are on the second, and most races are just around them.
		when := d.between(calmUntil, until).Truncate(pick(d, second, 5*second))
		when = max(when, calmUntil) + pick(d, d.between(-2*ms, 4*ms), d.between(0, second))
		w.at(when, func() { begin(w, diceFor(w.seed, "trouble", int64(i))) })
	}
	if w.burst && w.seed%8 > 3 { // between the planning of a burst and its sending
		for i, begin := range []trouble{pick(d, (*world).freeze, (*world).skewClock), pick(d, faults...)} {
			when := time.Duration(1+d.IntN(4))*5*second - d.between(0, 2*ms)
			w.at(when, func() { begin(w, diceFor(w.seed, "burst trouble", int64(i))) })
		}
	}
}

func drawLength(d dice) time.Duration {
	return d.between(10*ms, pick(d, 300*ms, 2*second, 8*second, 8*second, 16*second))
}

// strike does something to a live replica, if there is one. Half the time it is an ambush.
func (w *world) strike(d dice, do func(*process)) {
	if d.oneIn(2) {
		w.ambush(d, do)
	} else if live := w.live(); len(live) > 0 {
		do(pick(d, live...))
	}
}

// ambush does something to the next replica that begins a run, a moment after it has.
func (w *world) ambush(d dice, do func(*process)) {
	select {
	case p := <-w.begun:
		if time.Sleep(d.between(0, pick(d, ms, 80*ms))); slices.Contains(w.live(), p) {
			do(p)
		}
	case <-time.After(8 * second):
	}
}

// leave reports whether the process was not leaving already.
func (p *process) leave() (first bool) {
	p.world.locked(func() { first, p.leaving = !p.leaving, true })
	return first
}

func (w *world) crash(d dice) { w.strike(d, func(p *process) { p.crash(d) }) }

func (p *process) crash(d dice) {
	p.leave()
	p.world.fault(promises.Crash, p.Name, 0, "")
	p.kill()
	p.world.restart(d, p.host)
}

// restart brings a replica back, soon, late or never. The first host always comes back.
func (w *world) restart(d dice, h host) {
	if h.name == w.hosts[0].name || !d.oneIn(3) {
		time.Sleep(drawLength(d))
		w.start(h)
	}
}

func (w *world) stop(d dice) {
	w.strike(d, func(p *process) {
		p.stop()
		w.restart(d, p.host)
	})
}

// stop drains a replica, and waits for it to exit.
func (p *process) stop() {
	const patience = 45 * second // the longest run and its lingering, under the longest cut
	if !p.leave() {
		return
	}
	f := p.world.fault(promises.Stop, p.Name, patience, "")
	p.awake()
	p.drain()
	select {
	case <-p.exited:
		p.world.locked(func() { f.Until = time.Now() })
	case <-time.After(patience):
		p.world.Errorf("seed %d: %s did not exit within %v of being told to", p.world.seed, p.Name, patience)
		p.kill()
	}
}

func (w *world) freeze(d dice) { w.strike(d, func(p *process) { p.freeze(d) }) }

func (p *process) freeze(d dice) {
	f := p.world.fault(promises.Freeze, p.Name, drawLength(d), "")
	p.thawAt.Store(max(p.thawAt.Load(), f.Until.UnixNano()))
	time.Sleep(time.Until(f.Until))
}

func (w *world) cutOff(d dice) { w.strike(d, func(p *process) { p.cutOff(d) }) }

func (p *process) cutOff(d dice) {
	p.world.cut(p.Name, &p.cuts, drawLength(d), pick(d, refused, lostRequest, lostReply, brokenReply, stalled))
}

// harass makes the network of one replica, or of all, do every bad thing to some calls.
func (w *world) harass(d dice) {
	mishaps := slices.Concat(everyMishap, slices.Repeat([]mishap{unharmed}, pick(d, 0, 10, 40)))
	if d.oneIn(3) {
		mishaps = []mishap{unharmed, pick(d, everyMishap...)}
	}
	if length := d.between(second, 12*second); d.oneIn(2) {
		w.cut("", &w.outages, length, mishaps...)
	} else {
		w.strike(d, func(p *process) { w.cut(p.Name, &p.cuts, length, mishaps...) })
	}
}

func (w *world) outage(d dice) {
	w.cut("", &w.outages, drawLength(d), pick(d, refused, lostRequest, stalled))
}

func (w *world) cut(replica string, cuts *[]*cut, length time.Duration, mishaps ...mishap) {
	note := fmt.Sprint(slices.Compact(slices.Clone(mishaps)))
	c := &cut{mishaps, time.Now().Add(length), w.fault(promises.Cut, replica, length, note)}
	w.locked(func() { *cuts = append(*cuts, c) })
	time.Sleep(length)
}

func (w *world) skewClock(d dice) {
	w.strike(d, func(p *process) {
		by := pick(d, 300*ms, 3*second, 20*second, 48*time.Hour)
		if w.noClock || d.oneIn(2) { // with no other clock, the fastest one is the true time
			by = -by
		}
		f := w.fault(promises.Skew, p.Name, d.between(second, 16*second), fmt.Sprint("by ", by))
		p.skew.Add(int64(by))
		time.Sleep(time.Until(f.Until))
		p.skew.Add(int64(-by))
	})
}

func (w *world) loseData(d dice) { w.revert(d, func() { time.Sleep(drawAge(d)) }) }

// drawAge returns how long before a loss of data the store's last snapshot is.
func drawAge(d dice) time.Duration {
	return pick(d, d.between(0, 5*ms), d.between(0, 6*second).Truncate(second)+d.between(0, 30*ms), d.between(0, 6*second))
}

// loseDataAndReplica takes away a replica just when the store needs what it knows.
func (w *world) loseDataAndReplica(d dice) {
	w.revert(d, func() {
		time.Sleep(drawAge(d))
		w.strike(d, func(p *process) { p.vanish(d) })
	})
}

// loseClaim has the store forget a claim that only the replica which made it knows of.
func (w *world) loseClaim(d dice) {
	w.revert(d, func() { w.ambush(d, func(p *process) { p.vanish(d) }) })
}

// vanish begins one of the ways in which a replica falls silent.
func (p *process) vanish(d dice) {
	cutOffAndStop := func(p *process, d dice) {
		p.cutOff(d)
		p.stop()
		p.world.restart(d, p.host)
	}
	harm := pick(d, (*process).crash, (*process).crash, (*process).freeze, (*process).cutOff, cutOffAndStop)
	own := diceFor(p.world.seed, p.Name, d.Int64())
	p.world.plot.Go(func() { harm(p, own) })
	time.Sleep(d.between(0, 20*ms))
}

// revert brings the store back empty, or as it is now, after something has happened.
func (w *world) revert(d dice, meanwhile func()) {
	var snapshot memory.Snapshot
	var from time.Time
	if !d.oneIn(4) {
		snapshot, from = w.store.Snapshot(), time.Now()
	}
	if meanwhile(); d.oneIn(4) {
		w.cut("", &w.outages, d.between(0, 3*second), refused)
	}
	erased := w.read()
	w.store.Revert(snapshot)
	loss := w.fault(promises.DataLoss, "", 0, "")
	w.locked(func() { loss.From, w.erased = from, append(w.erased, erased) })
	w.doubtDynamic()
	time.Sleep(3 * second)
}
