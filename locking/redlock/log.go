package redlock

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// A write that reached only a minority leaves its lines there, although the next
// holder may not build on it. So the writes to a lane form a chain: each line
// names the write before it, and the record names the last. Log follows that.

// A link names the last two writes that added to a lane.
type link struct{ last, before driver.Version }

// links are stored in front of the record.
type links [driver.Lanes]link

// linksAt returns those of a record whose past is not known, up to a version.
func linksAt(version driver.Version) (l links) {
	for lane := range l {
		l[lane].last = version
	}
	return l
}

// after returns the links once a write has added its lines.
func (l links) after(lines []driver.Line, version driver.Version) links {
	for _, line := range lines {
		if lane := &l[line.Lane]; lane.last != version {
			*lane = link{version, lane.last}
		}
	}
	return l
}

func appendVersion(to []byte, v driver.Version) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(to, v.Token), v.Seq)
}

// A cursor reads what appendVersion wrote.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) number() uint64 {
	number, size := binary.Uvarint(c.rest)
	c.rest, c.short = c.rest[max(size, 0):], c.short || size <= 0
	return number
}

func (c *cursor) version() driver.Version { return driver.Version{Token: c.number(), Seq: c.number()} }

// join returns the stored form of a record, which for none is nothing.
func (l links) join(record string) string {
	if record == "" {
		return ""
	}
	head := make([]byte, 0, maxLinksSize)
	for _, lane := range l {
		head = appendVersion(appendVersion(head, lane.last), lane.before)
	}
	return string(head) + record
}

const maxLinksSize = driver.Lanes * 4 * binary.MaxVarintLen64

// splitRecord undoes join.
func splitRecord(stored string) (l links, record string, intact bool) {
	if stored == "" {
		return l, "", true
	}
	head := stored[:min(len(stored), maxLinksSize)]
	c := cursor{rest: []byte(head)}
	for lane := range l {
		l[lane] = link{c.version(), c.version()}
	}
	record = stored[len(head)-len(c.rest):]
	return l, record, !c.short && record != ""
}

// stamp numbers the lines of the write that the links end with.
func (l links) stamp(lines []driver.Line) []driver.Line {
	stamped := make([]driver.Line, len(lines))
	for i, line := range lines {
		lane := l[line.Lane]
		data := appendVersion(appendVersion(make([]byte, 0, 24+len(line.Data)), lane.last), lane.before)
		stamped[i] = driver.Line{Lane: line.Lane, Data: append(binary.AppendUvarint(data, uint64(i)), line.Data...)}
	}
	return stamped
}

// A stampedLine is a line of some node's log. Its link's last is its own write.
type stampedLine struct {
	link
	index uint64
	data  []byte
}

// mergeLogs returns the lines of the nodes' logs once each, newest first.
func mergeLogs(stored [][]byte) []stampedLine {
	lines := make([]stampedLine, 0, len(stored))
	for _, line := range stored {
		c := cursor{rest: line}
		if read := (stampedLine{link: link{c.version(), c.version()}, index: c.number()}); !c.short {
			read.data = c.rest
			lines = append(lines, read)
		}
	}
	slices.SortFunc(lines, func(a, b stampedLine) int { return cmp.Or(b.last.Compare(a.last), cmp.Compare(b.index, a.index)) })
	return slices.CompactFunc(lines, func(a, b stampedLine) bool {
		return a.last == b.last && a.index == b.index && bytes.Equal(a.data, b.data)
	})
}

// follow returns the lines of the chain that ends with a write. Past a write that
// no node showed there is no telling, and it leaves out nothing more.
func follow(lines []stampedLine, last driver.Version) (kept [][]byte) {
	var current driver.Version
	broken := false
	for _, line := range lines {
		switch order := line.last.Compare(last); {
		case broken || line.last == current:
		case order > 0:
			continue
		case order == 0:
			current, last = line.last, line.before
		default:
			broken = true
		}
		kept = append(kept, line.data)
	}
	return kept
}

// Log implements [driver.Backend]. It has the lines of the writes that led to
// the record, from every node that answers.
func (b *Backend) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	p, err := b.survey(ctx, key)
	for began := time.Now(); errors.Is(err, errNoAnswer) && time.Since(began) < readTimeout; {
		p, err = b.survey(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	s := p.state()
	for spare, tries := 0, 1; ; tries++ {
		logs, err := readAll(ctx, b, func(ctx context.Context, n *node) ([][]byte, error) { return n.Log(ctx, key, lane, limit+spare) })
		if err != nil {
			return nil, err
		}
		var stored [][]byte
		for i, log := range logs {
			// A node that missed a deletion still has the log from before it.
			if s.record != "" && p.votes[i].born == s.born {
				stored = append(stored, log.value...)
			}
		}
		lines := mergeLogs(stored)
		kept := follow(lines, s.links[lane].last)
		// The lines that were left out may have taken the places of older ones.
		if left := len(lines) - len(kept); len(kept) < limit && len(lines) >= limit && left > spare && tries < maxTries {
			spare = 2 * left
			continue
		}
		return kept[:min(len(kept), max(limit, 0))], nil
	}
}
