package etcd

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/driver"
)

// tooManyRevisions is more than a store holds that is compacted every few minutes.
const tooManyRevisions = 1_000_000

const (
	howToCompact   = "start etcd with --auto-compaction-mode=periodic --auto-compaction-retention=5m, or it will fill its quota and refuse writes"
	howToFreeSpace = "run etcdctl compact, etcdctl defrag --cluster and etcdctl alarm disarm"
)

// Check implements [driver.Checker]. It reports on the quorum and, if there is
// one, on alarms and compaction. It writes no key.
func (b *Backend) Check(ctx context.Context) ([]driver.Finding, error) {
	if _, err := b.getAny(ctx, clientv3.WithSerializable()); err != nil {
		return nil, explain(err)
	}
	// A member answers. Unlike that read, this one needs a majority.
	agreed, err := b.getAny(clientv3.WithRequireLeader(ctx))
	if err != nil {
		detail := fmt.Sprintf("a member answers but a majority does not (%v), so no lock can be taken or renewed; start or reconnect the others", err)
		return []driver.Finding{{Severity: driver.Failing, Subject: "quorum", Detail: detail}}, ctx.Err()
	}
	alarms, err := askAny(ctx, b, b.client.AlarmList)
	if err != nil {
		return nil, explain(err)
	}
	compaction, err := b.checkCompaction(ctx, agreed.Header.Revision)
	if err != nil {
		return nil, explain(err)
	}
	quorum := driver.Finding{Severity: driver.OK, Subject: "quorum", Detail: "a majority of the members answers"}
	return append([]driver.Finding{quorum, compaction}, checkAlarms(alarms.Alarms)...), nil
}

func checkAlarms(alarms []*pb.AlarmMember) []driver.Finding {
	findings := []driver.Finding{{Severity: driver.OK, Subject: "quota", Detail: "no member has run out of space"}}
	for _, alarm := range alarms {
		switch alarm.Alarm {
		case pb.AlarmType_NOSPACE:
			findings[0].Severity = driver.Failing
			findings[0].Detail = fmt.Sprintf("member %x has reached its quota, so etcd refuses writes; %s", alarm.MemberID, howToFreeSpace)
		case pb.AlarmType_CORRUPT:
			detail := fmt.Sprintf("the data of member %x differs from that of the others; replace the member, then run etcdctl alarm disarm", alarm.MemberID)
			findings = append(findings, driver.Finding{Severity: driver.Failing, Subject: "corruption", Detail: detail})
		}
	}
	return findings
}

// checkCompaction tries to read the past, since etcd does not tell its settings.
func (b *Backend) checkCompaction(ctx context.Context, revision int64) (driver.Finding, error) {
	finding := driver.Finding{Severity: driver.Warning, Subject: "compaction"}
	old := max(1, revision-tooManyRevisions)
	_, err := b.getAny(ctx, clientv3.WithRev(old))
	switch {
	case errors.Is(err, rpctypes.ErrCompacted):
		finding.Severity, finding.Detail, err = driver.OK, "old revisions have been compacted", nil
	case old == 1:
		finding.Detail = "no revision has been compacted yet; unless the cluster is new and already set to, " + howToCompact
	default:
		finding.Detail = fmt.Sprintf("over %d revisions are kept; %s", tooManyRevisions, howToCompact)
	}
	return finding, err
}

func (b *Backend) getAny(ctx context.Context, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return askAny(ctx, b, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return b.client.Get(ctx, b.keys.store()+epochKey, opts...)
	})
}

// askAny returns the first success, or else the first error. It asks as
// often as there are endpoints, which the client takes in turn, so that one
// member that hangs or is cut off does not speak for the cluster.
func askAny[T any](ctx context.Context, b *Backend, ask func(context.Context) (T, error)) (answer T, err error) {
	limit := requestTimeout
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2) // leaves time to report
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	type reply struct {
		answer T
		err    error
	}
	replies := make(chan reply, max(1, len(b.client.Endpoints())))
	for range cap(replies) {
		go func() {
			answer, err := ask(ctx)
			replies <- reply{answer, err}
		}()
	}
	for range cap(replies) {
		r := <-replies
		if r.err == nil || errors.Is(r.err, rpctypes.ErrCompacted) {
			return r.answer, r.err
		}
		if err == nil {
			err = r.err
		}
	}
	return answer, err
}
