//go:build unix

package acceptance

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/internal/state"
)

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *writeFixture != "" {
		makeFixture(t, filepath.Join("testdata", *writeFixture))
	}
	fixtures, err := os.ReadDir("testdata")
	must(t, err)
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) {
			dir := filepath.Join("testdata", fixture.Name())
			c := newCluster(t, onRedis(load(t, dir)), storedJobs...)
			file, err := config.Load(c.writeFile("operator", c.store, storedLines...), config.Options{})
			must(t, err)
			operator := client.New(c.store.backend, client.Options{Table: file.Table})
			wantBoardAndTables(t, state.NewStore(c.store.backend, ""))
			wantJobs(t, operator)
			goOnFrom(c, wantRuns(t, operator, dir))
		})
	}
}

func wantBoardAndTables(t *testing.T, store *state.Store) {
	board, err := store.ReadBoard(t.Context())
	must(t, errors.Join(append(board.Unreadable, err)...))
	if len(board.Members) == 0 || len(board.Requests)+len(board.Spent) != 5 || board.Doubt == 0 || board.Feed == (driver.Version{}) {
		t.Errorf("the board reads as %+v", board)
	}
	for _, member := range board.Members {
		table, err := store.ReadTable(t.Context(), member.Table)
		if must(t, err); member.Labels["zone"] != "a" || len(table.Jobs) != len(storedJobs) || len(table.Calendars) != 1 || table.Pools["pair"].Limit != 2 {
			t.Errorf("%+v has the table %+v", member, table)
		}
	}
}

func hasRun(job client.Detail, status client.Status, replica string) bool {
	return slices.ContainsFunc(job.Runs, func(run client.Run) bool { return run.Status == status && run.Replica == replica })
}

func wantJobs(t *testing.T, operator *client.Client) {
	for name, fits := range map[string]func(client.Detail) bool{
		"saves":   func(d client.Detail) bool { return d.LastSuccess != nil && slices.Contains(d.Recent, client.Lost) },
		"retries": func(d client.Detail) bool { return d.Queued == 1 && hasRun(d, client.Failed, "r1") },
		"paused": func(d client.Detail) bool {
			return d.Pause != nil && d.Pause.By == "operator" && d.Pause.Reason == "for the audit"
		},
		"held":       func(d client.Detail) bool { return hasRun(d, client.Lost, "r1") },
		"backfilled": func(d client.Detail) bool { return d.Backfill != nil && d.Backfill.Total == 3 },
		"cancelled":  func(d client.Detail) bool { return d.Last != nil && d.Last.Status == client.Cancelled },
		"prints":     func(d client.Detail) bool { return len(d.Runs) == 1 && d.Runs[0].Output == "Grüße\n" },
		"dynamic":    func(d client.Detail) bool { return d.Source == client.SourceDynamic && d.Schedule == "@every 1s" },
	} {
		detail, err := operator.Describe(t.Context(), name)
		if must(t, err); detail.State == client.StateDamaged || !fits(detail) {
			t.Errorf("%s reads as %+v", name, detail)
		}
	}
	overview, err := operator.Overview(t.Context())
	if must(t, err); overview.Jobs != len(storedJobs)+1 {
		t.Errorf("there are %d jobs, want the file's and one dynamic job", overview.Jobs)
	}
	_, err = operator.Locks(t.Context())
	must(t, err)
}

// wantRuns returns the history that the fixture's own version read, all of which must still be there.
func wantRuns(t *testing.T, operator *client.Client, dir string) (want []client.Run) {
	text, err := os.ReadFile(filepath.Join(dir, runsFile))
	must(t, err)
	must(t, json.Unmarshal(text, &want))
	var got []client.Run
	text, err = json.Marshal(endedRuns(t, operator)) // so that the times are in the same form
	must(t, errors.Join(err, json.Unmarshal(text, &got)))
	for _, run := range want {
		if !slices.ContainsFunc(got, func(other client.Run) bool { return reflect.DeepEqual(run, other) }) {
			t.Errorf("the history no longer has %+v", run)
		}
	}
	return want
}

// goOnFrom wants a replica to take up the jobs where the fixture left them.
func goOnFrom(c *cluster, history []client.Run) {
	r := c.launch(c.store, storedLines...)
	for _, name := range []string{"saves", "dynamic", "held"} {
		next := c.awaitCall(name+" to run", func(seen call) bool { return seen.Job == name })
		if saves := name == "saves" || name == "dynamic"; saves != strings.HasPrefix(next.Checkpoint, name+"@") {
			c.t.Errorf("%s was given the checkpoint %q", name, next.Checkpoint)
		}
		for _, old := range history {
			if old.Job == name && (old.Token >= next.Token || old.ID == next.RunID && old.Attempt >= next.Attempt) {
				c.t.Errorf("%+v is followed by %+v", old, next)
			}
		}
	}
	r.stop()
	if calls := append(c.callsOf("paused"), c.callsOf("deleted")...); len(calls) > 0 {
		c.t.Errorf("this ran: %+v", calls[0])
	}
	if strings.Contains(r.log(), "cannot be read") {
		c.t.Error("the replica found something that it cannot read")
	}
}

func TestARecordThatIsDamagedOrNewerStopsOnlyItsJobAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t)
	complaints := map[string]string{"flipped": "damaged", "newer": "newer solocron", "overwritten": "damaged"}
	c := newCluster(t, onRedis(server), ticks(3), job("flipped"), job("newer"), job("overwritten"))
	first := c.start(1)[0]
	for name := range complaints {
		c.awaitOutcomes(name, state.Succeeded)
	}
	server.Do("HSET", jobsHash, "overwritten", "not an entry") // under a replica that knows the job
	first.awaitLog(`"job":"overwritten","error":"the stored data is damaged"`)
	first.stop()

	rewrite(c, "flipped", func(record []byte) { record[len(record)/2] ^= 1 })
	rewrite(c, "newer", func(record []byte) {
		body := record[:len(record)-crc32.Size]
		body[0]++
		binary.LittleEndian.PutUint32(record[len(body):], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
	})
	before, spoiled := server.Admin.HGetAll(t.Context(), jobsHash).Val(), time.Now()
	before["overwritten"] = "not an entry"

	only := c.start(1)[0]
	c.runFor(3 * time.Second)
	operator := client.New(c.store.backend, client.Options{})
	page, err := operator.Jobs(t.Context(), client.JobQuery{State: client.StateDamaged})
	if must(t, err); page.Total != len(complaints) {
		t.Errorf("the damaged jobs are %+v", page.Jobs)
	}
	for name, complaint := range complaints {
		if _, err := operator.Reset(t.Context(), name); !errors.Is(err, client.ErrDamaged) || !strings.Contains(err.Error(), complaint) {
			t.Errorf("resetting %s: %v, want a refusal with %q", name, err, complaint)
		}
		if !slices.ContainsFunc(strings.Split(only.log(), "\n"), func(line string) bool {
			return strings.Contains(line, `"job":"`+name+`"`) && strings.Contains(line, complaint)
		}) {
			t.Errorf("no line of the log has both %s and %q", name, complaint)
		}
	}
	only.stop()

	after := server.Admin.HGetAll(t.Context(), jobsHash).Val()
	for name := range complaints {
		if calls := c.callsOf(name); after[name] != before[name] || calls[len(calls)-1].Start.After(spoiled) {
			t.Errorf("%s last ran at %v, and went from %q to %q", name, calls[len(calls)-1].Start, before[name], after[name])
		}
	}
	c.wantEveryTickRan()
}

// rewrite changes the bytes of a job's record, inside a sound entry.
func rewrite(c *cluster, job string, change func(record []byte)) {
	store, entry := state.NewStore(c.store.backend, ""), c.entry(job)
	change(entry.Record)
	results, err := store.Try(c.t.Context(), state.Swap(store.JobKey(job), entry.Version, entry.Record))
	if must(c.t, err); results[0].Answer != driver.Applied {
		c.t.Fatalf("the record of %s was not replaced", job)
	}
}
