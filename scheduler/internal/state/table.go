package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	// chunkSize, before compression, keeps a chunk within every store's limit on a record.
	chunkSize = 256 << 10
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
	Jobs      []Listing                        `json:"-"`
}

// A Listing is one job of a published Table.
type Listing struct {
	Name        string `json:"name"`
	Fingerprint uint64 `json:"fingerprint"`
	Timing      string `json:"timing"`
	// Job is a spec.Job, which only operators' tools need to decode.
	Job json.RawMessage `json:"job"`
}

// A PackedTable is a table in the form in which it is published: a stream of
// JSON values, cut into compressed chunks.
type PackedTable struct {
	TableRef
	chunks [][]byte
}

// PackTable prepares a table, whose jobs are given compiled, for publishing.
func PackTable(table spec.Table, jobs []*spec.Compiled) (PackedTable, error) {
	var packed PackedTable
	var plain bytes.Buffer
	values := json.NewEncoder(&plain)
	zip := gzip.NewWriter(nil)
	cut := func() {
		var chunk bytes.Buffer
		zip.Reset(&chunk)
		_, _ = plain.WriteTo(zip) // from memory to memory
		_ = zip.Close()
		packed.chunks = append(packed.chunks, chunk.Bytes())
	}

	if err := values.Encode(Table{Calendars: table.Calendars, Pools: table.Pools}); err != nil {
		return packed, err
	}
	id := xxhash.Sum64(plain.Bytes())
	for _, job := range jobs {
		if plain.Len() >= chunkSize {
			cut()
		}
		public := job.Job
		public.Args = nil
		encoded, err := public.MarshalJSON()
		if err == nil {
			err = values.Encode(Listing{job.Name, job.Fingerprint, job.Timing, encoded})
		}
		if err != nil {
			return packed, fmt.Errorf("job %q: %w", job.Name, err)
		}
		id += job.Fingerprint // a sum, since the order of jobs does not matter
	}
	cut()
	// Order does decide where the cuts fall, so chunks are stored under a hash of their own.
	layout := xxhash.New()
	for _, chunk := range packed.chunks {
		_, _ = layout.Write(chunk)
	}
	packed.TableRef = TableRef{ID: fmt.Sprintf("%012x", id>>16), Chunks: len(packed.chunks), Jobs: len(jobs)}
	packed.Layout = strconv.FormatUint(layout.Sum64(), 36)
	return packed, nil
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
	var table Table
	names := make([]string, ref.Chunks)
	for i := range names {
		names[i] = ref.chunkName(i)
	}
	entries, err := s.Get(ctx, s.Tables, names...)
	if err != nil {
		return table, err
	}
	for i, entry := range entries {
		if err := table.addChunk(entry.Record, i == 0); err != nil {
			return table, fmt.Errorf("table %s: %w", ref.ID, err)
		}
	}
	return table, nil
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

func (t *Table) addChunk(stored []byte, first bool) error {
	_, compressed, err := openChunk(stored)
	if err != nil {
		return err
	}
	plain, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return ErrDamaged
	}
	values := json.NewDecoder(io.LimitReader(plain, maxChunk))
	if first && values.Decode(t) != nil {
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
