package shard

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
)

const (
	// pingEvery is how long a subscription may be silent before it is tested.
	pingEvery        = 3 * time.Second
	resubscribePause = 200 * time.Millisecond
)

// Watch delivers the hints that any of the clients' servers publish for a
// space, as [driver.Watcher] describes.
func Watch(ctx context.Context, space string, clients ...redis.UniversalClient) <-chan driver.Hint {
	w := &watch{hints: make(chan driver.Hint, 256)}
	for _, client := range clients {
		go func() {
			for ctx.Err() == nil {
				w.listen(ctx, client, root+"hints:"+space)
				select {
				case <-ctx.Done():
				case <-time.After(resubscribePause):
				}
			}
		}()
	}
	context.AfterFunc(ctx, w.close) // at once, even if a server hangs
	return w.hints
}

type watch struct {
	mu     sync.Mutex
	hints  chan driver.Hint
	closed bool
}

// listen returns when its subscription fails or ctx ends.
func (w *watch) listen(ctx context.Context, client redis.UniversalClient, channel string) {
	subscription := client.Subscribe(ctx, channel)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for pinged := false; ; {
		event, err := subscription.ReceiveTimeout(ctx, pingEvery)
		if err != nil && (pinged || !errors.Is(err, os.ErrDeadlineExceeded) || subscription.Ping(ctx) != nil) {
			return
		}
		pinged = err != nil
		switch event := event.(type) {
		case *redis.Subscription:
			w.deliver(driver.Hint{})
		case *redis.Message:
			for r := (Reader{Rest: event.Payload}); r.Rest != ""; {
				if hint := (driver.Hint{Name: r.Text(), Next: r.Text()}); !r.Short {
					w.deliver(hint)
				}
			}
		}
	}
}

// deliver never blocks. The last free place takes an empty Hint, which stands
// for those that are dropped.
func (w *watch) deliver(hint driver.Hint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch free := cap(w.hints) - len(w.hints); {
	case w.closed || free == 0:
	case free == 1:
		w.hints <- driver.Hint{}
	default:
		w.hints <- hint
	}
}

func (w *watch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	close(w.hints)
}
