package redislua

import (
	"context"
	"slices"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/internal/shard"
)

// Check implements [driver.Checker]. It needs no CONFIG command.
func (b *Backend) Check(ctx context.Context) ([]driver.Finding, error) {
	if b.refusal != nil {
		return []driver.Finding{shard.Finding(driver.Unsafe, "client", "%v", b.refusal)}, nil
	}
	infos, err := askAll(b, func(s *shard.Shard) (shard.Info, error) { return s.Info(ctx) })
	if err != nil {
		return nil, err
	}
	j := newJudge(&b.options, b.shards[0].Config)
	var findings []driver.Finding
	servers := map[string]bool{}
	for _, info := range infos {
		if servers[info["run_id"]] {
			continue
		}
		servers[info["run_id"]] = true
		for _, finding := range slices.Concat(info.Findings(b.options.allowEviction), j.findings(info)) {
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	if id := infos[0]["run_id"]; len(b.options.sentinels) > 0 && id != "" {
		ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
		defer cancel()
		if err := j.witnesses.poll(ctx, id); err != nil {
			return append(findings, shard.Finding(driver.Failing, "sentinels", "%v; check their addresses, password and master name", err)), nil
		}
		findings = append(findings, shard.Finding(driver.OK, "sentinels", "a majority vouch for this master"))
	}
	return findings, nil
}

func (j *judge) findings(info shard.Info) []driver.Finding {
	if len(info) == 0 {
		return nil
	}
	severity, replicas, advice := driver.OK, int(info.Number("connected_slaves")), ""
	switch {
	case replicas < j.strict:
		severity, advice = driver.Failing, ", fewer than wait_replicas, so no lock can be taken"
	case j.strict > 0:
	case j.required():
		severity, advice = driver.Warning, "; no lock can be taken once the last is lost, unless redislua.Sentinels names the Sentinels"
	case j.failover && replicas == 0:
		severity, advice = driver.Warning, ", so nothing can take over from this master"
	case !j.failover && replicas > 0:
		severity, advice = driver.Warning, "; if one can be promoted, set wait_replicas so that a master that is cut off starts nothing"
	}
	return []driver.Finding{shard.Finding(severity, "replication", "Redis replicas: %d connected%s", replicas, advice)}
}
