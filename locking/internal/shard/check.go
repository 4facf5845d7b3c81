package shard

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking/driver"
)

// Info holds the fields of an INFO reply. It is empty if INFO is disabled.
type Info map[string]string

// ParseInfo reads the reply to INFO.
func ParseInfo(reply string) Info {
	info := Info{}
	for line := range strings.Lines(reply) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			info[name] = value
		}
	}
	return info
}

// Number returns a numeric field, or zero.
func (info Info) Number(name string) int64 {
	n, _ := strconv.ParseInt(info[name], 10, 64)
	return n
}

// Disabled reports whether err says that the server lacks a command, or that
// this user may not run it.
func Disabled(err error) bool {
	var refusal redis.Error
	return errors.As(err, &refusal) && (redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command"))
}

// Info asks the shard's master about itself.
func (s *Shard) Info(ctx context.Context) (Info, error) {
	return Await(ctx, func() (info Info, err error) {
		err = s.onMaster(ctx, func(master redis.UniversalClient) error {
			reply, err := master.Info(ctx).Result()
			if info = ParseInfo(reply); Disabled(err) {
				return nil
			}
			return err
		})
		return info, err
	})
}

// Finding returns a finding with a formatted detail.
func Finding(severity driver.Severity, subject, format string, args ...any) driver.Finding {
	return driver.Finding{Severity: severity, Subject: subject, Detail: fmt.Sprintf(format, args...)}
}

// Findings judges a server by what it says of itself.
func (info Info) Findings(allowEviction bool) []driver.Finding {
	if len(info) == 0 {
		return []driver.Finding{Finding(driver.Warning, "info",
			"INFO is disabled, so eviction, persistence and replicas are unknown, and an emptied script cache counts as a loss of data; allow INFO")}
	}
	findings := []driver.Finding{info.version(), info.eviction(allowEviction), info.memory(), info.persistence()}
	if info["role"] == "slave" {
		findings = append(findings, Finding(driver.Failing, "role", "this server is a replica; connect to its master"))
	}
	return findings
}

func (info Info) version() driver.Finding {
	if version := info["valkey_version"]; version != "" {
		return Finding(driver.OK, "version", "Valkey %s", version)
	}
	version := info["redis_version"]
	major, _, _ := strings.Cut(version, ".")
	if n, err := strconv.Atoi(major); err != nil || n < 7 {
		return Finding(driver.Warning, "version", "Redis %s is untested; use 7.0 or later", version)
	}
	return Finding(driver.OK, "version", "Redis %s", version)
}

func (info Info) eviction(allowed bool) driver.Finding {
	policy := info["maxmemory_policy"]
	switch {
	case policy == "":
		return Finding(driver.Warning, "eviction", "the server does not report its maxmemory-policy; make sure that it is not allkeys-*")
	case !strings.HasPrefix(policy, "allkeys") || info["maxmemory"] == "0":
		return Finding(driver.OK, "eviction", "no lock can be evicted (maxmemory-policy %s, maxmemory %s)", policy, info["maxmemory"])
	case allowed:
		return Finding(driver.Warning, "eviction", "maxmemory-policy %s may evict locks and records, which can run a job twice; set it to noeviction", policy)
	}
	return Finding(driver.Unsafe, "eviction",
		"maxmemory-policy %s may evict locks and records; set it to noeviction, or accept the risk with store.allow_eviction", policy)
}

func (info Info) memory() driver.Finding {
	used, limit := info.Number("used_memory"), info.Number("maxmemory")
	if limit == 0 {
		return Finding(driver.OK, "memory", "%s in use, with no limit", info["used_memory_human"])
	}
	usage := info["used_memory_human"] + " of " + info["maxmemory_human"] + " in use"
	switch {
	case used >= limit && info["maxmemory_policy"] == "noeviction":
		return Finding(driver.Failing, "memory", "%s, so no lock can be taken; raise maxmemory or keep less history", usage)
	case used >= limit/10*9:
		return Finding(driver.Warning, "memory", "%s; raise maxmemory or keep less history", usage)
	}
	return Finding(driver.OK, "memory", "%s", usage)
}

func (info Info) persistence() driver.Finding {
	switch {
	case info["aof_enabled"] == "1" && info["aof_last_write_status"] == "err":
		return Finding(driver.Failing, "persistence", "the append-only file cannot be written; see the server's log and disk")
	case info["rdb_last_bgsave_status"] == "err":
		return Finding(driver.Failing, "persistence", "the last snapshot failed, which by default stops writes; see the server's log and disk")
	case info["aof_enabled"] == "1":
		return Finding(driver.OK, "persistence", "the append-only file is on")
	}
	return Finding(driver.Warning, "persistence",
		"the append-only file is off, so a restart loses history and whatever no running process can restore; set appendonly yes")
}
