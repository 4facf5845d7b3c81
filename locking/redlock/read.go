package redlock

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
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

// stampSize is the length of what stamp puts before a line.
const stampSize = 8 + 8 + 4

// stamp numbers the lines of a write, so that the nodes' logs can be merged.
func stamp(lines []driver.Line, version driver.Version) []driver.Line {
	stamped := make([]driver.Line, len(lines))
	for i, line := range lines {
		data := binary.BigEndian.AppendUint64(make([]byte, 0, stampSize+len(line.Data)), version.Token)
		data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(data, version.Seq), uint32(i))
		stamped[i] = driver.Line{Lane: line.Lane, Data: append(data, line.Data...)}
	}
	return stamped
}

// Log implements [driver.Backend]. It has the lines of every node that answers,
// and so may have those of a write whose answer was Unknown.
func (b *Backend) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	logs, err := readAll(ctx, b, func(ctx context.Context, n *node) ([][]byte, error) { return n.Log(ctx, key, lane, limit) })
	if err != nil {
		return nil, err
	}
	p, err := b.survey(ctx, key)
	for began := time.Now(); errors.Is(err, errNoAnswer) && time.Since(began) < readTimeout; { // a majority has just answered
		p, err = b.survey(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	s := p.state()
	var lines [][]byte
	for i, log := range logs {
		// A node that missed a deletion still has the log from before it.
		if s.record != "" && p.votes[i].born == s.born {
			lines = append(lines, log.value...)
		}
	}
	lines = slices.DeleteFunc(lines, func(line []byte) bool { return len(line) < stampSize })
	slices.SortFunc(lines, func(a, b []byte) int { return bytes.Compare(b, a) })
	lines = slices.CompactFunc(lines, bytes.Equal)
	lines = lines[:min(len(lines), max(limit, 0))]
	for i := range lines {
		lines[i] = lines[i][stampSize:]
	}
	return lines, nil
}
