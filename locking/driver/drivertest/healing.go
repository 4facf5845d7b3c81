package drivertest

import (
	"fmt"
	"testing"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// A loss is one time that a store forgot, and what its clients remember.
type loss struct {
	*client
	reverted bool
	before   driver.Status
	versions map[string]driver.Version // by key, of holder "a"
}

// heals checks a store through a loss of data. A machine that stalls can miss
// the healing window; it then tries again.
func heals(t *testing.T, store Store, reverted bool) {
	for attempt := range 5 {
		l := &loss{client: newClient(t, store, fmt.Sprint("healing", attempt)), reverted: reverted}
		l.forget()
		began := time.Now()
		inTime := l.inWindow()
		l.eventually(l.on("new").acquire("b"))
		l.await("the window to close", func() bool { return !l.status().Healing })
		if inTime {
			l.lasted(began, driver.HealingWindow-grain)
			l.afterWindow()
			if reverted {
				l.lapsedHolders()
			}
			return
		}
	}
	t.Fatal("the healing window was never open for long enough")
}

func (l *loss) forget() {
	l.versions = map[string]driver.Version{}
	take := func(name, record string) {
		o := l.on(name).acquire("a")
		if record != "" {
			o = o.write(record)
		}
		l.versions[name] = l.applied(o).Version
	}
	take("kept", "")
	take("equal", "r")
	take("lapsed", "r")
	take("ended", "r")
	l.applied(l.ending("ended"))
	l.applied(l.unheldWrite())
	l.on("equal").shorten()
	l.on("lapsed").shorten()
	l.applied(l.on("overtaken").acquire("earlier").write("old"))
	forget := l.store.Empty
	if l.reverted {
		forget = l.store.Snapshot()
	}
	l.applied(l.on("overtaken").release("earlier"))
	for _, name := range []string{"overtaken", "running", "idle", "late", "taken"} {
		take(name, "r")
	}
	take("lock", "")
	take("late lock", "")
	l.on("equal").awaitFree()
	l.rival().eventually(l.on("lapsed").acquire("successor").write("forgotten"))
	l.before = l.status()
	forget()
}

func (l *loss) ending(name string) op {
	return l.on(name).release("a").at(l.versions[name]).write("done")
}

func (l *loss) unheldWrite() op {
	return l.on("unheld").acquire("a").lease(0).at(driver.Version{}).write("r")
}

type step struct {
	op   op
	want driver.Answer
}

func (l *loss) restoring(name, holder, record string) op {
	return l.on(name).restore(holder, l.versions[name], record)
}

// inWindow reports whether it got through its batches before the window closed.
func (l *loss) inWindow() bool {
	kept, first := driver.Reset, l.client
	if l.reverted { // a backup is noticed even by a client that remembers nothing
		kept, first = driver.Applied, l.rival()
	}
	first.answered(driver.Reset, l.on("new").acquire("b"))
	if status := l.status(); status.Epoch.IsZero() || !status.Epoch.After(l.before.Epoch) {
		l.Fatalf("the epoch went from %v to %v", l.before.Epoch, status.Epoch)
	}
	l.versions["ahead"] = driver.Version{Token: l.versions["lock"].Token + uint64(time.Hour.Microseconds()), Seq: 3}
	restores := []step{
		{l.restoring("lock", "a", ""), driver.Applied},
		{l.restoring("running", "a", "r"), driver.Applied},
		{l.restoring("overtaken", "a", "r"), driver.Applied},
		{l.restoring("equal", "a", "r"), driver.Applied},
		{l.restoring("idle", "", "r").lease(0), driver.Applied},
		{l.restoring("ahead", "", "r").lease(0), driver.Applied},
	}
	batches := [][]step{{
		{l.on("lock").renew("a"), driver.Reset},
		{l.on("late lock").release("a"), driver.Reset},
		{l.ending("running"), driver.Reset},
		{l.on("lapsed").renew("a"), driver.Reset},
		{l.on("overtaken").renew("a"), driver.Reset},
		{l.on("idle").acquire("b").lease(0).write("wrong"), driver.Reset},
		{l.on("kept").renew("a"), kept},
		{l.on("late").get(), driver.Applied},
	}, restores, restores, {
		{l.ending("lapsed"), driver.Reset},
		{l.on("lock").renew("a"), driver.Applied},
		{l.on("running").renew("a").at(l.versions["running"]).write("newer"), driver.Applied},
		{l.on("overtaken").restore("earlier", driver.Version{Token: 1}, "old"), driver.Refused},
		{l.on("idle").acquire("b"), driver.Reset},
	}, {
		{l.restoring("running", "a", "r"), driver.Refused},
		{l.on("lock").acquire("b"), driver.Reset},
	}}
	var wrong []string
	for _, steps := range batches {
		ops := make([]op, len(steps))
		for i, s := range steps {
			ops[i] = s.op
		}
		for i, result := range l.batch(ops...) {
			if result.Answer != steps[i].want {
				wrong = append(wrong, fmt.Sprintf("\n%v: %v, want %v", ops[i], result.Answer, steps[i].want))
			}
		}
	}
	inTime := l.status().Healing && l.batch(l.on("new").acquire("b"))[0].Answer == driver.Reset
	if inTime && len(wrong) > 0 {
		l.Fatal("in the healing window:", wrong)
	}
	return inTime
}

func (l *loss) afterWindow() {
	l.on("lock").has(entry("a", l.versions["lock"], ""))
	l.on("running").has(entry("a", l.versions["running"].Next(), "newer"))
	l.on("overtaken").has(entry("a", l.versions["overtaken"], "r"))
	l.on("equal").has(entry("a", l.versions["equal"], "r"))
	l.on("idle").has(entry("", l.versions["idle"], "r"))
	l.refused(l.on("lock").acquire("b"))

	// It is too late for a lock, but not for a record.
	l.refused(l.on("late lock").renew("a"))
	l.refused(l.restoring("late lock", "a", ""))
	l.on("late lock").has(driver.Entry{})
	l.applied(l.restoring("late", "a", "r"))
	l.on("late").has(entry("", l.versions["late"], "r"))

	taken := l.on("taken")
	version := l.applied(taken.acquire("b")).Version
	l.rises(l.versions["taken"], version)
	l.refused(l.restoring("taken", "a", "r"))
	l.same(l.refused(taken.restore("a", driver.Version{Token: version.Token + 1}, "r")), entry("b", version, ""))
	l.rises(l.versions["ahead"], l.applied(l.on("ahead").acquire("b")).Version)

	epoch := l.status().Epoch
	l.answered(driver.Reset, l.on("decided").acquire("b").epoch(epoch.Add(-time.Second)))
	l.applied(l.on("decided").acquire("c").epoch(epoch))
}

// lapsedHolders checks the entries of a backup whose leases had ended by the loss.
func (l *loss) lapsedHolders() {
	lapsed := l.on("lapsed")
	lapsed.awaitFree()
	for range 2 { // a refusal must leave nothing that lets the next try through
		l.refused(l.ending("lapsed"))
		l.refused(lapsed.acquire("a").write("r"))
	}
	lapsed.has(entry("", l.versions["lapsed"], "r"))
	lapsed.logged("r")
	l.rises(l.versions["lapsed"], l.eventually(lapsed.acquire("b")).Version)

	// A repeat that neither writes nor holds is still answered as one.
	l.applied(l.ending("ended"))
	l.applied(l.unheldWrite())
	l.on("ended").logged("done", "r")
	l.on("unheld").logged("r")
}
