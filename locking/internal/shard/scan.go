package shard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
)

const (
	listPage  = 1000
	sweepPage = 128
	// Sweeps that find nothing grow rarer, from the first of these to the second.
	sweepEvery, sweepAtLeastEvery = time.Second, 16 * time.Second
)

// A Page is some of a space's entries.
type Page struct {
	// Now is the server's time just before they were read.
	Now int64
	// Fields has each name, followed by its stored entry.
	Fields []string
	cursor uint64
}

// Scan reads a whole space. A name may come more than once.
func (s *Shard) Scan(ctx context.Context, space string) ([]Page, error) {
	return Await(ctx, func() ([]Page, error) {
		var pages []Page
		for cursor := uint64(0); ; {
			page, err := s.page(ctx, space, cursor, listPage)
			if err != nil {
				return nil, err
			}
			if pages, cursor = append(pages, page), page.cursor; cursor == 0 {
				return pages, nil
			}
		}
	})
}

func (s *Shard) page(ctx context.Context, space string, cursor uint64, size int64) (page Page, err error) {
	err = s.roundTrip(ctx, func(ctx context.Context, master redis.UniversalClient) error {
		pipe := master.Pipeline()
		clock, scan := pipe.Time(ctx), pipe.HScan(ctx, s.entriesKey(space), cursor, "", size)
		_, err := pipe.Exec(ctx)
		page.Now = clock.Val().UnixMicro()
		page.Fields, page.cursor = scan.Val()
		return err
	})
	return page, err
}

// Log returns the newest lines of a lane, newest first.
func (s *Shard) Log(ctx context.Context, key driver.Key, lane driver.Lane, limit int) ([][]byte, error) {
	if lane >= driver.Lanes {
		return nil, fmt.Errorf("a log has no lane %d", lane)
	}
	if limit <= 0 {
		return nil, ctx.Err()
	}
	return Await(ctx, func() (lines [][]byte, err error) {
		err = s.roundTrip(ctx, func(ctx context.Context, master redis.UniversalClient) error {
			texts, err := master.LRange(ctx, s.logKey(key, lane), -int64(limit), -1).Result()
			for _, text := range slices.Backward(texts) {
				lines = append(lines, []byte(text))
			}
			return err
		})
		return lines, err
	})
}

// A sweep is the progress through one space of the search for entries that a
// dead holder or waiter left behind. They have no TTL, which eviction would use.
type sweep struct {
	cursor  uint64
	at      time.Time
	pause   time.Duration // before the next
	running bool
}

// sweepIfDue is called, under s.mu, for each space that is written to.
func (s *Shard) sweepIfDue(space string) {
	last, seen := s.sweeps[space]
	if !seen {
		maps.DeleteFunc(s.sweeps, func(_ string, old sweep) bool { return old.cursor == 0 && time.Since(old.at) > time.Hour })
	}
	if !last.running && time.Since(last.at) > last.pause {
		s.sweeps[space] = sweep{at: time.Now(), running: true}
		go s.sweep(space, last.cursor, min(max(2*last.pause, sweepEvery), sweepAtLeastEvery))
	}
}

// sweep tidies one page, and goes on while that is worth while. What fails is
// left for the next sweep.
func (s *Shard) sweep(space string, cursor uint64, pause time.Duration) {
	ctx := context.Background()
	for {
		page, err := s.page(ctx, space, cursor, sweepPage)
		cursor = page.cursor
		dead := page.dead(space)
		if len(dead) > 0 {
			pause = sweepEvery
			_, _ = s.Do(ctx, false, dead)
		}
		for i := 0; s.Swept != nil && i < len(dead); i++ {
			s.Swept(dead[i].Key)
		}
		if err != nil || cursor == 0 || len(dead) < sweepPage/16 {
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweeps[space] = sweep{cursor: cursor, at: time.Now(), pause: pause}
}

func (p *Page) dead(space string) []Command {
	var commands []Command
	for field := range slices.Chunk(p.Fields, 2) {
		if e, err := ParseEntry(field[1]); err == nil && e.Deadline <= p.Now && e.Record == "" {
			commands = append(commands, Command{Kind: Tidy, Key: driver.Key{Space: space, Name: field[0]}})
		}
	}
	return commands
}
