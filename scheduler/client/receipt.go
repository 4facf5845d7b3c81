package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// A vigil is the wait for one posted request to be acted on.
type vigil struct {
	*Client
	subject *subject
	request *state.Request
	post    driver.Op
	began   time.Time
	renewAt time.Time

	// deadline is when to give up, unless a lease is in the way.
	deadline time.Time
	// holder is the first that was found with the job's lock, until leaseEnd.
	holder   string
	leaseEnd time.Time
}

// await returns once the job's record has the request's receipt.
func (v *vigil) await(ctx context.Context) error {
	for pace := (backoff{limit: 50 * time.Millisecond}); !v.subject.record.HasConsumed(v.request.ID); {
		stepping, cancel := context.WithDeadline(ctx, v.giveUpAt())
		err := v.step(stepping, &pace)
		if cancel(); err != nil {
			return storeError(err)
		}
	}
	return nil
}

// giveUpAt outwaits a holder that has stopped renewing its lease. Whoever takes
// the lock next acts on the request before it starts anything.
func (v *vigil) giveUpAt() time.Time {
	const estimate = 2 * time.Second // a store may give a lease in whole seconds, and late
	entry := &v.subject.entry
	switch end := time.Now().Add(entry.TTL); {
	case v.holder == "":
		v.holder, v.leaseEnd = entry.Holder, end
	case entry.Holder == v.holder && end.Sub(v.leaseEnd) > estimate:
		v.leaseEnd = time.Time{} // it is alive
	}
	if patient := v.leaseEnd.Add(v.options.Timeout); v.holder != "" && patient.After(v.deadline) {
		return patient
	}
	return v.deadline
}

func (v *vigil) step(ctx context.Context, pace *backoff) error {
	s := v.subject
	err := s.canTake(v.request)
	if err == nil {
		err = v.keepPosted(ctx)
	}
	if err == nil && len(s.able) == 0 && !s.held() {
		err = v.actAlone(ctx)
	}
	if err == nil {
		err = pace.wait(ctx)
	}
	if err != nil {
		return err
	}
	return v.refresh(ctx, s)
}

// keepPosted renews a request that has to wait for longer than it lives.
func (v *vigil) keepPosted(ctx context.Context) error {
	if time.Now().Before(v.renewAt) {
		return nil
	}
	v.renewAt = time.Now().Add(state.RequestLife / 2)
	_, err := v.store.Settle(ctx, driver.Op{Kind: driver.Renew, Key: v.post.Key, Holder: v.post.Holder, Lease: v.post.Lease})
	return err
}

// actAlone does what a replica would, also about the job's earlier requests. The
// record then tells whether it was applied.
func (v *vigil) actAlone(ctx context.Context) error {
	k, err := v.lookAtBoard(ctx)
	if err != nil || !v.healed(k) {
		return err
	}
	// The write will outrank whatever a replica that returns has to restore, so
	// that replica must find the doubt on the board.
	doubt := k.board.DoubtIn(state.TimeOf(k.status.Epoch))
	if doubt > k.board.Doubt {
		if applied, err := v.write(ctx, k, v.store.PostDoubt(doubt)); !applied {
			return err
		}
	}
	s := v.subject
	requests := slices.DeleteFunc(k.board.Requests, func(r state.Request) bool { return r.Job != s.def.name })
	if !slices.ContainsFunc(requests, func(r state.Request) bool { return r.ID == v.request.ID }) {
		requests = append(requests, *v.request) // the store lost it
	}
	decision := plan.Alone(&plan.Input{
		Job: s.def.job, Record: decode(s.entry).record, Token: s.entry.Version.Token,
		Now: k.now(), Doubt: doubt, Requests: requests,
	})
	_, err = v.write(ctx, k, decision.Swap(v.store.JobKey(s.def.name), s.entry.Version, v.options.HistoryRuns))
	return err
}

// healed reports whether no live replica can still have something to restore.
func (v *vigil) healed(k *cluster) bool {
	epoch := state.TimeOf(k.status.Epoch)
	seemsNew := time.Since(v.began) < state.FirstUse && k.now() < epoch.Add(state.FirstUse)
	return !k.status.Healing && !seemsNew && !k.board.Restoring(epoch)
}

// write tries once to apply what was decided in k's epoch. It fails only if no later try can work.
func (v *vigil) write(ctx context.Context, k *cluster, op driver.Op) (applied bool, err error) {
	op.Epoch = k.status.Epoch
	result := v.store.Apply(ctx, []driver.Op{op})[0]
	if errors.Is(result.Err, driver.ErrUnsafe) {
		return false, result.Err
	}
	return result.Answer == driver.Applied, nil
}
