package locking

import (
	"context"
	"fmt"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// abandonGrace is how long a call that failed waits for its own tidying up.
const abandonGrace = 250 * time.Millisecond

// abandon gives up the place in line, and the lock if it was granted unheard.
// A store that hangs does not hold up the caller.
func (a *acquisition) abandon() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if !a.sendRelease().final || a.unsettled {
			a.releaseLater(shortPatience)
		}
	}()
	sleep(context.Background(), abandonGrace, done)
}

// release frees a lock that was granted.
//
// A refusal is no error: it is also the answer to a repeat that comes after the
// next holder has taken the lock. The lease says whether the lock was lost.
func (a *acquisition) release() error {
	began := time.Now()
	outcome := a.sendRelease()
	for outcome.err != nil && time.Since(began) < shortPatience {
		time.Sleep(jitter(retryPause))
		outcome = a.sendRelease()
	}
	if !outcome.final || a.unsettled {
		a.releaseLater(shortPatience)
	}
	if outcome.err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, outcome.err)
	}
	return nil
}

// releaseLater repeats the release from a timer, at growing intervals, for as
// long as that could free the lock sooner than its lease does. It catches a
// store that comes back, and a request that the release overtook.
func (a *acquisition) releaseLater(pause time.Duration) {
	if pause >= min(a.lease, longPatience) {
		return
	}
	time.AfterFunc(pause, func() {
		if !a.sendRelease().final || a.unsettled && pause < driver.CallTimeout {
			a.releaseLater(2 * pause)
		}
	})
}

type releaseOutcome struct {
	// final is false in a healing window too, when the lock may be on its way back.
	final bool
	err   error
}

func (a *acquisition) sendRelease() releaseOutcome {
	result := a.locker.send(context.Background(), driver.Op{Kind: driver.Release, Key: a.key, Holder: a.holder})
	return releaseOutcome{result.Answer == driver.Applied || result.Answer == driver.Refused, result.Err}
}
