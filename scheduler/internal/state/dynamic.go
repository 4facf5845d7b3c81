package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

	"github.com/solocron/solocron/locking/driver"
)

// A Definition is a dynamic job, or what is left of a deleted one: a store that
// returns from a snapshot must learn of the deletion too.
type Definition struct {
	// Job is a spec.Job with its args. A deleted definition has none.
	Job json.RawMessage `json:"job,omitempty"`
	// Since is the time after which its firings count. It moves when the job is
	// created, and when its timing changes.
	Since Time `json:"since,omitempty"`
	// Updated is when it was last applied with a change, or deleted.
	Updated Time   `json:"updated"`
	By      string `json:"by,omitempty"`
}

// Deleted reports whether the job has been deleted.
func (d *Definition) Deleted() bool { return len(d.Job) == 0 }

// Encode returns the definition's stored form.
func (d *Definition) Encode() ([]byte, error) { return encodeJSON(d) }

// DecodeDefinition reads a stored definition. No bytes are a deleted one.
func DecodeDefinition(stored []byte) (Definition, error) {
	if len(stored) == 0 {
		return Definition{}, nil
	}
	return decodeJSON[Definition](stored)
}

// DynamicKey returns the key of a dynamic job's Definition.
func (s *Store) DynamicKey(job string) driver.Key { return driver.Key{Space: s.Dynamic, Name: job} }

// The feed is a short log of which definitions changed, so that following them
// costs what changed and not what there is.
const feedLines, feedLineNames = 256, 500

type feedLine struct {
	ID    string   `json:"id"`
	Names []string `json:"names"`
}

func (s *Store) feedKey() driver.Key { return driver.Key{Space: s.Board, Name: feedName} }

// AnnounceDynamic tells the replicas that the named definitions were written.
func (s *Store) AnnounceDynamic(ctx context.Context, names []string) error {
	for len(names) > 0 {
		line, _ := encodeJSON(feedLine{rand.Text()[:16], names[:min(len(names), feedLineNames)]}) // only strings
		op := Put(s.feedKey(), seal([]byte{format}))
		op.Append, op.Keep, op.Notify = []driver.Line{{Data: line}}, feedLines, true
		results, err := s.Settle(ctx, op)
		if err != nil {
			return err
		}
		if results[0].Answer == driver.Applied {
			names = names[min(len(names), feedLineNames):]
		}
	}
	return nil
}

// A Follower keeps a copy of the dynamic jobs' entries up to date. It is not
// safe for concurrent use.
type Follower struct {
	store *Store
	// Entries are the stored definitions, deleted ones included.
	Entries map[string]driver.Entry

	listed bool
	feed   driver.Version
	cursor string // the ID of the last line read
}

// Follow returns a Follower that has read nothing yet.
func (s *Store) Follow() *Follower { return &Follower{store: s, Entries: map[string]driver.Entry{}} }

// Relist makes the next Update read everything, which also finds a definition
// whose writer died before announcing it.
func (f *Follower) Relist() { f.listed = false }

// Update catches up with a Board's Feed, and returns the names whose entries
// changed. An entry never goes back to an older version, and only a deleted
// definition ever goes away: anything else is a store that lost data.
func (f *Follower) Update(ctx context.Context, feed driver.Version) ([]string, error) {
	if f.listed && feed == f.feed {
		return nil, nil
	}
	names, cursor, complete, err := f.readFeed(ctx)
	if err != nil {
		return nil, err
	}
	read, err := f.read(ctx, names, complete && f.listed)
	if err != nil {
		return nil, err
	}
	f.listed, f.feed, f.cursor = true, feed, cursor

	var changed []string
	for name, entry := range read {
		if entry.Version.Compare(f.Entries[name].Version) > 0 {
			f.Entries[name], changed = entry, append(changed, name)
		}
	}
	return changed, nil
}

// read returns the named entries, or all of them unless some will do.
func (f *Follower) read(ctx context.Context, names []string, some bool) (map[string]driver.Entry, error) {
	if some {
		entries, err := f.store.Get(ctx, f.store.Dynamic, names...)
		read := map[string]driver.Entry{}
		for i, entry := range entries {
			read[names[i]] = entry
		}
		return read, err
	}
	read, err := f.store.List(ctx, f.store.Dynamic)
	if err != nil {
		return nil, err
	}
	for name, entry := range f.Entries {
		if _, found := read[name]; !found {
			if definition, bad := DecodeDefinition(entry.Record); bad != nil || definition.Deleted() {
				delete(f.Entries, name)
			}
		}
	}
	return read, nil
}

// readFeed returns the names announced since the cursor, the new cursor, and
// whether the feed still reached back that far.
func (f *Follower) readFeed(ctx context.Context) (names []string, cursor string, complete bool, err error) {
	for _, limit := range []int{8, feedLines} {
		lines, err := f.store.Log(ctx, f.store.feedKey(), 0, limit)
		if err != nil {
			return nil, "", false, err
		}
		names, cursor, complete = nil, "", f.cursor == "" && len(lines) < limit
		for i, stored := range lines {
			line, bad := decodeJSON[feedLine](stored)
			if i == 0 {
				cursor = line.ID
			}
			if bad != nil || line.ID == f.cursor {
				complete = bad == nil
				break
			}
			names = append(names, line.Names...)
		}
		if complete || !f.listed {
			break
		}
	}
	slices.Sort(names)
	return slices.Compact(names), cursor, complete, nil
}
