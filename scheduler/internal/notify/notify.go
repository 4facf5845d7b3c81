// Package notify posts changes in jobs' health to the file's `notify` webhooks.
//
// Each webhook has its own queue and goroutine, and gets its alerts in order.
// The queues are bounded and in memory: what does not fit is counted in a later
// post, and what waits when the replica dies is lost. No part of a webhook's URL
// reaches the log.
package notify

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
)

// flushTime is how long Close goes on posting.
const flushTime = 3 * time.Second

// A Notifier serves the webhooks of one file. Several replicas may share it.
type Notifier struct {
	webhooks []*webhook
	secrets  config.Secrets

	flush, abandon context.CancelFunc
	running        sync.WaitGroup
}

// New starts serving file.Notify, which may be empty. Put Observe in the
// scheduler's hooks, and call Close once its Run has returned.
func New(file *config.Config, log zerolog.Logger) *Notifier {
	return start(file, log, http.DefaultTransport)
}

func start(file *config.Config, log zerolog.Logger, transport http.RoundTripper) *Notifier {
	ctx, abandon := context.WithCancel(context.Background())
	closing, flush := context.WithCancel(ctx)
	n := &Notifier{flush: flush, abandon: abandon}
	for i, hook := range file.Notify {
		w := &webhook{
			Webhook: hook, namespace: file.Namespace, client: newClient(transport), queue: newQueue(),
			closing: closing.Done(), log: log.With().Int("webhook", i+1).Logger(),
		}
		n.webhooks, n.secrets = append(n.webhooks, w), append(n.secrets, hook.URL)
		n.running.Go(func() { w.run(ctx) })
	}
	n.secrets = append(n.secrets, file.Secrets...)
	return n
}

// Observe queues the event's alert, if it has one. It never waits.
func (n *Notifier) Observe(event scheduler.Event) {
	if event.Alert == "" {
		return
	}
	news := newAlert(&event, n.secrets)
	for _, w := range n.webhooks {
		if slices.Contains(w.On, news.Event) {
			w.queue.add(news)
		}
	}
}

// Close posts what is waiting, for three seconds at most, and stops.
func (n *Notifier) Close() {
	n.flush()
	defer time.AfterFunc(flushTime, n.abandon).Stop()
	n.running.Wait()
	n.abandon()
}
