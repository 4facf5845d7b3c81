package redlock

import (
	"context"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

// readTimeout is how long a majority gets for a read of any size.
const readTimeout = time.Minute

// readAll reads from every node, and needs an answer from a majority.
func readAll[T any](ctx context.Context, b *Backend, read func(context.Context, *node) (T, error)) ([]outcome[T], error) {
	if b.refusal != nil {
		return nil, b.refusal
	}
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := gather(ctx, b.nodes, readTimeout, func(i int, answer func(T, error)) {
		go func() { answer(read(reading, b.nodes[i])) }()
	})
	return outcomes, b.shortfall(ctx, func(i int) error { return outcomes[i].err })
}

// List implements [driver.Backend]. A copy that is damaged counts as missing.
func (b *Backend) List(ctx context.Context, space string) (map[string]driver.Entry, error) {
	scans, err := readAll(ctx, b, func(ctx context.Context, n *node) ([]shard.Page, error) { return n.Scan(ctx, space) })
	if err != nil {
		return nil, err
	}
	scans = slices.DeleteFunc(scans, func(scan outcome[[]shard.Page]) bool { return scan.err != nil })
	copies := map[string][]*replica{}
	absent := slices.Repeat([]*replica{{}}, len(scans))
	for i, scan := range scans {
		for _, page := range scan.value {
			for field := range slices.Chunk(page.Fields, 2) {
				if copies[field[0]] == nil {
					copies[field[0]] = slices.Clone(absent)
				}
				c, _ := parseReplica(field[1], page.Now)
				copies[field[0]][i] = &c
			}
		}
	}
	listed := make(map[string]driver.Entry, len(copies))
	for name, replicas := range copies {
		if s := merge(replicas, len(b.nodes)); s.exists() {
			listed[name] = s.view()
		}
	}
	return listed, nil
}
