package redlock

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-redsync/redsync/v4"
	pools "github.com/go-redsync/redsync/v4/redis"
)

// A session gives one redsync.Mutex its pools. redsync calls every node at once,
// counts the majority, checks the validity that is left, and undoes a partial
// lock. Its calls become one round of batched requests, which unlike SET NX are
// safe to repeat and carry the entry.
type session struct {
	// lock is the round for SetNX, and script the one for Eval. Each returns
	// whether a node said yes.
	lock, script func() (yes func(node int) bool)
}

func (s session) mutex(nodes int, name, holder string, lease time.Duration) *redsync.Mutex {
	if s.lock != nil {
		s.lock = sync.OnceValue(s.lock)
	}
	s.script = sync.OnceValue(s.script)
	seats, all := make([]seat, nodes), make([]pools.Pool, nodes)
	for i := range seats {
		seats[i] = seat{&s, i}
		all[i] = &seats[i]
	}
	return redsync.New(all...).NewMutex(name, redsync.WithExpiry(lease), redsync.WithValue(holder),
		redsync.WithGenValueFunc(func() (string, error) { return holder, nil }))
}

// A seat is both the pool of one node and its connection.
type seat struct {
	*session
	node int
}

func (s *seat) Get(context.Context) (pools.Conn, error) { return conn{s}, nil }

type conn struct{ seat *seat }

func (c conn) SetNX(string, string, time.Duration) (bool, error) {
	return c.seat.lock()(c.seat.node), nil
}

func (c conn) Eval(*pools.Script, ...any) (any, error) {
	if c.seat.script()(c.seat.node) {
		return int64(1), nil
	}
	return int64(0), nil
}

func (conn) Close() error { return nil }

// TryLock, Extend and Unlock use none of these.
func (conn) Get(string) (string, error)         { return "", errors.ErrUnsupported }
func (conn) Set(string, string) (bool, error)   { return false, errors.ErrUnsupported }
func (conn) PTTL(string) (time.Duration, error) { return 0, errors.ErrUnsupported }
func (conn) ScriptLoad(*pools.Script) error     { return errors.ErrUnsupported }
