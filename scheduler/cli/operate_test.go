//go:build linux

package cli_test

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/client"
)

const table = `jobs:
  - {name: invoice, schedule: "0 3 1 1 *", timezone: Europe/Berlin, handler: invoice, args: {customer: "${CUSTOMER}"}}
  - {name: tick, schedule: "@every 1s", handler: log}
  - {name: broken, schedule: "@manual", handler: command, args: {run: "echo no disk; exit 3"}}
  - {name: hang, schedule: "@manual", handler: hang}
  - {name: slow, schedule: "@manual", handler: command, args: {run: sleep 600}}
  - {name: gpu, schedule: "@manual", handler: log, requires: {gpu: "yes"}}
  - name: daily
    schedule: "@daily"
    timezone: Asia/Tokyo
    handler: command
    args: {run: 'test $SOLOCRON_SCHEDULED_AT != 2020-01-04T15:00:00Z'}
  - {name: flaky, schedule: "@yearly", handler: command, args: {run: test $SOLOCRON_ATTEMPT = 2}, retry: {attempts: 2, backoff: 1s}}
`

// bothWays tests the stock binary, with the file and with --server, against a
// replica of a program that has handlers and variables that the operator lacks.
func bothWays(t *testing.T, test func(s shell)) {
	t.Parallel()
	for _, way := range []string{"file", "server"} {
		t.Run(way, func(t *testing.T) {
			port := testserver.FreeAddr(t)
			s, _ := newShell(t).onRedis(table + "admin: {listen: " + port + ", token: \"${ADMIN_TOKEN}\"}\n")
			s.using(custom).with("CUSTOMER=acme-corp", "ADMIN_TOKEN=open-sesame").replica("a")
			if way == "server" {
				s = s.with("REDIS_URL=", "SOLOCRON_SERVER=http://"+port, "SOLOCRON_ADMIN_TOKEN=open-sesame")
			}
			test(s)
		})
	}
}

func (s shell) hasKeys(object map[string]json.RawMessage, keys ...string) {
	s.Helper()
	for _, key := range keys {
		if object[key] == nil {
			s.Errorf("no key %q in %s", key, object)
		}
	}
}

func TestAnOperatorSeesTheCluster(t *testing.T) {
	bothWays(t, func(s shell) {
		s.eventually(`succeeded`, "runs", "tick")
		s.run(0, "list").prints(`^NAME +STATE +SCHEDULE +ZONE +NEXT +LAST +RESULT\n`, `\ninvoice +new +At 03:00.* Europe/Berlin +in `, `\ngpu +blocked .*replica`)
		s.run(0, "list", "--wide", "--search", "invo").prints(`0 3 1 1 \* .* 03:00:00 CET +invoice +file`).lacks("tick")
		s.run(0, "describe", "gpu").prints(`! .*gpu`, `Requires +gpu=yes`)
		s.run(0, "describe", "invoice").prints(`Next +... \d{4}-01-01 03:00:00 CET`, `overlap: skip`).lacks("acme-corp")
		s.run(1, "describe", "invoce").logs(`did you mean "invoice"`).prints(`^$`)
		s.run(0, "replicas").prints(`\na +alive .* 1\.2\.3`)
		s.run(1, "doctor").prints(`failing .*"gpu"`, `ok +eviction`)
		s.run(0, "__complete", "pause", "in").prints(`^invoice\t.*\n:4\n$`)

		type objects = []map[string]json.RawMessage
		s.hasKeys(decode[objects](s, 0, "list")[0], "name", "schedule", "timezone", "state", "next_at")
		runs := decode[objects](s, 0, "runs", "--limit", "1")
		if len(runs) != 1 {
			s.Fatalf("runs = %s, want one", runs)
		}
		s.hasKeys(runs[0], "id", "job", "scheduled_at", "attempt", "status", "reason", "replica", "token", "started_at", "finished_at", "error", "output", "count")
		s.run(0, "runs", "invoice", "-o", "json").prints(`^\[\]\n$`)
		s.run(0, "runs", "invoice").prints(`^$`).logs(`No runs`)
	})
}

func TestAnOperatorGivesOrders(t *testing.T) {
	bothWays(t, func(s shell) {
		s.run(0, "trigger", "invoice", "--wait").prints(`^invoiced \$\{CUSTOMER\}\n$`).logs(`invoice succeeded on a`)
		s.run(1, "trigger", "broken", "--wait").prints(`^no disk\n$`).logs(`broken failed`, `exit status 3`)
		s.run(0, "runs", "--status", "failed", "--full").prints(`Error +exit status 3\n +Output +no disk\n`).lacks("tick")
		s.run(1, "trigger", "gpu").logs(`replica`)

		s.run(0, "pause", "tick", "--reason", "moving house")
		s.run(0, "describe", "tick").prints(`^tick +paused`, `@.*moving house`)
		s.run(0, "resume", "tick")
		s.run(0, "list", "--state", "paused", "-o", "json").prints(`^\[\]\n$`)
		s.run(0, "reset", "tick").prints(`tick`)

		for job, cancel := range map[string][]string{"slow": {"cancel", "slow"}, "hang": {"cancel", "hang", "--force"}} {
			ack := decode[client.Ack](s, 0, "trigger", job)
			s.eventually(`job +`+job+` +a `, "locks")
			s.run(0, cancel...)
			s.eventually(`"status": "cancelled"`, "runs", job, "-o", "json")
			s.run(0, "runs", job).prints(`cancelled by `)
			if runs := decode[[]client.Run](s, 0, "runs", job); len(runs) != 1 || runs[0].ID != ack.RunID {
				s.Errorf("runs = %+v, want only %s", runs, ack.RunID)
			}
		}
	})
}

func TestBackfillRunsPastFiringsInTheJobsZone(t *testing.T) {
	bothWays(t, func(s shell) {
		s.run(0, "backfill", "daily", "--from", "2020-01-01", "--to", "2020-01-03", "--dry-run").prints(`2020-01-01 00:00:00 JST\n.*\n.*2020-01-03 00:00:00 JST\n$`)
		s.run(0, "runs", "daily").lacks("2020")
		s.run(0, "backfill", "daily", "--from", "2020-01-01", "--to", "2020-01-03").logs(`3 firings has ended: 3 succeeded\.`)
		s.run(1, "backfill", "daily", "--from", "2020-01-01", "--to", "2020-01-05").logs(`2 firings has ended: 1 succeeded, 1 failed\.`)
		s.run(0, "backfill", "flaky", "--from", "2020-01-01", "--to", "2020-01-01").logs(`: 1 succeeded\.`)
		s.run(2, "backfill", "daily", "--from", "2020-01-05", "--to", "2020-01-01").logs(`before`)
	})
}

func TestApplyAndDeleteKeepDynamicJobs(t *testing.T) {
	bothWays(t, func(s shell) {
		s.write("new.yaml", `{name: "a/b c", schedule: "@daily", handler: invoice, args: {customer: one}}`)
		s.run(0, "apply", "new.yaml", "--dry-run").prints(`a/b c: would be created`)
		s.run(1, "describe", "a/b c")
		s.run(0, "apply", "new.yaml").prints(`a/b c: created`)
		s.run(0, "apply", "new.yaml").prints(`a/b c: unchanged`)
		s.fed(`{name: "a/b c", schedule: "@daily", handler: invoice, args: {customer: two}}`).run(0, "apply", "-").prints(`updated\n  - args: .*one.*\n  \+ args: .*two`)
		s.run(0, "trigger", "a/b c", "--wait").prints(`invoiced two`)
		s.run(0, "describe", "a/b c").prints(`Args +\{"customer":"two"\}`)
		s.fed(`{name: tick, schedule: "@daily", handler: log}`).run(1, "apply", "-").logs(`tick.*file`)
		s.fed(`{name: x, schedule: "61 * * * *", handler: log}`).run(1, "apply", "-").logs(`stdin:1: .*61`)
		s.run(1, "delete", "tick").logs(`file`)
		s.run(0, "delete", "a/b c")
		s.run(0, "list").lacks("a/b c")
	})
}

func TestAPauseHoldsThroughARestart(t *testing.T) {
	s, _ := newShell(t).onRedis(ticking("tick"))
	replica := s.replica("a").logs(succeeded("tick"))
	s.run(0, "pause", "tick")
	replica.signal(syscall.SIGTERM).exits(0)
	s.run(0, "runs", "tick").prints(`succeeded`) // with no replica alive
	s.replica("b")
	s.run(0, "list").prints(`tick +paused`)
}

func TestOperatorsNeedOnlyTheStoreOfAFile(t *testing.T) {
	s, server := newShell(t).onRedis("namespace: shop\n" + ticking("tick"))
	s.replica("a")
	s.write("other.yaml", "\ufeffjobs:\r\n- name: [unclosed\r\n\"namespace\": shop\r\nnotify:\r\n  - url: ${HOOK}\r\nstore:\r\n  url: "+server.Addr+"\r\n")
	s.with("SOLOCRON_SERVER=http://"+testserver.FreeAddr(t)).run(0, "list", "--config", "other.yaml").prints(`tick`)
	s.write("other.json", `{"namespace": "shop", "store": {"url": "${REDIS_URL}"}, "admin": {"token": "${UNSET}"}, "jobs": [{"nme": "x"}]}`)
	s.run(0, "list", "--config", "other.json").prints(`tick`)
	s.write("other.yaml", "jobs: []\nnamespace: ${UNSET}\n"+storeSection)
	s.run(1, "list", "--config", "other.yaml").logs(`other.yaml:2: .*UNSET`)
	s.run(1, "list", "--server", "http://"+testserver.FreeAddr(t)).logs(`did not answer.*connection refused`)
}
