package etcd

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
)

const (
	hintBuffer   = 1024
	rewatchAfter = 250 * time.Millisecond
)

// Watch implements [driver.Watcher]. A watch that is compacted, loses its leader
// or outruns its reader starts again from the present, with an empty Hint.
func (b *Backend) Watch(ctx context.Context, space string) <-chan driver.Hint {
	hints := make(chan driver.Hint, hintBuffer)
	go func() {
		defer close(hints)
		for {
			b.follow(ctx, space, hints)
			select {
			case <-ctx.Done():
				return
			case <-time.After(rewatchAfter):
			}
		}
	}()
	return hints
}

// follow passes on hints until it may have missed one.
func (b *Backend) follow(ctx context.Context, space string, hints chan<- driver.Hint) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	// The client would resume at a revision that a restored store has yet to reach.
	defer context.AfterFunc(b.store.untilLoss(), cancel)()

	send := func(hint driver.Hint) {
		select {
		case hints <- hint:
		default:
			cancel()
		}
	}
	watch := b.client.Watch(ctx, b.keys.hints(space), clientv3.WithPrefix(), clientv3.WithCreatedNotify(), clientv3.WithFilterDelete())
	for response := range watch {
		if response.Err() != nil {
			return
		}
		if response.Created {
			send(driver.Hint{})
		}
		for _, event := range response.Events {
			r := read(event.Kv)
			send(driver.Hint{Name: r.text(), Next: r.text()})
		}
	}
}
