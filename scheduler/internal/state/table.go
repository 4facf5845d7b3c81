package state

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/internal/parallel"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// chunkSize, before compression, is about what a question on one job has to read.
	chunkSize = 64 << 10
	// partJobs is how many jobs one core packs at a time. It is fixed, so that
	// replicas with one file publish the same chunks.
	partJobs = 4096
	// maxChunk bounds what a chunk may decompress to.
	maxChunk = 64 << 20
)

// ErrNoTable means that a table is not in the store, or not yet.
var ErrNoTable = errors.New("the table is not in the store")

// A TableRef names a published table.
type TableRef struct {
	// ID is the same for tables with the same jobs, calendars and pools.
	ID string `json:"id"`
	// Layout names the chunks.
	Layout string `json:"layout"`
	Chunks int    `json:"chunks"`
	Jobs   int    `json:"jobs"`
}

// A Table is what a replica publishes of its table: everything but the args.
type Table struct {
	Calendars map[string]schedule.CalendarSpec `json:"calendars,omitempty"`
	Pools     map[string]spec.Pool             `json:"pools,omitempty"`
	// Starts has the first name in each chunk after the head.
	Starts []string  `json:"starts,omitempty"`
	Jobs   []Listing `json:"-"`
}

// A Listing is one job of a published Table.
type Listing struct {
	Name        string `json:"name"`
	Fingerprint uint64 `json:"fingerprint"`
	Timing      string `json:"timing"`
	// Job is a spec.Job, which only operators' tools need to decode.
	Job json.RawMessage `json:"job"`
}

// A PackedTable is a table in the form in which it is published: compressed
// chunks of JSON values. The first, its head, is a Table, and the rest are
// Listings in order of name.
type PackedTable struct {
	TableRef
	chunks [][]byte
}

// PackTable prepares a table, whose jobs are also given compiled, for publishing.
func PackTable(table spec.Table, jobs []*spec.Compiled) (PackedTable, error) {
	head := Table{Calendars: table.Calendars, Pools: table.Pools}
	p := newPacker()
	if err := p.values.Encode(head); err != nil {
		return PackedTable{}, err
	}
	id := xxhash.Sum64(p.plain.Bytes())
	for _, job := range jobs {
		id += job.Fingerprint
	}

	shares := slices.Collect(slices.Chunk(byName(jobs), partJobs))
	parts := make([]part, len(shares))
	parallel.Each(len(parts), 1, func(i int) { parts[i] = packPart(shares[i], table.Jobs, jobs) })
	chunks := [][]byte{nil}
	for _, part := range parts {
		if part.err != nil {
			return PackedTable{}, part.err
		}
		head.Starts, chunks = append(head.Starts, part.starts...), append(chunks, part.chunks...)
	}
	p.plain.Reset()
	_ = p.values.Encode(head) // as above, with some names
	chunks[0] = p.cut()

	// Equal tables may be written differently, so chunks are stored under a hash of their own.
	layout := xxhash.New()
	for _, chunk := range chunks {
		_, _ = layout.Write(chunk)
	}
	return PackedTable{TableRef{fmt.Sprintf("%012x", id>>16), strconv.FormatUint(layout.Sum64(), 36), len(chunks), len(jobs)}, chunks}, nil
}

// byName returns the jobs' positions in order of name.
func byName(jobs []*spec.Compiled) []int {
	positions := make([]int, len(jobs))
	for i := range positions {
		positions[i] = i
	}
	order.By(positions, func(a, b int) int { return strings.Compare(jobs[a].Name, jobs[b].Name) })
	return positions
}

// A packer makes chunks of the values that it is given.
type packer struct {
	values        *json.Encoder
	plain, zipped bytes.Buffer
	zip           *gzip.Writer
}

func newPacker() *packer {
	p := new(packer)
	p.values = json.NewEncoder(&p.plain)
	p.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return p
}

// A part is the chunks of some jobs that are next to each other by name.
type part struct {
	starts []string
	chunks [][]byte
	err    error
}

// packPart lists the jobs at some positions as they were written, which is far
// shorter than with their defaults.
func packPart(positions []int, written []spec.Job, jobs []*spec.Compiled) (packed part) {
	p := newPacker()
	for n, i := range positions {
		job, bare := jobs[i], written[i]
		if p.plain.Len() == 0 {
			packed.starts = append(packed.starts, job.Name)
		}
		bare.Args = nil
		encoded, err := bare.MarshalJSON()
		if err != nil {
			return part{err: fmt.Errorf("job %q: %w", job.Name, err)}
		}
		_ = p.values.Encode(Listing{job.Name, job.Fingerprint, job.Timing, encoded}) // that is JSON
		if p.plain.Len() >= chunkSize || n == len(positions)-1 {
			packed.chunks = append(packed.chunks, p.cut())
		}
	}
	return packed
}

func (p *packer) cut() []byte {
	p.zipped.Reset()
	p.zip.Reset(&p.zipped)
	_, _ = p.plain.WriteTo(p.zip) // from memory to memory
	_ = p.zip.Close()
	return bytes.Clone(p.zipped.Bytes())
}

func (r TableRef) chunkName(i int) string { return r.Layout + "/" + strconv.Itoa(i) }

// PublishTable writes a table to the store.
func (s *Store) PublishTable(ctx context.Context, table PackedTable, now Time) error {
	ops := make([]driver.Op, len(table.chunks))
	for i, chunk := range table.chunks {
		stored := seal(append(binary.BigEndian.AppendUint64([]byte{format}, uint64(now)), chunk...))
		ops[i] = Put(driver.Key{Space: s.Tables, Name: table.chunkName(i)}, stored)
	}
	_, err := s.Try(ctx, ops...) // a refusal means that a peer is writing the same
	return err
}

// ReadTable reads a published table.
func (s *Store) ReadTable(ctx context.Context, ref TableRef) (Table, error) {
	chunks, err := s.ReadChunks(ctx, ref, new(Table).ChunksWith(ref, nil))
	if len(chunks) == 0 {
		return Table{}, err
	}
	table := chunks[0]
	table.Jobs = slices.Grow(table.Jobs, min(max(ref.Jobs, 0), spec.MaxJobs))
	for _, chunk := range chunks[1:] {
		table.Jobs = append(table.Jobs, chunk.Jobs...)
	}
	return table, nil
}

// ReadTableHead reads the first chunk of a published table.
func (s *Store) ReadTableHead(ctx context.Context, ref TableRef) (Table, error) {
	chunks, err := s.ReadChunks(ctx, ref, []int{0})
	if err != nil {
		return Table{}, err
	}
	return chunks[0], nil
}

// ChunksWith returns the chunks of the table with this head in which the named
// jobs would be, and the head itself. No names stand for all.
func (t *Table) ChunksWith(ref TableRef, names []string) (chunks []int) {
	if len(names) == 0 {
		for chunk := range ref.Chunks {
			chunks = append(chunks, chunk)
		}
		return chunks
	}
	chunks = append(chunks, 0)
	for _, name := range names {
		chunks = append(chunks, sort.Search(len(t.Starts), func(i int) bool { return t.Starts[i] > name }))
	}
	slices.Sort(chunks)
	return slices.Compact(chunks)
}

// ReadChunks reads some chunks of a published table. All but the head have only Jobs.
func (s *Store) ReadChunks(ctx context.Context, ref TableRef, chunks []int) ([]Table, error) {
	names := make([]string, len(chunks))
	for i, chunk := range chunks {
		names[i] = ref.chunkName(chunk)
	}
	entries, err := s.Get(ctx, s.Tables, names...)
	if err != nil {
		return nil, err
	}
	read, errs := make([]Table, len(chunks)), make([]error, len(chunks))
	parallel.Each(len(chunks), 2, func(i int) { errs[i] = read[i].decodeChunk(entries[i].Record, chunks[i] == 0) })
	if err := cmp.Or(errs...); err != nil {
		return nil, fmt.Errorf("table %s: %w", ref.ID, err)
	}
	return read, nil
}

func openChunk(stored []byte) (written Time, compressed []byte, err error) {
	if len(stored) == 0 {
		return 0, nil, ErrNoTable
	}
	body, err := unseal(stored)
	if err != nil {
		return 0, nil, err
	}
	if len(body) < 8 {
		return 0, nil, ErrDamaged
	}
	return Time(binary.BigEndian.Uint64(body)), body[8:], nil
}

func (t *Table) decodeChunk(stored []byte, head bool) error {
	_, compressed, err := openChunk(stored)
	if err != nil {
		return err
	}
	plain, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return ErrDamaged
	}
	values := json.NewDecoder(io.LimitReader(plain, maxChunk))
	if head && values.Decode(t) != nil {
		return ErrDamaged
	}
	for values.More() {
		var listing Listing
		if values.Decode(&listing) != nil {
			return ErrDamaged
		}
		t.Jobs = append(t.Jobs, listing)
	}
	return nil
}

// UnusedTables returns the Ops that delete the tables that were last published
// before a time and that none of the members has.
func (s *Store) UnusedTables(ctx context.Context, members []Member, before Time) ([]driver.Op, error) {
	used := map[string]bool{}
	for _, member := range members {
		used[member.Table.Layout] = true
	}
	entries, err := s.List(ctx, s.Tables)
	var ops []driver.Op
	for name, entry := range entries {
		layout, _, _ := strings.Cut(name, "/")
		if written, _, bad := openChunk(entry.Record); bad == nil && written < before && !used[layout] {
			ops = append(ops, Swap(driver.Key{Space: s.Tables, Name: name}, entry.Version, nil))
		}
	}
	return ops, err
}
