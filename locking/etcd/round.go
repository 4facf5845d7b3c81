package etcd

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
)

// A task is an Op that has no answer yet.
type task struct {
	op     *driver.Op
	result *driver.Result

	// seen is the entry as this task read it, in the epoch seenIn.
	seen   entry
	seenIn time.Time
}

// A step is a task's part of one round.
type step struct {
	task
	change *change // nil for a read
}

// run answers up to maxOps ops, which may name the same key. etcd can compare but
// not compute, so each change is worked out here from a guess at the entry, and
// written on condition that the guess is right. A wrong guess brings back the
// entry for the next round. An answer that writes nothing always rests on a read.
func (b *Backend) run(ops []driver.Op) []driver.Result {
	ctx, cancel := bounded(context.Background()) // the ops are those of many callers
	defer cancel()
	results := make([]driver.Result, len(ops))
	tasks := make([]task, len(ops))
	for i := range ops {
		tasks[i] = task{op: &ops[i], result: &results[i]}
	}
	for len(tasks) > 0 {
		left, err := b.round(ctx, tasks)
		if errors.Is(err, rpctypes.ErrLeaseNotFound) { // nothing was written
			b.leases.forget()
			continue
		}
		if err != nil {
			for _, t := range tasks {
				t.result.Err = explain(err)
			}
			break
		}
		tasks = left
	}
	return results
}

// round sends one transaction, and returns the tasks that are left.
func (b *Backend) round(ctx context.Context, tasks []task) ([]task, error) {
	store, err := b.storeFor(ctx, tasks)
	if err != nil {
		return nil, err
	}
	steps := b.plan(tasks, &store)
	requests, err := b.requests(ctx, steps)
	if err != nil {
		return nil, err
	}
	response, err := b.client.Txn(ctx).If(store.guards(b.keys)...).Then(requests...).Commit()
	if err != nil {
		return nil, err
	}
	if !response.Succeeded {
		_, err := b.store.refresh(ctx, 0)
		return tasks, err
	}
	if len(requests) > len(steps) {
		b.store.counted(store, response.Header.Revision, response.Responses[len(steps)].GetResponsePut())
	}

	var left []task
	for i := range steps {
		if !b.settle(&steps[i], response.Responses[i], response.Header.Revision, &store) {
			left = append(left, steps[i].task)
		}
	}
	return append(left, tasks[len(steps):]...), nil
}

// storeFor returns the store's state, with tokens as high as the tasks need.
func (b *Backend) storeFor(ctx context.Context, tasks []task) (storeState, error) {
	if _, err := b.store.current(ctx, 0); err != nil {
		return storeState{}, err
	}
	var floor uint64
	for _, t := range tasks {
		switch t.op.Kind {
		case driver.Acquire:
			floor = max(floor, b.store.tokenFloor())
		case driver.Restore:
			floor = max(floor, t.op.Version.Token)
		}
	}
	return b.store.current(ctx, floor)
}

// plan returns steps for as many of the first tasks as fit in a transaction.
func (b *Backend) plan(tasks []task, store *storeState) []step {
	steps := make([]step, 0, len(tasks))
	written := make(map[driver.Key]bool, len(tasks)) // etcd allows one write to a key
	bytes := 0
	for _, t := range tasks {
		s := step{task: t}
		if t.op.Kind != driver.Get && !written[t.op.Key] {
			s.change = b.propose(t, store)
		}
		var record []byte
		if s.change != nil {
			written[t.op.Key] = true
			if s.change.after.recordRev == unwritten {
				record = s.change.after.record
			}
		}
		if bytes += b.size(t.op, record); bytes > maxBytes && len(steps) > 0 {
			break
		}
		steps = append(steps, s)
	}
	return steps
}

// propose returns the change to try, or nil if the entry must be read first.
func (b *Backend) propose(t task, store *storeState) *change {
	if t.seenIn.Equal(store.epoch) {
		if c := decide(t.op, t.seen, store); c.writes() {
			return &c
		}
		return nil
	}
	// The cache lacks the latest waiters, so a change to the line alone needs a read.
	if c := decide(t.op, b.cache.guess(t.op.Key, store.epoch), store); c.movesEntry() {
		return &c
	}
	return nil
}

// requests returns one request for each step, and one more if any writes.
func (b *Backend) requests(ctx context.Context, steps []step) ([]clientv3.Op, error) {
	requests := make([]clientv3.Op, len(steps), len(steps)+1)
	leases := map[time.Duration]clientv3.LeaseID{}
	writes := false
	for i, s := range steps {
		if s.change == nil {
			requests[i] = getAll(b.keys.entry(s.op.Key))
			continue
		}
		var lease clientv3.LeaseID
		if length := s.change.leaseLength(); length > 0 {
			// Picking it only now, after the entry was seen, means that a
			// renewal that was held up cannot undo a later one.
			if length = b.leases.round(length); leases[length] == clientv3.NoLease {
				granted, err := b.leases.lasting(ctx, length)
				if err != nil {
					return nil, err
				}
				leases[length] = granted
			}
			lease = leases[length]
		}
		requests[i], writes = s.change.txn(b.keys, lease, i), true
	}
	if writes {
		requests = append(requests, b.store.countWrite())
	}
	return requests, nil
}

// settle takes in etcd's answer to a step, and reports whether its task is done.
func (b *Backend) settle(s *step, response *pb.ResponseOp, revision int64, store *storeState) bool {
	if txn := response.GetResponseTxn(); txn != nil {
		if txn.Succeeded {
			s.change.committed(revision)
			b.cache.note(s.op.Key, s.change.after, store.epoch)
			*s.result = s.change.result()
			return true
		}
		response = txn.Responses[0]
	}
	seen, err := readEntry(b.keys.entry(s.op.Key), response.GetResponseRange().Kvs)
	if err != nil {
		s.result.Err = explain(err)
		return true
	}
	b.cache.note(s.op.Key, seen, store.epoch)
	c := decide(s.op, seen, store)
	if c.writes() {
		s.seen, s.seenIn = seen, store.epoch
		return false
	}
	*s.result = c.result()
	return true
}
