//nolint:errcheck // a deferred Unlock, as callers write it
package locking_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/locking/redislua"
)

func ship(ctx context.Context, order string, _ uint64) error {
	fmt.Println("shipping", order)
	return ctx.Err()
}

func shipOnce(ctx context.Context, locker *locking.Locker) error {
	lock, err := locker.Lock(ctx, "order:42")
	if err != nil {
		return err
	}
	defer lock.Unlock()
	return ship(lock.Context(), "order 42", lock.Token())
}

func Example() {
	locker := locking.New(memory.New()) // in production, redislua.New(client)
	if err := shipOnce(context.Background(), locker); err != nil {
		log.Fatal(err)
	}
	// Output: shipping order 42
}

func ExampleLocker_TryLock() {
	ctx, locker := context.Background(), locking.New(memory.New())
	for range 2 {
		lock, err := locker.TryLock(ctx, "reindex")
		switch {
		case errors.Is(err, locking.ErrNotAcquired):
			fmt.Println("someone else is at it")
		case err != nil:
			fmt.Println("cannot tell:", err)
		default:
			defer lock.Unlock()
			fmt.Println("reindexing")
		}
	}
	// Output:
	// reindexing
	// someone else is at it
}

func ExampleWait() {
	ctx, locker := context.Background(), locking.New(memory.New())
	first, _ := locker.Lock(ctx, "report")
	defer first.Unlock()

	_, err := locker.Lock(ctx, "report", locking.Wait(50*time.Millisecond))
	fmt.Println(err)
	// Output: lock "report": not acquired
}

func ExampleLocker_Lock_reentry() {
	ctx, locker := context.Background(), locking.New(memory.New())

	outer, _ := locker.Lock(ctx, "account:7")
	inner, _ := locker.Lock(outer.Context(), "account:7") // does not wait
	fmt.Println(inner.Unlock(), outer.Held())
	fmt.Println(outer.Unlock(), outer.Held())
	// Output:
	// <nil> true
	// <nil> false
}

// A Ledger refuses a writer that has been succeeded.
type Ledger struct {
	mu      sync.Mutex
	highest uint64
	balance int
}

func (l *Ledger) Set(token uint64, balance int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if token < l.highest {
		return errors.New("stale token")
	}
	l.highest, l.balance = token, balance
	return nil
}

// A holder that stalls past its lease cannot overwrite its successor's work.
func ExampleLock_Token() {
	ctx, locker := context.Background(), locking.New(memory.New())
	var ledger Ledger

	stalled, _ := locker.Lock(ctx, "ledger", locking.FixedLease(200*time.Millisecond))
	successor, _ := locker.Lock(ctx, "ledger")
	defer successor.Unlock()

	fmt.Println(ledger.Set(successor.Token(), 100))
	fmt.Println(ledger.Set(stalled.Token(), 5))
	fmt.Println(stalled.Unlock())
	// Output:
	// <nil>
	// stale token
	// lock "ledger": lock lost: the fixed lease ran out
}

func ExampleNew() {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379"})
	defer client.Close()
	locker := locking.New(redislua.New(client), locking.Namespace("shop"))

	if err := shipOnce(context.Background(), locker); err != nil {
		log.Print(err)
	}
}
