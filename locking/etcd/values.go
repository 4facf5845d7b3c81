package etcd

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"
)

// format begins every value, so that a later release can change the rest.
const format = 1

// A value is the format byte and a series of varints and counted strings.
type value []byte

func newValue() value { return value{format} }

func (v value) number(n uint64) value { return binary.AppendUvarint(v, n) }

func (v value) bytes(data []byte) value { return append(v.number(uint64(len(data))), data...) }

func (v value) text(text string) value { return v.bytes([]byte(text)) }

func (v value) flag(set bool) value {
	if set {
		return v.number(1)
	}
	return v.number(0)
}

// A reader takes a value apart. Past a fault it returns zeros, and err says so.
type reader struct {
	key  []byte
	rest []byte
	ok   bool
}

func read(kv *mvccpb.KeyValue) *reader {
	rest, ok := bytes.CutPrefix(kv.Value, newValue())
	return &reader{kv.Key, rest, ok}
}

func (r *reader) more() bool { return r.ok && len(r.rest) > 0 }

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if r.ok = r.ok && size > 0; !r.ok {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) bytes() []byte {
	size := r.number()
	if r.ok = r.ok && size <= uint64(len(r.rest)); !r.ok {
		return nil
	}
	data := r.rest[:size:size]
	r.rest = r.rest[size:]
	return data
}

func (r *reader) text() string { return string(r.bytes()) }

func (r *reader) flag() bool { return r.number() != 0 }

func (r *reader) err() error {
	if r.ok {
		return nil
	}
	return foreign(r.key)
}

func foreign(key []byte) error {
	return fmt.Errorf("key %q was written by another program or a later release; delete it, upgrade or use another prefix", key)
}
