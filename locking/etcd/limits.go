package etcd

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

const (
	// maxOps leaves room in etcd's 128 for a change's own operations: a nested
	// transaction may have as many as the enclosing one does not use.
	maxOps = 112
	// maxBytes is a little under etcd's limit on a request, 1.5 MiB.
	maxBytes = 1400 << 10
	maxLease = 100 * 365 * 24 * time.Hour
	maxToken = 1<<53 - 1
)

var errNoSuchLane = errors.New("a log has only lanes 0 and 1")

// size is a generous estimate of an Op's share of a request, if it writes record.
func (b *Backend) size(op *driver.Op, record []byte) int {
	const keysPerOp, framing, escaped = 20, 48, 3
	key := len(b.keys) + escaped*(len(op.Key.Space)+len(op.Key.Name))
	size := keysPerOp*(key+len(op.Holder)+framing) + len(record)
	for _, line := range op.Append {
		size += len(line.Data) + 4
	}
	return size
}

// admit returns why an Op cannot be sent, so that it does not fail a whole batch.
func (b *Backend) admit(op *driver.Op) error {
	if problem := b.beyondLimits(op); problem != nil {
		return fmt.Errorf("%w: %w", driver.ErrUnsafe, problem)
	}
	if least := time.Duration(b.leases.least.Load()); op.Kind == driver.Acquire && 0 < op.Lease && op.Lease < least {
		return fmt.Errorf("%w: a lease of %v is below this cluster's minimum of %v (1.5 election timeouts, in whole seconds); ask for at least that",
			driver.ErrUnsafe, op.Lease, least)
	}
	return nil
}

func (b *Backend) beyondLimits(op *driver.Op) error {
	switch size := b.size(op, op.Record); {
	case size > maxBytes:
		return fmt.Errorf("the name, record and log lines of one write come to %d KiB, and a request holds %d", size>>10, maxBytes>>10)
	case max(op.Lease, op.Wait) > maxLease:
		return errors.New("a lease or a wait can last 100 years at most")
	case op.Kind == driver.Restore && op.Version.Token > maxToken:
		return fmt.Errorf("token %d is not below 2^53", op.Version.Token)
	case slices.ContainsFunc(op.Append, func(line driver.Line) bool { return line.Lane >= driver.Lanes }):
		return errNoSuchLane
	}
	return nil
}
