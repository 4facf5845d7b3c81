package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
)

// A script stops growing at these sizes, so that it blocks the server for about
// two milliseconds.
const (
	maxScriptCommands = 512
	maxScriptBytes    = 256 << 10
)

// evictionCheckEvery is how often a script looks at the eviction policy.
const evictionCheckEvery = time.Second

// ErrAgain is the Verdict that asks for the claims to be sent once more.
var ErrAgain = errors.New("the claim must be sent again")

// ErrEvicting is the error for a claim on a server that may evict it.
var ErrEvicting = fmt.Errorf("%w: Redis may evict any key; set maxmemory-policy to noeviction, or allow eviction (store.allow_eviction)", driver.ErrUnsafe)

var errGarbled = errors.New("unexpected reply from Redis")

// A part is the commands that one script, or one HMGET, carries.
type part struct {
	kind    Kind
	space   string
	indexes []int
	size    int
	claim   Claim
	// seen has a bit for the hash of each name, which spares most searches for it.
	seen [64]uint64

	wire    []byte
	keys    []string
	cmd     redis.Cmder
	checked bool // for eviction
}

var spareParts = sync.Pool{New: func() any { return new(part) }}

// A trip is one batch on its way to the server.
type trip struct {
	*Shard
	commands []Command
	replies  []Reply
	parts    []*part // those without an answer yet
}

func (s *Shard) send(commands []Command) []Reply {
	t := trip{s, commands, make([]Reply, len(commands)), split(commands)}
	err := s.roundTrip(context.Background(), func(ctx context.Context, master redis.UniversalClient) error {
		err := t.exchange(ctx, master)
		for tries := 0; tries < 3 && again(err); tries++ {
			err = t.exchange(ctx, master)
		}
		return err
	})
	for _, p := range t.parts {
		if p.cmd == nil { // no master was found
			t.fail(p, err)
		}
	}
	return t.replies
}

// roundTrip is onMaster for at most about driver.CallTimeout.
func (s *Shard) roundTrip(ctx context.Context, ask func(context.Context, redis.UniversalClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, driver.CallTimeout) // ends go-redis's retries
	defer cancel()
	return s.onMaster(ctx, func(master redis.UniversalClient) error {
		if master == s.Client {
			master = s.timed
		}
		return ask(ctx, master)
	})
}

func again(err error) bool {
	return err != nil && (redis.HasErrorPrefix(err, "NOSCRIPT") || errors.Is(err, ErrAgain))
}

// split groups commands by kind and space. A script reads all its entries
// before it writes any, so a name that comes again starts another script.
func split(commands []Command) []*part {
	var parts []*part
	open := make([]*part, 0, 4)
	for i := range commands {
		c := &commands[i]
		at := slices.IndexFunc(open, func(p *part) bool { return p.kind == c.Kind && p.space == c.Key.Space })
		if at < 0 || !open[at].admit(commands, c) {
			p := spareParts.Get().(*part)
			*p = part{kind: c.Kind, space: c.Key.Space, indexes: p.indexes[:0], wire: p.wire[:0], keys: p.keys[:0]}
			p.admit(commands, c)
			if at < 0 {
				at, open = len(open), append(open, nil)
			}
			open[at], parts = p, append(parts, p)
		}
		open[at].indexes = append(open[at].indexes, i)
	}
	return parts
}

func (p *part) admit(commands []Command, c *Command) bool {
	if len(p.indexes) >= maxScriptCommands || p.size >= maxScriptBytes {
		return false
	}
	if p.kind == Run || p.kind == Tidy {
		hash := xxhash.Sum64String(c.Key.Name)
		word, bit := &p.seen[hash>>58], uint64(1)<<(hash%64)
		if *word&bit != 0 && slices.ContainsFunc(p.indexes, func(i int) bool { return commands[i].Key.Name == c.Key.Name }) {
			return false
		}
		*word |= bit
	}
	p.size += 4 + len(c.Key.Name) + len(c.Wire)
	p.claim = max(p.claim, c.Claim)
	return true
}

// exchange makes one round trip, and returns the error of a part that failed.
func (t *trip) exchange(ctx context.Context, master redis.UniversalClient) error {
	cmds := make([]redis.Cmder, 0, 4)
	var clock *redis.TimeCmd
	claims := false
	for _, p := range t.parts {
		if p.kind == Read && clock == nil {
			clock = redis.NewTimeCmd(ctx, "time")
			cmds = append(cmds, clock) // first, so that no lease looks shorter than it is
		}
		if p.kind == Read {
			p.cmd = redis.NewStringSliceCmd(ctx, t.readArgs(p)...)
		} else {
			p.cmd = redis.NewStringCmd(ctx, t.scriptArgs(p)...)
		}
		cmds, claims = append(cmds, p.cmd), claims || p.claim != NoClaim
	}
	var verdict Verdict
	if claims && t.Judge != nil {
		var questions []redis.Cmder
		questions, verdict = t.Judge.Follow()
		cmds = append(cmds, questions...)
	}
	sendErr := process(ctx, master, cmds)

	var failure error
	t.parts = slices.DeleteFunc(t.parts, func(p *part) bool {
		err := p.cmd.Err()
		if err == nil {
			switch cmd := p.cmd.(type) {
			case *redis.StringSliceCmd:
				err = t.takeEntries(p, clock, cmd.Val())
			case *redis.StringCmd:
				err = t.takeAnswers(p, verdict, cmd.Val())
			}
		}
		if errors.Is(err, errGarbled) && sendErr != nil { // it was never sent
			err = sendErr
		}
		if err != nil {
			t.fail(p, err)
			if !again(failure) {
				failure = err
			}
			return false
		}
		p.cmd = nil
		spareParts.Put(p)
		return true
	})
	return failure
}

// process sends commands on one connection.
func process(ctx context.Context, master redis.UniversalClient, cmds []redis.Cmder) error {
	if len(cmds) == 1 {
		return master.Process(ctx, cmds[0])
	}
	pipe := master.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...) // only queues them
	_, err := pipe.Exec(ctx)
	return err
}

func (t *trip) fail(p *part, err error) {
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		t.mu.Lock()
		t.uncached = true
		t.mu.Unlock()
	}
	for _, i := range p.indexes {
		t.replies[i] = Reply{Err: err}
	}
}

func (t *trip) readArgs(p *part) []any {
	args := append(make([]any, 0, 2+len(p.indexes)), "hmget", t.entriesKey(p.space))
	for _, i := range p.indexes {
		args = append(args, &t.commands[i].Key.Name) // a pointer needs no allocation
	}
	return args
}

func (t *trip) takeEntries(p *part, clock *redis.TimeCmd, values []string) error {
	now, err := clock.Result()
	if err != nil {
		return err
	}
	if len(values) != len(p.indexes) {
		return errGarbled
	}
	head := &Head{Now: now.UnixMicro()}
	for n, i := range p.indexes {
		t.replies[i] = Reply{Head: head, Stored: values[n]}
	}
	return nil
}

// scriptArgs returns the command that begin.lua describes.
func (t *trip) scriptArgs(p *part) []any {
	t.mu.Lock()
	known, floor, uncached := t.known, t.floor, t.uncached
	p.checked = p.claim == Starts && !t.AllowEviction && time.Since(t.safeAt) > evictionCheckEvery
	t.mu.Unlock()

	indexes := p.indexes
	if p.keys = append(p.keys[:0], t.meta); p.kind == Probe {
		indexes = nil
	} else {
		p.keys = append(p.keys, t.entriesKey(p.space))
	}
	for _, i := range indexes {
		c := &t.commands[i]
		floor = max(floor, c.Epoch)
		for _, lane := range c.Lanes {
			p.keys = append(p.keys, t.logKey(c.Key, lane))
		}
	}
	args := append(make([]any, 0, 4+len(p.keys)+len(indexes)), "evalsha", &t.digest, len(p.keys))
	if uncached {
		args[0], args[1] = "eval", &t.source
	}
	for i := range p.keys {
		args = append(args, &p.keys[i])
	}

	wire := append(slices.Grow(p.wire[:0], 27+p.size), Flag(uncached), Flag(p.checked), Flag(p.kind == Tidy))
	wire = AppendNumbers(wire, known.Epoch, int64(known.LastToken), floor)
	for _, i := range indexes {
		args, wire = append(args, &t.commands[i].Key.Name), append(wire, t.commands[i].Wire...)
	}
	p.wire = wire
	return append(args, wire)
}

// takeAnswers reads the reply that finish.lua describes.
func (t *trip) takeAnswers(p *part, verdict Verdict, packed string) error {
	r := Reader{Rest: packed}
	head := r.head()
	if r.Short {
		return errGarbled
	}
	t.learn(p, head)
	for _, i := range p.indexes {
		t.replies[i] = Reply{Head: head}
	}
	for r.Rest != "" {
		n, code, detail := r.Number(), r.Number(), r.Text()
		if r.Short || n < 1 || int(n) > len(p.indexes) {
			return errGarbled
		}
		t.replies[p.indexes[n-1]] = reply(head, Code(code), detail)
	}
	if verdict == nil {
		return nil
	}
	for _, i := range p.indexes {
		if r, claim := &t.replies[i], t.commands[i].Claim; claim != NoClaim && r.Err == nil && r.Code == Applied {
			if r.Err = verdict(head, claim); again(r.Err) {
				return r.Err
			}
		}
	}
	return nil
}

func reply(head *Head, code Code, detail string) Reply {
	switch code {
	case damaged:
		return Reply{Err: ErrDamaged}
	case evicting:
		return Reply{Err: ErrEvicting}
	case unwritable:
		return Reply{Err: errors.New(detail)}
	}
	return Reply{Head: head, Code: code, Stored: detail}
}

// learn remembers what later scripts need to notice that the server forgot.
func (s *Shard) learn(p *part, head *Head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uncached = false
	if head.Epoch > s.known.Epoch || head.Epoch == s.known.Epoch && head.LastToken > s.known.LastToken {
		s.known = *head
	}
	if p.checked && !head.Evicts {
		s.safeAt = time.Now()
	}
	if p.kind == Run {
		s.sweepIfDue(p.space)
	}
}
