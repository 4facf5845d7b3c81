// Package shard keeps entries under one hash tag on one Redis server. It is
// what the redislua and redlock backends share: the key layout, batched scripts,
// noticing a loss of data, scans, hints and checks. What an operation means is
// up to the Lua that the backend supplies.
package shard

import (
	"context"
	"crypto/sha1"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/batch"
)

// root begins every key and channel. Its number is the version of the format.
const root = "solocron:1:"

// FailoverAddr is the Options().Addr of every go-redis failover client.
const FailoverAddr = "FailoverClient"

// These bound the commands in one round trip. Redis answers nobody until it has
// run all that has arrived, so a longer batch of work would leave its callers idle.
// Renewals and restores have a deadline, and so go in fewer trips.
const maxWork, maxRenewals = maxScriptCommands, 4 * maxScriptCommands

var (
	//go:embed begin.lua
	beginLua string
	//go:embed finish.lua
	finishLua string
)

// Config describes a Shard.
type Config struct {
	Client redis.UniversalClient
	// Tag is the hash tag of the shard's keys.
	Tag string
	// Lua carries out the commands. It runs between begin.lua and finish.lua.
	Lua string
	// Senders is how many full batches may be on their way at once.
	Senders int
	// AllowEviction grants locks on a server that may evict them.
	AllowEviction bool
	// Judge, if set, has the last word on claims.
	Judge Judge
	// Swept, if set, is told of each key that a sweep has tried to remove.
	Swept func(driver.Key)
}

// Usable returns why client cannot keep locks, if it cannot.
func Usable(client redis.UniversalClient) error {
	switch client.(type) {
	case nil:
		return fmt.Errorf("%w: the Redis client is nil", driver.ErrUnsafe)
	case *redis.Ring:
		return fmt.Errorf("%w: a redis.Ring moves keys when a server fails; use a plain, failover or Cluster client", driver.ErrUnsafe)
	}
	return nil
}

// A Judge decides whether what a master has applied may be relied on.
type Judge interface {
	// Follow returns what it needs to ask on the connection that carries the
	// claims, after them. The Verdict is called once the replies are in.
	Follow() ([]redis.Cmder, Verdict)
}

// A Verdict returns why a master's claims do not count, or nil if they do. It
// returns ErrAgain to have them sent once more.
type Verdict func(head *Head, claim Claim) error

// A Shard is safe for concurrent use, and has no goroutine while idle.
type Shard struct {
	Config
	timed          redis.UniversalClient // Client, waiting at most CallTimeout for a reply unless it is a Cluster's
	prefix, meta   string
	source, digest string
	work, renewals *batch.Group[Command, Reply]

	mu       sync.Mutex
	known    Head      // the latest that the server has said
	floor    int64     // a new epoch must be later than this
	uncached bool      // the server lacked the script, and has not run it since
	safeAt   time.Time // when the server was last seen not to evict
	sweeps   map[string]sweep
}

// New returns a Shard. It does not contact the server.
func New(config Config) *Shard {
	s := &Shard{Config: config, prefix: root + "{" + config.Tag + "}:", sweeps: map[string]sweep{}}
	s.meta = s.prefix + "meta"
	s.timed = config.Client
	if client, ok := config.Client.(*redis.Client); ok && client != nil {
		if limit := client.Options().ReadTimeout; limit <= 0 || limit > driver.CallTimeout {
			s.timed = client.WithTimeout(driver.CallTimeout)
		}
	}

	// Each shard has a script of its own, so that whether the server has it
	// cached says whether the server has served this shard since it started.
	db := 0
	if client, ok := config.Client.(interface{ Options() *redis.Options }); ok {
		db = client.Options().DB
	}
	s.source = fmt.Sprintf("-- %s in database %d\n%s%s%s", s.prefix, db, beginLua, config.Lua, finishLua)
	digest := sha1.Sum([]byte(s.source))
	s.digest = hex.EncodeToString(digest[:])

	s.work, s.renewals = batch.New(maxWork, s.Senders, s.send), batch.New(maxRenewals, s.Senders, s.send)
	return s
}

// Do carries out commands, which it keeps, and returns a reply to each. Urgent
// commands wait only for other urgent ones.
func (s *Shard) Do(ctx context.Context, urgent bool, commands []Command) ([]Reply, error) {
	return s.queue(urgent).Do(ctx, commands)
}

// Go is Do for one command and without waiting, as [batch.Group.Go] describes.
func (s *Shard) Go(deadline time.Time, urgent bool, command Command, answer func(Reply)) {
	s.queue(urgent).Go(deadline, command, answer)
}

func (s *Shard) queue(urgent bool) *batch.Group[Command, Reply] {
	if urgent {
		return s.renewals
	}
	return s.work
}

// Urgent reports whether ops only keep leases alive.
func Urgent(ops []driver.Op) bool {
	for i := range ops {
		if ops[i].Kind != driver.Renew && ops[i].Kind != driver.Restore {
			return false
		}
	}
	return true
}

// Status notices any loss of data, and returns the shard's state.
func (s *Shard) Status(ctx context.Context) (*Head, error) {
	replies, err := s.Do(ctx, true, []Command{{Kind: Probe}})
	if err != nil {
		return nil, err
	}
	return replies[0].Head, replies[0].Err
}

// Outdate makes any new epoch of the shard later than the given one.
func (s *Shard) Outdate(epoch int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.floor = max(s.floor, epoch)
}

func (s *Shard) entriesKey(space string) string { return s.prefix + "entries:" + space }

func (s *Shard) logKey(key driver.Key, lane driver.Lane) string {
	return s.prefix + "log" + strconv.Itoa(int(lane)) + ":" + strconv.Itoa(len(key.Space)) + ":" + key.Space + ":" + key.Name
}

// onMaster calls ask with a client all of whose commands reach the shard's
// master, and again while a Cluster says that the shard is moving.
func (s *Shard) onMaster(ctx context.Context, ask func(redis.UniversalClient) error) error {
	cluster, ok := s.Client.(*redis.ClusterClient)
	if !ok {
		return ask(s.Client)
	}
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		master, err := cluster.MasterForKey(ctx, s.meta)
		if err == nil {
			err = ask(master)
		}
		if err == nil {
			return nil
		}
		cluster.ReloadState(ctx)
		if !moving(err) || pause > time.Second || ctx.Err() != nil {
			return err
		}
		time.Sleep(pause)
	}
}

func moving(err error) bool {
	return redis.HasErrorPrefix(err, "MOVED") || redis.HasErrorPrefix(err, "ASK") || redis.HasErrorPrefix(err, "TRYAGAIN")
}

// Await returns what ask does, or the error of ctx as soon as it ends. By
// default go-redis goes on waiting for a reply.
func Await[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	if ctx.Done() == nil {
		return ask()
	}
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = ask()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
