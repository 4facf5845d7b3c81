package etcd

import (
	"fmt"
	"net/url"

	"github.com/solocron/solocron/locking/driver"
)

// A layout is the prefix of all of a Backend's keys, and names them.
type layout string

// The keys below layout.entry.
const (
	lockKey   = "lock"
	recordKey = "record"
	lineKeys  = "wait/"
)

// The keys below layout.store.
const (
	epochKey   = "epoch"
	healingKey = "healing"
	lossKey    = "loss"
	writesKey  = "writes"
)

func (l layout) store() string { return string(l) + "store/" }

func (l layout) space(space string) string { return string(l) + "entry/" + segment(space) }

func (l layout) entry(key driver.Key) string { return l.space(key.Space) + segment(key.Name) }

func (l layout) hints(space string) string { return string(l) + "hint/" + segment(space) }

func (l layout) log(key driver.Key) string {
	return string(l) + "log/" + segment(key.Space) + segment(key.Name)
}

// chunk names the lines that one write added to a lane, by the number of the last.
func (l layout) chunk(key driver.Key, lane driver.Lane, last uint64) string {
	return fmt.Sprintf("%s%d/%016x", l.log(key), lane, last)
}

// segment escapes slashes, so that the keys of "a" do not include those of "a/b".
func segment(text string) string { return url.PathEscape(text) + "/" }
