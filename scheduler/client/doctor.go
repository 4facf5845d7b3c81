package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/locking/driver"
)

// Doctor implements [Operator]. A store that does not answer is a finding, not an error.
func (c *Client) Doctor(ctx context.Context) ([]Finding, error) {
	var found findings
	var err error
	if checker, ok := c.store.Backend.(driver.Checker); ok {
		found, err = checker.Check(ctx)
	}
	if k, subjects, failed := c.survey(ctx); failed == nil {
		found.checkCluster(k)
		found.checkJobs(subjects)
	} else {
		err = failed
	}
	switch {
	case errors.Is(err, context.Canceled):
		return nil, err
	case errors.Is(err, driver.ErrUnsafe):
		found.add(driver.Unsafe, "store", "%v", err)
	case err != nil:
		found.add(driver.Failing, "store", "%v", storeError(err))
	}
	return found.worstFirst(), nil
}

type findings []Finding

func (f *findings) add(severity driver.Severity, subject, format string, args ...any) {
	*f = append(*f, Finding{Severity: severity, Subject: subject, Detail: fmt.Sprintf(format, args...)})
}

func (f findings) worstFirst() []Finding {
	gravity := []driver.Severity{driver.Unsafe, driver.Failing, driver.Warning, driver.OK}
	order.StableBy(f, func(a, b Finding) int {
		return cmp.Compare(slices.Index(gravity, a.Severity), slices.Index(gravity, b.Severity))
	})
	return f
}

func (f *findings) checkCluster(k *cluster) {
	switch {
	case k.alive == 0:
		f.add(driver.Warning, "replicas", "none is alive in namespace %q, so no job runs; start one with `run`", k.namespace)
	case len(k.serving) == 0:
		f.add(driver.Warning, "replicas", "all are draining, so no run starts")
	default:
		f.add(driver.OK, "replicas", "%d alive", k.alive)
		f.checkTables(k)
	}
	for _, member := range k.board.Members {
		if !member.Alive() {
			f.add(driver.Warning, "replicas", "%s died without saying goodbye, or cannot reach the store", member.ID)
			continue
		}
		if member.LoadError != "" {
			f.add(driver.Warning, "reload", "%s is on an old table, for it could not load its file: %s", member.ID, member.LoadError)
		}
		if member.Skew != 0 {
			f.add(driver.Warning, "clock skew", "the clock of %s is %+d s from the store's; firings wait for the slower one, so check NTP on both", member.ID, member.Skew)
		}
	}
	if k.status.Healing {
		f.add(driver.Failing, "data loss", "the store lost data at %s; the replicas are restoring it, and claim nothing meanwhile", k.status.Epoch.UTC().Format("15:04:05 MST"))
	}
	for _, err := range k.board.Unreadable {
		f.add(driver.Failing, "stored data", "%v", err)
	}
}

func (f *findings) checkTables(k *cluster) {
	latest := k.serving[0]
	var others []string
	for _, member := range k.serving {
		if member.Table.ID != latest.Table.ID {
			others = append(others, member.ID)
		}
	}
	if len(others) == 0 {
		f.add(driver.OK, "tables", "every replica has table %s, with %s", latest.Table.ID, count(latest.Table.Jobs, "job"))
		return
	}
	f.add(driver.Warning, "tables", "the replicas disagree: %s loaded table %s last, and these have another: %s; unless a deploy is under way, give them all the same file",
		latest.ID, latest.Table.ID, some(others))
}

func (f *findings) checkJobs(subjects []subject) {
	before := len(*f)
	for _, check := range []struct {
		severity driver.Severity
		subject  string
		why      func(*subject) string
		has      func(*subject) bool
	}{
		{driver.Failing, "damaged jobs", (*subject).whyDamaged, func(s *subject) bool { return s.state == StateDamaged }},
		{driver.Failing, "no able replica", (*subject).whyUnable, func(s *subject) bool {
			return s.state == StateBlocked && len(s.able) == 0 && len(s.cluster.serving) > 0
		}},
		{driver.Failing, "watermark", (*subject).whyAhead, (*subject).ahead},
		{driver.Warning, "stuck jobs", (*subject).whyStuck, func(s *subject) bool { return s.state == StateStuck }},
	} {
		var names []string
		var first *subject
		for i := range subjects {
			if s := &subjects[i]; check.has(s) {
				names, first = append(names, fmt.Sprintf("%q", s.def.name)), cmp.Or(first, s)
			}
		}
		if first != nil {
			f.add(check.severity, check.subject, "%s: %s%s", names[0], check.why(first), likewise(names[1:]))
		}
	}
	if len(*f) == before {
		f.add(driver.OK, "jobs", "%s, none damaged or stuck", count(len(subjects), "job"))
	}
}

// some spells out the first few names.
func some(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func likewise(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " Also: " + some(names) + "."
}
