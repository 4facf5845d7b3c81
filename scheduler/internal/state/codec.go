package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// format is the version of everything that this package writes.
const format = 1

// Errors of decoding.
var (
	ErrDamaged     = errors.New("the stored data is damaged")
	ErrNewerFormat = errors.New("the stored data was written by a newer solocron; upgrade this one")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal completes a value that begins with the format.
func seal(value []byte) []byte {
	return binary.LittleEndian.AppendUint32(value, crc32.Checksum(value, castagnoli))
}

// unseal checks a stored value and returns its body.
func unseal(value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	switch {
	case end < 1 || crc32.Checksum(value[:end], castagnoli) != binary.LittleEndian.Uint32(value[end:]):
		return nil, ErrDamaged
	case value[0] != format:
		return nil, fmt.Errorf("format %d: %w", value[0], ErrNewerFormat)
	}
	return value[1:end], nil
}

// Values that are seldom written are JSON.

func encodeJSON[T any](value T) ([]byte, error) {
	body, err := json.Marshal(value)
	return seal(append([]byte{format}, body...)), err
}

func decodeJSON[T any](stored []byte) (value T, err error) {
	body, err := unseal(stored)
	if err == nil && json.Unmarshal(body, &value) != nil {
		err = ErrDamaged
	}
	return value, err
}

// A codec reads or writes the values that every firing touches, as varints. One
// list of fields serves both directions, so the two cannot drift apart.
type codec struct {
	out     []byte
	reading bool
	in      []byte
	text    string // the end of the input as one string, which fields share
	damaged bool
	base    Time // times are stored as short offsets from it
}

// newWriter returns a codec that writes over room.
func newWriter(room []byte) codec { return codec{out: append(room[:0], format)} }

func newReader(stored []byte) (codec, error) {
	body, err := unseal(stored)
	return codec{reading: true, in: body, text: string(body)}, err
}

func (c *codec) finish() error {
	if c.damaged || len(c.in) > 0 {
		return ErrDamaged
	}
	return nil
}

func number[T ~uint8 | ~int | ~int64 | ~uint64](c *codec, field *T) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, uint64(*field))
		return
	}
	value, size := binary.Uvarint(c.in)
	if size <= 0 {
		c.in, c.damaged = nil, true
		return
	}
	*field, c.in = T(value), c.in[size:]
}

// enum is a number no greater than last.
func enum[T ~uint8](c *codec, field *T, last T) {
	number(c, field)
	c.damaged = c.damaged || *field > last
}

// anchor is the time from which later ones count.
func (c *codec) anchor(field *Time) {
	number(c, field)
	c.base = *field
}

func (c *codec) time(field *Time) {
	var code uint64 // 0 for none, else 1 + the zigzagged offset
	if offset := int64(*field - c.base); *field != 0 {
		code = 1 + uint64(offset<<1^offset>>63)
	}
	if number(c, &code); c.reading && code != 0 {
		*field = c.base + Time(int64((code-1)>>1)^-int64((code-1)&1))
	}
}

// count is a length. Each element takes a byte, which bounds it by the input.
func (c *codec) count(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.in)) {
		c.in, c.damaged = nil, true
		return 0
	}
	return n
}

func (c *codec) string(field *string) {
	n := c.count(len(*field))
	if !c.reading {
		c.out = append(c.out, *field...)
		return
	}
	*field, c.in = c.text[len(c.text)-len(c.in):][:n], c.in[n:]
}

// present says whether an optional part follows.
func (c *codec) present(is bool) bool {
	var flag uint8
	if is {
		flag = 1
	}
	enum(c, &flag, 1)
	return flag == 1
}

// sized gives a list its stored length, and returns it for the caller to fill.
func sized[T any](c *codec, field *[]T) []T {
	if n := c.count(len(*field)); c.reading {
		*field = append((*field)[:0], make([]T, n)...)
	}
	return *field
}
