package etcd

import (
	"sync"
	"time"

	"github.com/solocron/solocron/locking/driver"
)

const (
	cacheBytes    = 32 << 20
	entryOverhead = 256
)

// A cache remembers entries, so that most writes need no read before them. It
// only supplies guesses: each write is guarded by what was guessed.
type cache struct {
	mu      sync.Mutex
	epoch   time.Time // revisions mean nothing in another
	entries map[driver.Key]entry
	bytes   int
}

// guess returns the entry as it was last seen, or else one that does not exist.
func (c *cache) guess(key driver.Key, epoch time.Time) entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !epoch.Equal(c.epoch) {
		return entry{}
	}
	return c.entries[key]
}

func (c *cache) note(key driver.Key, e entry, epoch time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !epoch.Equal(c.epoch) {
		c.epoch, c.entries, c.bytes = epoch, map[driver.Key]entry{}, 0
	}
	c.drop(key)
	if !e.exists() && e.head() == "" {
		return
	}
	c.entries[key] = e
	c.bytes += footprint(key, e)
	for c.bytes > cacheBytes {
		for victim := range c.entries { // at random
			c.drop(victim)
			break
		}
	}
}

func (c *cache) drop(key driver.Key) {
	if e, ok := c.entries[key]; ok {
		c.bytes -= footprint(key, e)
		delete(c.entries, key)
	}
}

func footprint(key driver.Key, e entry) int {
	return (entryOverhead+len(key.Space)+len(key.Name))*(1+len(e.line)) + len(e.record)
}
