package etcd

import (
	"context"
	"errors"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
)

// logWrites returns what the change does to the log, and moves the spans in
// c.after to match. The lines for a lane share one key, so that any number fit
// in a transaction. A lane that reaches twice its size is cut back.
func (c *change) logWrites(keys layout) (writes []clientv3.Op) {
	key, keep := c.op.Key, uint64(max(c.op.Keep, 0))
	if c.after.recordRev == 0 && c.before.log != c.after.log {
		return []clientv3.Op{clientv3.OpDelete(keys.log(key), clientv3.WithPrefix())}
	}
	if !c.appends {
		return nil
	}
	for lane := range driver.Lane(driver.Lanes) {
		kept := &c.after.log[lane]
		chunk, end := newValue(), kept.end
		for _, line := range c.op.Append {
			if line.Lane == lane {
				chunk, end = chunk.bytes(line.Data), end+1
			}
		}
		if end == kept.end {
			continue
		}
		kept.end = end
		if keep > 0 {
			writes = append(writes, clientv3.OpPut(keys.chunk(key, lane, end-1), string(chunk)))
		}
		if end-kept.first > 2*keep {
			writes = append(writes, clientv3.OpDelete(keys.chunk(key, lane, kept.first), clientv3.WithRange(keys.chunk(key, lane, end-keep))))
			kept.first = end - keep
		}
	}
	return writes
}

// Log implements [driver.Backend].
func (b *Backend) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	if lane >= driver.Lanes {
		return nil, explain(errNoSuchLane)
	}
	for {
		lines, err := b.readLog(ctx, key, lane, uint64(max(limit, 0)))
		if !errors.Is(err, rpctypes.ErrCompacted) { // between its two reads
			return lines, explain(err)
		}
	}
}

func (b *Backend) readLog(ctx context.Context, key driver.Key, lane driver.Lane, limit uint64) ([][]byte, error) {
	prefix := b.keys.entry(key)
	record, err := b.get(ctx, prefix+recordKey)
	if err != nil {
		return nil, err
	}
	e, err := readEntry(prefix, record.Kvs)
	kept := e.log[lane]
	limit = min(limit, kept.end-kept.first)
	if err != nil || limit == 0 {
		return nil, err
	}
	chunks, err := b.get(ctx, b.keys.chunk(key, lane, kept.end-limit),
		clientv3.WithRange(b.keys.chunk(key, lane, kept.end)), clientv3.WithRev(record.Header.Revision))
	if err != nil {
		return nil, err
	}
	var lines [][]byte
	for _, kv := range chunks.Kvs {
		r := read(kv)
		for r.more() {
			lines = append(lines, r.bytes())
		}
		if err := r.err(); err != nil {
			return nil, err
		}
	}
	slices.Reverse(lines)
	return lines[:min(len(lines), int(limit))], nil
}
