package redislua

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

//go:embed apply.lua
var applyLua string

// commandSize is the length of apply.lua's COMMAND without its two texts.
const commandSize = 3 + 5*8 + 4*4

// Apply implements [driver.Backend].
func (b *Backend) Apply(ctx context.Context, ops []driver.Op) []driver.Result {
	if err := cmp.Or(b.refusal, shard.Validate(ops)); err != nil {
		return driver.Failed(len(ops), err)
	}
	switch {
	case len(ops) == 0:
		return nil
	case len(ops) == 1 || len(b.shards) == 1:
		return b.applyTo(ctx, b.shards[b.place(ops[0].Key)], ops)
	}

	indexes := make([][]int, len(b.shards))
	for i := range ops {
		place := b.place(ops[i].Key)
		indexes[place] = append(indexes[place], i)
	}
	results := make([]driver.Result, len(ops))
	var wg sync.WaitGroup
	for place, indexes := range indexes {
		if len(indexes) == 0 {
			continue
		}
		wg.Go(func() {
			own := make([]driver.Op, len(indexes))
			for n, i := range indexes {
				own[n] = ops[i]
			}
			for n, result := range b.applyTo(ctx, b.shards[place], own) {
				results[indexes[n]] = result
			}
		})
	}
	wg.Wait()
	return results
}

// An encoding is the memory in which a call's commands are packed.
type encoding struct {
	commands []shard.Command
	wire     []byte
}

var spareRoom = sync.Pool{New: func() any { return new(encoding) }}

func (b *Backend) applyTo(ctx context.Context, s *shard.Shard, ops []driver.Op) []driver.Result {
	size := 0
	for i := range ops {
		op := &ops[i]
		if op.Kind != driver.Get {
			_, logSize := shard.LogSize(op.Write, op.Append)
			size += commandSize + len(op.Holder) + len(op.Record) + logSize
		}
	}
	room := spareRoom.Get().(*encoding)
	room.commands, room.wire = slices.Grow(room.commands[:0], len(ops))[:len(ops)], slices.Grow(room.wire[:0], size)
	commands, wire, epoch := room.commands, room.wire, b.epoch.Load()
	for i := range ops {
		commands[i] = encode(wire, &ops[i], epoch)
		wire = commands[i].Wire[len(commands[i].Wire):]
	}

	replies, err := s.Do(ctx, shard.Urgent(ops), commands)
	if err != nil {
		return driver.Failed(len(ops), err) // the commands may yet be sent, so their room is not spare
	}
	spareRoom.Put(room)
	results := make([]driver.Result, len(ops))
	for i := range ops {
		results[i] = decode(&ops[i], &replies[i])
	}
	return results
}

// encode packs op into the spare room of wire. Epoch is the store's latest.
func encode(wire []byte, op *driver.Op, epoch int64) shard.Command {
	c := shard.Command{Kind: shard.Run, Key: op.Key}
	write, lines, token, decided := op.Write, op.Append, int64(op.Version.Token), int64(0)
	switch op.Kind {
	case driver.Get:
		return shard.Command{Kind: shard.Read, Key: op.Key, Wire: wire}
	case driver.Acquire:
		c.Claim = shard.Starts
		if !op.Match {
			token = -1
		}
		if !op.Epoch.IsZero() {
			if c.Epoch = op.Epoch.UnixMicro(); c.Epoch < epoch {
				c.Epoch = 1 // before every epoch, even if this shard has lost nothing
			}
			decided = c.Epoch
		}
	case driver.Renew:
		if c.Claim = shard.Starts; write == driver.NoWrite {
			c.Claim = shard.Extends
		}
	case driver.Restore:
		if write, lines = driver.Replace, nil; len(op.Record) == 0 {
			write = driver.Delete
		}
	}
	record := op.Record
	if write != driver.Replace {
		record = nil
	}

	logKeys, logSize := shard.LogSize(write, lines)
	wire = append(wire, byte(op.Kind), byte(write), shard.Flag(op.Notify))
	wire = shard.AppendNumbers(wire, shard.Micros(op.Lease), token, int64(op.Version.Seq), shard.Micros(op.Wait), decided)
	wire = binary.LittleEndian.AppendUint32(wire, uint32(logKeys))
	wire = binary.LittleEndian.AppendUint32(wire, uint32(logSize))
	wire = shard.AppendText(shard.AppendText(wire, op.Holder), record)
	c.Wire, c.Lanes = shard.AppendLog(wire, write, lines, op.Keep)
	return c
}

func decode(op *driver.Op, reply *shard.Reply) driver.Result {
	if reply.Err != nil {
		return driver.Result{Err: reply.Err}
	}
	stored, err := shard.ParseEntry(reply.Stored)
	switch {
	case err != nil:
		return driver.Result{Err: err}
	case reply.Code == shard.Reset:
		return driver.Result{Answer: driver.Reset}
	case reply.Code == shard.Refused:
		return driver.Result{Answer: driver.Refused, Entry: stored.View(reply.Head.Now)}
	case op.Kind == driver.Get:
		return driver.Result{Answer: driver.Applied, Entry: stored.View(reply.Head.Now)}
	case op.Kind != driver.Acquire:
		return driver.Result{Answer: driver.Applied}
	}
	granted := driver.Entry{Version: stored.Version}
	if reply.Stored == "" {
		granted.Version.Token = reply.Head.Token
	}
	if op.Write == driver.NoWrite && stored.Record != "" {
		granted.Record = []byte(stored.Record)
	}
	return driver.Result{Answer: driver.Applied, Entry: granted}
}
