package etcd

import (
	"context"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
)

// A storeState is what all entries have in common, as of one revision.
type storeState struct {
	revision int64

	epoch     time.Time
	afterLoss bool   // the epoch did not begin with first use
	offset    uint64 // added to a revision to make a token
	stored    string // the stored form of those three

	healingRev int64 // of a leased key that exists during the healing window
	lossRev    int64 // at which the last loss of data was noticed
	// writes counts the writing transactions. Unlike the revision it is moved
	// neither by other programs nor by a restore with --bump-revision.
	writes int64
}

func (s *storeState) healing() bool { return s.healingRev != 0 }

// outlived reports whether a lease may have ended before the last loss of data,
// which may have taken the key's next holder with it. A restore starts a backup's
// leases anew, so those go by wall clocks. A holder that they wrong restores its lock.
func (s *storeState) outlived(e *entry) bool {
	if e.held() {
		return e.lockRev < s.lossRev && !e.deadline.After(s.epoch)
	}
	return e.recordRev < s.lossRev
}

// lastToken is no lower than any token issued so far, and lower than all later ones.
func (s *storeState) lastToken() uint64 { return s.offset + uint64(s.revision) }

// forgot reports whether the store has lost something since it was as known.
func (s *storeState) forgot(known storeState) bool {
	switch {
	case known.epoch.IsZero():
		return false
	case s.epoch.Equal(known.epoch):
		return s.revision < known.revision || s.writes < known.writes
	}
	return s.epoch.Before(known.epoch) || !s.afterLoss
}

// guards hold while decisions that were made in this state stand.
func (s *storeState) guards(keys layout) []clientv3.Cmp {
	return []clientv3.Cmp{
		clientv3.Compare(clientv3.Value(keys.store()+epochKey), "=", s.stored),
		unchanged(keys.store()+healingKey, s.healingRev),
		clientv3.Compare(clientv3.Version(keys.store()+writesKey), ">", s.writes-1),
	}
}

// A storeTracker keeps the latest known storeState, and starts epochs.
type storeTracker struct {
	client *clientv3.Client
	keys   layout
	leases *leasePool

	mu        sync.Mutex
	state     storeState
	firstSeen time.Time
	intact    context.Context
	noteLoss  context.CancelFunc
}

func newStoreTracker(client *clientv3.Client, keys layout, leases *leasePool) *storeTracker {
	t := &storeTracker{client: client, keys: keys, leases: leases}
	t.intact, t.noteLoss = context.WithCancel(context.Background())
	return t
}

// untilLoss returns a context that ends when the next loss of data is noticed.
func (t *storeTracker) untilLoss() context.Context {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.intact
}

func (t *storeTracker) known() storeState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// tokenFloor is what this Backend's tokens must exceed: the time of its first
// contact, in microseconds. Revisions rise more slowly than that, so it is above
// every token that a restore before then may have taken from the store.
func (t *storeTracker) tokenFloor() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return uint64(t.firstSeen.UnixMicro())
}

// note takes in a state, unless a later one is known.
func (t *storeTracker) note(s storeState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.state.epoch.IsZero():
		t.state, t.firstSeen = s, time.Now()
	case s.epoch.After(t.state.epoch):
		t.state = s
		t.leases.forget()
		t.noteLoss()
		t.intact, t.noteLoss = context.WithCancel(context.Background())
	case s.epoch.Equal(t.state.epoch) && s.revision >= t.state.revision:
		t.state = s
	}
}

// current returns a state in which all later tokens are above floor. It asks the
// store only if no such state is known.
func (t *storeTracker) current(ctx context.Context, floor uint64) (storeState, error) {
	if s := t.known(); !s.epoch.IsZero() && s.lastToken() >= floor {
		return s, nil
	}
	return t.refresh(ctx, floor)
}

// refresh reads the state. It starts an epoch if there is none or data was
// lost, and raises all later tokens above floor.
func (t *storeTracker) refresh(ctx context.Context, floor uint64) (storeState, error) {
	for {
		known := t.known() // before the read, which must therefore be no older
		s, err := t.read(ctx)
		if err != nil {
			return s, err
		}
		lost := s.forgot(known)
		if !lost && !s.epoch.IsZero() && s.lastToken() >= floor {
			t.note(s)
			return s, nil
		}

		now := time.Now().Truncate(time.Microsecond)
		s.offset = max(floor, s.lastToken(), known.lastToken(), uint64(now.UnixMicro())) - uint64(s.revision)
		if lost || s.epoch.IsZero() {
			s.epoch, s.afterLoss = later(now, later(s.epoch, known.epoch).Add(time.Microsecond)), lost
		}
		if err := t.replace(ctx, s, lost); err != nil {
			return s, err
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (t *storeTracker) read(ctx context.Context) (storeState, error) {
	prefix := t.keys.store()
	response, err := t.client.Get(ctx, prefix, clientv3.WithPrefix())
	if err != nil {
		return storeState{}, err
	}
	s := storeState{revision: response.Header.Revision}
	for _, kv := range response.Kvs {
		switch string(kv.Key[len(prefix):]) {
		case epochKey:
			r := read(kv)
			s.epoch, s.afterLoss, s.offset = time.UnixMicro(int64(r.number())), r.flag(), r.number()
			s.stored, err = string(kv.Value), r.err()
		case healingKey:
			s.healingRev = kv.ModRevision
		case lossKey:
			s.lossRev = kv.ModRevision
		case writesKey:
			s.writes = kv.Version
		}
	}
	return s, err
}

// replace writes the epoch and offset of s, unless another client has changed
// them since they were read.
func (t *storeTracker) replace(ctx context.Context, s storeState, heal bool) error {
	key := t.keys.store() + epochKey
	stored := newValue().number(uint64(s.epoch.UnixMicro())).flag(s.afterLoss).number(s.offset)
	writes := []clientv3.Op{clientv3.OpPut(key, string(stored))}
	if heal {
		window, err := t.client.Grant(ctx, int64(driver.HealingWindow/time.Second))
		if err != nil {
			return err
		}
		writes = append(writes, clientv3.OpPut(t.keys.store()+healingKey, "", clientv3.WithLease(window.ID)),
			clientv3.OpPut(t.keys.store()+lossKey, ""))
	}
	_, err := t.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "<", s.revision+1)).Then(writes...).Commit()
	return err
}

// countWrite is the last operation of each writing transaction.
func (t *storeTracker) countWrite() clientv3.Op {
	return clientv3.OpPut(t.keys.store()+writesKey, "", clientv3.WithPrevKV())
}

// counted takes in the answer to countWrite, in a transaction guarded by s.
func (t *storeTracker) counted(s storeState, revision int64, put *pb.PutResponse) {
	s.revision, s.writes = revision, put.GetPrevKv().GetVersion()+1
	t.note(s)
}
