//go:build linux

package cli_test

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/solocron/solocron/internal/testserver"
)

// untilReleased runs until the test writes the file "release".
const untilReleased = `jobs:
  - {name: slow, schedule: "@every 1s", handler: command, args: {run: "until [ -e release ]; do sleep 0.1; done"}}
`

func ticking(name string) string {
	return `jobs: [{name: ` + name + `, schedule: "@every 1s", handler: log}]` + "\n"
}

func succeeded(name string) string { return `"job":"` + name + `".*"status":"succeeded"` }

func TestSIGTERMDrainsWithThePortOpen(t *testing.T) {
	port := testserver.FreeAddr(t)
	s, _ := newShell(t).using(custom).onRedis(untilReleased + "admin: {listen: " + port + "}\n")
	replica := s.replica("a").logs(`"started"`)
	s.gets("http://"+port+"/readyz", http.StatusOK)
	replica.signal(syscall.SIGTERM).logs(`"draining"`).lacks("database closed")
	s.gets("http://"+port+"/readyz", http.StatusServiceUnavailable)
	s.gets("http://"+port+"/healthz", http.StatusOK)
	s.write("release", "")
	replica.exits(0).logs(`(?s)database opened.*"succeeded".*database closed`).prints(`^$`)
}

func TestASecondSignalCancelsTheRuns(t *testing.T) {
	s, _ := newShell(t).onRedis(untilReleased)
	replica := s.replica("a").logs(`"started"`).signal(syscall.SIGINT).logs(`"draining"`)
	s.eventually(`a +draining`, "replicas")
	testserver.Await(t, "it to exit", func() error { // one that comes too soon is taken for an echo
		if replica.cmd.Process.Signal(syscall.SIGINT) == nil {
			return errors.New("it is running")
		}
		return nil
	})
	replica.exits(0).logs(`"status":"lost".*shutting down`)
}

func TestRunFailsOnWhatItCannotOpen(t *testing.T) {
	s, server := newShell(t).onRedis(ticking("a"))
	s.using(custom).with("DATABASE_DOWN=1").run(1, "run").logs(`the database is down`)
	s.write("taken.yaml", storeSection+ticking("a")+"admin: {listen: "+server.Addr+"}\n")
	s.run(1, "run", "--config", "taken.yaml").logs(`admin.listen: .*in use`)
}

func TestSecretsStayOutOfLogsHistoryAndCommands(t *testing.T) {
	const password = `s3"cr\et-pw`
	s := newShell(t).using(custom).with("PASSWORD="+password, "ADMIN_TOKEN=t0ken-t0ken", "SOLOCRON_CONFIG=jobs.yaml")
	server := testserver.StartRedis(t)
	server.Do("config", "set", "requirepass", password)
	s.write("jobs.yaml", `store: {url: `+server.Addr+`, password: "${PASSWORD}"}
admin: {listen: "127.0.0.1:0", token: "${ADMIN_TOKEN}"}
log: {level: debug}
jobs:
  - {name: leak, schedule: "@manual", handler: leak, retry: {attempts: 2, backoff: 1h}}
  - {name: env, schedule: "@manual", handler: command, args: {run: env}}
`)
	replica := s.replica("a")
	s.run(1, "trigger", "leak", "--wait").logs(`log in with \[redacted\]`).lacks("et-pw")
	s.run(0, "trigger", "env", "--wait").prints(`SOLOCRON_JOB=env`).lacks("PASSWORD", "ADMIN_TOKEN")
	s.run(0, "lock", "x", "--", "env").prints(`SOLOCRON_TOKEN=\d+`).lacks("PASSWORD", "ADMIN_TOKEN")
	s.with("PASSWORD=not-the-password").run(1, "list").logs(`WRONGPASS`).lacks("not-the-password")
	replica.logs(`\[redacted\]`).lacks("et-pw", "t0ken")
}

func TestLogsAreJSONWithMilliseconds(t *testing.T) {
	s, _ := newShell(t).onRedis(ticking("tick"))
	replica := s.replica("a").logs(succeeded("tick")).signal(syscall.SIGTERM).exits(0)
	for text := range strings.Lines(replica.stderr.String()) {
		var line struct{ Level, Time string }
		if json.Unmarshal([]byte(text), &line) != nil || line.Level == "" || !regexp.MustCompile(`:\d\d\.\d{3}[Z+-]`).MatchString(line.Time) {
			t.Errorf("bad line %s", text)
		}
	}
}

func TestAFailureReachesTheMetricsAndTheWebhook(t *testing.T) {
	var posts stream
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&posts, r.Body) }))
	defer hook.Close()
	port := testserver.FreeAddr(t)
	s, _ := newShell(t).onRedis(`jobs: [{name: broken, schedule: "@every 1s", handler: command, args: {run: exit 3}}]
admin: {listen: ` + port + `}
notify: [{url: "` + hook.URL + `"}]
`)
	s.replica("a").await(&posts, []string{`broken.*exit status 3`}).logs(`(?s)"status":"failed".*"status":"failed"`)
	if page := s.gets("http://"+port+"/metrics", http.StatusOK); !regexp.MustCompile(`solocron_\w+\{job_name="broken",status="failed"\} [1-9]`).MatchString(page) {
		t.Errorf("no failure in the metrics:\n%s", page)
	}
	s.run(1, "list", "--server", "http://"+port, "--token", "x").logs(`admin.token`)
}

func TestAChangedFileReloadsAndABadOneDoesNot(t *testing.T) {
	s, _ := newShell(t).onRedis(ticking("first"))
	replica := s.replica("a")
	s.write("jobs.yaml", storeSection) // cut short
	replica.logs(`cut short.*reload failed`)
	s.write("jobs.yaml", storeSection+"jobs: [{name: sec")
	replica.logs(`(?s)reload failed.*reload failed.*` + succeeded("first"))
	s.eventually(`a could not reload.*\n +jobs.yaml:\d`, "replicas")

	s.write("jobs.yaml", storeSection+ticking("second")+"history: {runs: 5}\n")
	replica.logs(`"sections":"history".*need a restart`, `"reloaded"`, succeeded("second"))
	s.eventually(`^ID.*\na +alive.*\n$`, "replicas")
}

func TestAConfigMapsSwapReloads(t *testing.T) {
	s, _ := newShell(t).onRedis("")
	s = s.with("SOLOCRON_CONFIG=map/jobs.yaml")
	s.write("map/..1/jobs.yaml", storeSection+ticking("old"))
	s.write("map/..2/jobs.yaml", storeSection+ticking("new"))
	first, err := os.Stat(s.path("map/..1/jobs.yaml"))
	s.check(err)
	s.check(os.Chtimes(s.path("map/..2/jobs.yaml"), first.ModTime(), first.ModTime())) // only the link will differ
	s.check(os.Symlink("..1", s.path("map/..data")))
	s.check(os.Symlink("..data/jobs.yaml", s.path("map/jobs.yaml")))
	replica := s.replica("a")
	s.check(os.Symlink("..2", s.path("map/..next")))
	s.check(os.Rename(s.path("map/..next"), s.path("map/..data")))
	replica.logs(succeeded("new"))
}

func TestSIGHUPReadsIncludedFilesAgainAndLeavesRunsAlone(t *testing.T) {
	s, _ := newShell(t).onRedis(untilReleased + `  - {name: tick, schedule: "${file:when}", handler: log}` + "\n")
	s.write("when", "@manual")
	replica := s.replica("a").logs(`"started"`)
	s.write("when", "@every 1s")
	replica.signal(syscall.SIGHUP).logs(succeeded("tick"))
	s.write("release", "")
	replica.logs(succeeded("slow")).lacks(`"lost"`, `"cancelled"`)
}

func TestDevSharesTheExampleAndTakesCommands(t *testing.T) {
	s := newShell(t)
	if usual, err := net.Listen("tcp", "127.0.0.1:8080"); err == nil { // otherwise it is taken already
		defer usual.Close()
	}
	dev := s.start("dev").logs(`Dashboard +http://127\.0\.0\.1:\d+/#token=\w+`, `export .*\n`, `"replica-1".*"succeeded"`, `"replica-2".*"succeeded"`, `"replica-3".*"succeeded"`)
	exports := regexp.MustCompile(`export (SOLOCRON_SERVER=(\S+)) (\S+)`).FindStringSubmatch(dev.stderr.String())
	s.gets(exports[2]+"/", http.StatusOK)
	s.with(exports[1]).run(1, "list").logs(`SOLOCRON_ADMIN_TOKEN`)
	s = s.with(exports[1], exports[3])
	s.eventually(`replica-1 +alive.*\nreplica-2 +alive.*\nreplica-3 +alive`, "replicas")
	s.run(0, "trigger", "rebuild-index", "--wait").prints(`index rebuilt`)
	dev.signal(syscall.SIGINT).exits(0)
}

func TestDevRunsAFileWithoutItsStore(t *testing.T) {
	s := newShell(t).using(custom)
	s.write("jobs.yaml", storeSection+ticking("first"))
	dev := s.start("dev", "--config", "jobs.yaml", "--port", "0").logs(`database opened`, succeeded("first"))
	s.write("jobs.yaml", storeSection+ticking("second"))
	dev.logs(succeeded("second")).lacks("need a restart")
}
