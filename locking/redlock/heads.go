package redlock

import (
	"maps"
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

// keepHead is how long the head of a key that is not written is sure to be kept.
const keepHead = time.Hour

// heads has the links of the records that this client holds the locks of, which
// lets a holder write in one round. Without them it has to read first.
type heads struct {
	mu      sync.Mutex
	byKey   map[driver.Key]head
	sweepAt int // the number of heads at which old ones are next dropped
}

type head struct {
	version driver.Version
	links   links
	at      time.Time
}

func (h *heads) get(key driver.Key, version driver.Version) (l links, known bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found, known := h.byKey[key]
	return found.links, known && found.version == version
}

// note takes in a value that a majority has stored.
func (h *heads) note(key driver.Key, version driver.Version, l links, held bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !held {
		delete(h.byKey, key)
		return
	}
	if h.byKey == nil {
		h.byKey = map[driver.Key]head{}
	}
	now := time.Now()
	if h.byKey[key] = (head{version, l, now}); len(h.byKey) > h.sweepAt {
		maps.DeleteFunc(h.byKey, func(_ driver.Key, old head) bool { return now.Sub(old.at) > keepHead })
		h.sweepAt = 2 * len(h.byKey)
	}
}
