package redlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

// firstEpoch is the epoch until a majority of the nodes has lost data. A
// constant needs no agreement between clients that start together.
const firstEpoch = 1

// lateStart is how long after another node's first use a node must have started
// to show that it came back empty, when no client that knew it is left to say so.
const lateStart = 2 * time.Second

// errAgain asks for an operation to be tried from its start.
var errAgain = errors.New("other clients kept interrupting the operation")

// A standing is what a node has been told of the store's epoch.
type standing struct {
	epoch int64
	// began is when its healing window opened, on the node's clock.
	began int64
	// pardoned is the node's own epoch at that time. If that has changed, the
	// node has lost data since.
	pardoned int64
	// started is when the server that first held the node's data was started.
	started int64
}

func standingOf(head *shard.Head) standing {
	r := shard.Reader{Rest: head.Extra}
	return standing{max(r.Number(), firstEpoch), r.Number(), r.Number(), r.Number()}
}

// assess says which votes count. A node that has lost data sits out a lease. A
// new epoch begins if so many have that the rest are no majority, or if a
// majority needs one of them: the others that answered may all have missed a write.
func (b *Backend) assess(ctx context.Context, votes []*vote, lease time.Duration) *poll {
	p := &poll{votes: votes, epoch: b.clock.epoch.Load()}
	if p.err = b.unsafe(votes); p.err != nil {
		return p
	}
	p.readEpoch()
	b.clock.sawEpoch(p.epoch)
	lost, intact := p.discount(max(lease, b.sitOut))
	p.err = b.shortfall(ctx, func(i int) error { return votes[i].err })
	quorum := majority(len(votes))
	begins := len(votes)-lost < quorum || p.err == nil && intact < quorum
	for i, v := range votes {
		if v.head != nil {
			b.nodes[i].sittingOut.Store(!begins && errors.Is(v.err, errSittingOut) && v.age() < b.sitOut)
		}
	}
	if begins {
		p.err = b.beginEpoch(ctx, p.epoch)
	}
	return p
}

// age returns how long the node has had its data.
func (v *vote) age() time.Duration { return time.Duration(v.head.Now-v.head.Epoch) * time.Microsecond }

// readEpoch finds the latest epoch that a node knows, and whether it is healing.
func (p *poll) readEpoch() {
	for _, v := range p.votes {
		if v.head == nil {
			continue
		}
		s := standingOf(v.head)
		if s.epoch > p.epoch {
			p.epoch, p.healing = s.epoch, false
		}
		if open := v.head.Now - s.began; s.epoch == p.epoch && 0 <= open && open < driver.HealingWindow.Microseconds() {
			p.healing = true
		}
	}
}

// discount strikes out the votes of nodes that lost data less than sitOut ago. It
// returns how many have lost any in this epoch, and how many others count.
func (p *poll) discount(sitOut time.Duration) (lost, intact int) {
	var oldest time.Duration
	for _, v := range p.votes {
		if v.head != nil {
			oldest = max(oldest, v.age())
		}
	}
	for _, v := range p.votes {
		if v.head == nil {
			continue
		}
		s := standingOf(v.head)
		startedLate := oldest.Microseconds()-(v.head.Now-s.started) > (lateStart + v.took).Microseconds()
		if s.pardoned != v.head.Epoch && (v.head.Noticed != 0 || startedLate) {
			if lost++; v.age() < sitOut {
				v.err = errSittingOut
			}
		} else if v.err == nil {
			intact++
		}
	}
	return lost, intact
}

// unsafe returns why no vote may be trusted, if so.
func (b *Backend) unsafe(votes []*vote) error {
	for i, v := range votes {
		if v.err != nil && errors.Is(v.err, driver.ErrUnsafe) {
			return nodeError{b.nodes[i].name, v.err}
		}
		for j, other := range votes[:i] {
			if v.head != nil && other.head != nil && v.head.Identity != "" && v.head.Identity == other.head.Identity {
				return errTwice(b.nodes[j].name, b.nodes[i].name)
			}
		}
	}
	return nil
}

func errTwice(first, second string) error {
	return fmt.Errorf("%w: %s and %s are one server; RedLock needs independent ones", driver.ErrUnsafe, first, second)
}

// beginEpoch opens a healing window on every node, unless another goroutine has
// done so since the given epoch was read. It returns errAgain if all is well.
func (b *Backend) beginEpoch(ctx context.Context, seen int64) error {
	select {
	case b.healer <- struct{}{}:
		defer func() { <-b.healer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if b.clock.epoch.Load() > seen {
		return errAgain
	}
	epoch := max(time.Now().UnixMicro(), seen+1)
	votes := b.send(ctx, driver.Key{}, &request{verb: era, ballot: epoch, flag: true}, true)
	if err := b.shortfall(ctx, func(i int) error { return votes[i].err }); err != nil {
		return err
	}
	b.clock.sawEpoch(epoch)
	return errAgain
}

// Status implements [driver.Backend]. Its time is one that a majority of the
// nodes has reached. Until data is first lost, its epoch is in 1970.
func (b *Backend) Status(ctx context.Context) (driver.Status, error) {
	p, err := b.survey(ctx, driver.Key{})
	if err != nil {
		return driver.Status{}, err
	}
	now, behind := int64(0), false
	for _, v := range p.votes {
		if v.head == nil {
			continue
		}
		behind = behind || standingOf(v.head).epoch < p.epoch
		if count(p.votes, func(o *vote) bool { return o.head != nil && o.head.Now >= v.head.Now }) >= majority(len(p.votes)) {
			now = max(now, v.head.Now)
		}
	}
	if behind {
		b.send(ctx, driver.Key{}, &request{verb: era, ballot: p.epoch}, true)
	}
	return driver.Status{Now: time.UnixMicro(now), Epoch: time.UnixMicro(p.epoch), Healing: p.healing, MinLease: minLease}, nil
}

// survey reads a key on every node.
func (b *Backend) survey(ctx context.Context, key driver.Key) (*poll, error) {
	if b.refusal != nil {
		return nil, b.refusal
	}
	p := &poll{err: errAgain}
	for tries := 0; tries < maxTries && errors.Is(p.err, errAgain) && ctx.Err() == nil; tries++ {
		p = b.assess(ctx, b.send(ctx, key, &request{verb: peek}, true), 0)
	}
	if p.votes == nil {
		return nil, ctx.Err()
	}
	return p, p.err
}
