package redislua

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

const (
	// briefWait is how long a claim waits for a replica if it can count without
	// one, and strictWait if it cannot.
	briefWait  = 50 * time.Millisecond
	strictWait = 500 * time.Millisecond
	// shunFor is how long a replica that did not answer is not waited for.
	shunFor = time.Second
)

var errUnvouched = errors.New("no replica acknowledged the claim, so this master may have been cut off; " +
	"bring a replica back, or name the Sentinels with redislua.Sentinels")

// A judge keeps a master that may have been replaced from starting or
// prolonging work. A claim counts once a replica has it or, failing that, while
// the witnesses vouch for the master.
type judge struct {
	strict    int
	witnesses *witnesses // nil if there are none to ask
	failover  bool       // the master can be replaced

	replicas  atomic.Int64 // as last reported; -1 is unknown
	shunUntil atomic.Pointer[time.Time]
}

func newJudge(o *options, config shard.Config) *judge {
	j := &judge{strict: max(o.waitReplicas, 0)}
	switch client := config.Client.(type) {
	case *redis.Client:
		j.failover = client.Options().Addr == shard.FailoverAddr
	case *redis.ClusterClient:
		j.failover = true
	}
	switch cluster := asCluster(config.Client); {
	case len(o.sentinels) > 0:
		j.failover, j.witnesses = true, &witnesses{panel: sentinels{o.master, o.sentinels}}
	case cluster != nil:
		j.witnesses = &witnesses{panel: masters{cluster, config.Tag}}
	}
	return j
}

// required reports whether a claim cannot count without a replica.
func (j *judge) required() bool { return j.strict > 0 || j.failover && j.witnesses == nil }

// worthWaiting reports whether a replica is likely to acknowledge a claim.
func (j *judge) worthWaiting() bool {
	if replicas := j.replicas.Load(); j.strict == 0 && (replicas == 0 || replicas < 0 && !j.failover) {
		return false
	}
	until := j.shunUntil.Load()
	return j.required() || until == nil || time.Now().After(*until)
}

// Follow implements [shard.Judge].
func (j *judge) Follow() (questions []redis.Cmder, _ shard.Verdict) {
	h := &hearing{judge: j}
	if j.worthWaiting() {
		timeout := briefWait
		if j.required() {
			timeout = strictWait
		}
		h.wait = redis.NewCmd(context.Background(), "wait", max(j.strict, 1), timeout.Milliseconds())
		questions = append(questions, h.wait)
	}
	if j.witnesses != nil {
		var question redis.Cmder
		question, h.identity = j.witnesses.identify()
		questions = append(questions, question)
	}
	return questions, h.verdict
}

// A hearing is the judging of one round trip's claims.
type hearing struct {
	*judge
	wait     *redis.Cmd
	identity func() (string, error)

	once    sync.Once
	vouched error
}

func (h *hearing) verdict(head *shard.Head, claim shard.Claim) error {
	h.replicas.Store(int64(head.Replicas))
	acks, waitErr := 0, error(nil)
	if h.wait != nil {
		if acks, waitErr = h.wait.Int(); acks >= max(h.strict, 1) {
			return nil
		}
		h.shunUntil.Store(new(time.Now().Add(shunFor)))
	} else if h.worthWaiting() {
		return shard.ErrAgain // the script has shown that there is a replica
	}

	switch {
	case h.strict > 0 && (claim == shard.Starts || h.witnesses == nil):
		return h.shortfall(acks, waitErr)
	case h.witnesses != nil:
		h.once.Do(func() { h.vouched = h.witnesses.vouch(h.identity) })
		return h.vouched
	case h.failover && (head.HadReplica || head.Replicas != 0):
		return errors.Join(errUnvouched, waitErr)
	}
	return nil
}

func (h *hearing) shortfall(acks int, err error) error {
	switch {
	case shard.Disabled(err):
		return fmt.Errorf("%w: wait_replicas needs the WAIT command: %w", driver.ErrUnsafe, err)
	case err != nil:
		return fmt.Errorf("waiting for replicas: %w", err)
	}
	return fmt.Errorf("%d of the %d replicas that wait_replicas asks for acknowledged the claim", acks, h.strict)
}
