package notify

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/scheduler/config"
)

const (
	// pace is the least time between posts, which is what Slack allows. Alerts
	// that come meanwhile share the next post.
	pace       = time.Second
	maxBackoff = time.Minute
	// patience is how long one post is tried for.
	patience = time.Hour
)

// A webhook posts one queue to one URL.
type webhook struct {
	config.Webhook
	namespace string
	client    *http.Client
	queue     *queue
	closing   <-chan struct{}
	log       zerolog.Logger
}

// run returns when the queue is empty after closing, or when ctx ends.
func (w *webhook) run(ctx context.Context) {
	for last := false; !last; {
		select {
		case <-w.queue.filled:
		case <-w.closing:
			last = true
		}
		for alerts, dropped := w.queue.take(); alerts != nil; alerts, dropped = w.queue.take() {
			err := w.deliver(ctx, newMessage(w.namespace, alerts, dropped))
			if err != nil && ctx.Err() != nil {
				w.log.Error().Int("alerts", len(alerts)+w.queue.size()).Msg("shutting down with alerts that a webhook has not taken")
				return
			}
			if err != nil {
				w.log.Error().Err(err).Int("alerts", len(alerts)).Msg("gave up on a post to a webhook")
				w.queue.drop(len(alerts) + dropped)
			} else if dropped > 0 {
				w.log.Error().Int("alerts", dropped).Msg("a webhook has missed some alerts")
			}
			w.pause(pace)
		}
	}
}

// deliver posts a message until it is taken, it is refused for good, or time is up.
func (w *webhook) deliver(ctx context.Context, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	key, deadline := rand.Text(), time.Now().Add(patience)
	for backoff := pace; ; backoff = min(2*backoff, maxBackoff) {
		failed := w.post(ctx, key, body)
		if failed == nil {
			return nil
		}
		wait := max(backoff, failed.retryAfter)
		if failed.final || ctx.Err() != nil || time.Until(deadline) < wait {
			return failed
		}
		if backoff == pace {
			w.log.Warn().Err(failed).Msg("a post to a webhook failed, and will be tried again")
		}
		if !w.pause(wait) {
			select { // time is short, but that is no reason to hammer the receiver
			case <-time.After(max(pace, failed.retryAfter)):
			case <-ctx.Done():
				return failed
			}
		}
	}
}

// pause waits, and reports false if closing cut that short.
func (w *webhook) pause(wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-w.closing:
		return false
	}
}
