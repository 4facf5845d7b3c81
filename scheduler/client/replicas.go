package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func stateOf(member *state.Member) ReplicaState {
	switch {
	case !member.Alive():
		return Dead
	case member.Draining:
		return Draining
	}
	return Alive
}

func (s ReplicaState) rank() int { return slices.Index([]ReplicaState{Alive, Draining, Dead}, s) }

// Replicas implements [Operator]. They are in order of state, then of ID.
func (c *Client) Replicas(ctx context.Context) ([]Replica, error) {
	k, err := c.lookAtBoard(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := c.store.List(ctx, c.store.Jobs)
	if err != nil {
		return nil, storeError(err)
	}
	running := map[string]int{}
	for _, entry := range entries {
		if entry.Holder != "" {
			running[ownerOf(entry.Holder)] += len(decode(entry).record.Active)
		}
	}
	replicas := make([]Replica, len(k.board.Members))
	for i, m := range k.board.Members {
		replicas[i] = Replica{
			ID: m.ID, State: stateOf(&m), Version: m.Version, Labels: m.Labels, JoinedAt: m.Joined.Time(),
			Table: m.Table.ID, Jobs: m.Table.Jobs, LoadedAt: m.Loaded.Time(), LoadError: m.LoadError,
			Outdated:    len(k.serving) > 0 && m.Table.ID != k.serving[0].Table.ID,
			SkewSeconds: m.Skew, MaxRunning: m.MaxRunning, DynamicHandlers: m.Dynamic,
		}
		if m.Alive() {
			replicas[i].Running = running[m.ID]
		}
	}
	order.StableBy(replicas, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.State.rank(), b.State.rank()), strings.Compare(a.ID, b.ID))
	})
	return replicas, nil
}

// ownerOf returns the part of a holder's ID that people know.
func ownerOf(holder string) string {
	if i := strings.LastIndexByte(holder, '#'); i >= 0 {
		return holder[:i]
	}
	return holder
}

// Locks implements [Operator]. They are in order of kind, then of name.
func (c *Client) Locks(ctx context.Context) ([]Lock, error) {
	k, err := c.lookAtBoard(ctx)
	if err != nil {
		return nil, err
	}
	locks := []Lock{}
	spaces := map[LockKind]string{JobLock: c.store.Jobs, PoolSlot: c.store.Slots, NamedLock: locking.Space(k.namespace)}
	for kind, space := range spaces {
		now := k.now()
		entries, err := c.store.List(ctx, space)
		if err != nil {
			return nil, storeError(err)
		}
		for name, entry := range entries {
			if entry.Holder != "" {
				locks = append(locks, Lock{kind, name, ownerOf(entry.Holder), entry.Version.Token, now.Add(entry.TTL).Time()})
			}
		}
	}
	order.By(locks, func(a, b Lock) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name)) })
	return locks, nil
}
