package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/internal/testserver"
)

// A fleet is a store and the replicas on it. There is one at a time.
type fleet struct {
	tb            testing.TB
	store         store
	dir, programs string

	servers, replicas processes
	traces            []string
	// admins are the addresses of the replicas' admin ports, if the file opens them.
	admins []string
}

func (b *bench) newFleet(tb testing.TB, startStore func(testing.TB) store) *fleet {
	f := &fleet{tb: tb, store: startStore(tb), dir: tb.TempDir(), programs: b.programs}
	f.servers = children(tb)
	return f
}

const (
	adminToken = "only-for-the-benchmark"
	// adminSection opens each replica's own port.
	adminSection = "admin: {listen: '${ADMIN_ADDRESS:-127.0.0.1:0}', token: " + adminToken + "}\n"
)

// jobList returns YAML for n numbered jobs, given the keys of each beside its name.
func jobList(n int, keys func(job int) string) string {
	var list bytes.Buffer
	for job := range n {
		list.WriteString(jobLine(job, keys(job)))
	}
	return list.String()
}

func jobLine(job int, keys string) string {
	return fmt.Sprintf("- {name: %s, %s}\n", trace.Name(job), keys)
}

func (f *fleet) configPath() string { return filepath.Join(f.dir, "config.yaml") }

// configure writes solocron's file, with further sections and a list of jobs.
func (f *fleet) configure(sections, jobs string) {
	if jobs == "" {
		jobs = "  []\n"
	}
	text := f.store.section() + "log: {level: error}\n" + sections + "jobs:\n" + jobs
	must(f.tb, os.Rename(f.write("next.yaml", text), f.configPath()))
}

func (f *fleet) write(name, text string) (path string) {
	path = filepath.Join(f.dir, name)
	must(f.tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// solocron prepares one of solocron's commands, on the fleet's file.
func (f *fleet) solocron(args ...string) *exec.Cmd {
	program := "solocron"
	if f.store.kind == "etcd" {
		program = "withetcd"
	}
	return exec.Command(filepath.Join(f.programs, program), append(args, "--config", f.configPath())...)
}

// call runs one of solocron's commands to its end.
func (f *fleet) call(args ...string) {
	command, problems := f.solocron(args...), new(bytes.Buffer)
	command.Stderr = problems
	if err := command.Run(); err != nil {
		f.tb.Fatalf("%v: %v\n%s", args, err, problems)
	}
}

func (f *fleet) startSolocron(replicas int) {
	for range replicas {
		command, admin := f.solocron("run", "--id", fmt.Sprint("replica-", len(f.replicas))), testserver.FreeAddr(f.tb)
		command.Env, f.admins = append(os.Environ(), "ADMIN_ADDRESS="+admin), append(f.admins, admin)
		f.start(command)
	}
}

// start adds a replica. What it writes to stderr is shown only if it ends by itself.
func (f *fleet) start(command *exec.Cmd) {
	starts, err := os.Create(filepath.Join(f.dir, fmt.Sprint("trace-", len(f.replicas))))
	must(f.tb, err)
	defer starts.Close()
	complaints, err := os.Create(starts.Name() + ".log")
	must(f.tb, err)
	defer complaints.Close()
	command.Stdout, command.Stderr = starts, complaints
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(f.tb, command.Start())
	f.replicas, f.traces = append(f.replicas, command.Process.Pid), append(f.traces, starts.Name())
	f.tb.Cleanup(func() {
		_ = command.Process.Kill()
		if _ = command.Wait(); command.ProcessState.Exited() {
			said, _ := os.ReadFile(complaints.Name())
			fmt.Fprintf(os.Stderr, "a replica ended with %s:\n%s", command.ProcessState, said)
		}
	})
}

// traced counts the starts of each replica so far.
func (f *fleet) traced() (counts []int) {
	for _, path := range f.traces {
		info, err := os.Stat(path)
		must(f.tb, err)
		counts = append(counts, int(info.Size()/trace.Size))
	}
	return counts
}

func (f *fleet) awaitEveryReplica() {
	testserver.Await(f.tb, "every replica to start a run", func() error {
		if slices.Contains(f.traced(), 0) {
			return errors.New("one has not")
		}
		return nil
	})
}

// starts returns what each replica has started so far.
func (f *fleet) starts() (byReplica [][]trace.Start) {
	for _, path := range f.traces {
		starts, err := trace.Read(path)
		must(f.tb, err)
		byReplica = append(byReplica, starts)
	}
	return byReplica
}

// awaitStarts returns the replicas' starts once there are at least n, oldest first.
func (f *fleet) awaitStarts(n int) []trace.Start {
	testserver.Await(f.tb, fmt.Sprint(n, " runs to start"), func() error {
		if total := sum(f.traced()); total < n {
			return fmt.Errorf("%d have", total)
		}
		return nil
	})
	all := slices.Concat(f.starts()...)
	slices.SortFunc(all, func(a, b trace.Start) int { return a.At.Compare(b.At) })
	return all
}

// A cost is the CPU time of all the store's servers, and of all replicas.
type cost struct{ store, replicas time.Duration }

// costOf waits for a period, and returns its cost.
func (f *fleet) costOf(period time.Duration) cost {
	store, replicas := f.servers.cpu(f.tb), f.replicas.cpu(f.tb)
	time.Sleep(period)
	return cost{f.servers.cpu(f.tb) - store, f.replicas.cpu(f.tb) - replicas}
}

const glance = 500 * time.Millisecond

// awaitQuiet waits until the jobs of a start or a reload have been taken up.
func (f *fleet) awaitQuiet() { f.awaitQuietFor(glance) }

func (f *fleet) awaitQuietFor(length time.Duration) {
	testserver.Await(f.tb, "the fleet to go quiet", func() error {
		for range length / glance {
			if spent := f.costOf(glance); spent.store+spent.replicas > glance/10 {
				return fmt.Errorf("it used %+v in %s", spent, glance)
			}
		}
		return nil
	})
}
