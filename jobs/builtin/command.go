package builtin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/process"
	"github.com/solocron/solocron/internal/secret"
	"github.com/solocron/solocron/jobs"
)

// CommandArgs are the args of the command handler.
type CommandArgs struct {
	// Run is a string for sh -c, or a list of a program and its arguments.
	Run CommandLine `yaml:"run" json:"run"`
	// Dir is where it runs; by default, the file's folder.
	Dir string `yaml:"dir,omitempty" json:"dir,omitempty"`
	// Env adds to the replica's environment.
	Env map[string]string `yaml:"env,omitempty" json:"env,omitempty"`
	// Stdin is its input; by default, none.
	Stdin string `yaml:"stdin,omitempty" json:"stdin,omitempty"`
}

// CommandLine is what to run. Set one of its fields.
type CommandLine struct {
	Script string   // for the shell
	Argv   []string // a program and its arguments, with no shell
}

// UnmarshalYAML reads a string as a script, and a list as a program and its arguments.
func (c *CommandLine) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		c.Script = node.Value
		return nil
	}
	unfit := func(word *yaml.Node) bool { return word.Kind != yaml.ScalarNode || word.ShortTag() == "!!null" }
	if node.Kind != yaml.SequenceNode || slices.ContainsFunc(node.Content, unfit) {
		return errors.New("must be a string for the shell, or a list of words; put quotes around ~, null and anything with braces")
	}
	return node.Decode(&c.Argv)
}

// MarshalYAML writes what UnmarshalYAML reads.
func (c CommandLine) MarshalYAML() (any, error) {
	if c.Argv != nil {
		return c.Argv, nil
	}
	return c.Script, nil
}

// Validate reports the mistakes that show without running anything.
func (a CommandArgs) Validate() error {
	var errs []error
	if strings.TrimSpace(a.Run.Script) == "" && (len(a.Run.Argv) == 0 || a.Run.Argv[0] == "") {
		errs = append(errs, jobs.InvalidArg("run", "is missing; give a string for the shell, or a list of a program and its arguments"))
	}
	for name, value := range a.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			before, _, _ := strings.Cut(name, "=")
			errs = append(errs, jobs.InvalidArg("env", "%s cannot be set; write NAME: value, with no = in the name and no NUL", document.Quote(before)))
		}
	}
	return errors.Join(errs...)
}

func (o Options) runCommand(ctx context.Context, run *jobs.Run, args CommandArgs) error {
	cmd := process.Shell(args.Run.Script)
	if argv := args.Run.Argv; len(argv) > 0 {
		cmd = exec.Command(argv[0], argv[1:]...)
	}
	if cmd.Dir = args.Dir; !filepath.IsAbs(args.Dir) {
		cmd.Dir = filepath.Join(o.Dir, args.Dir)
	}
	// Left to exec, a missing folder would be blamed on the program.
	if info, err := os.Stat(cmd.Dir); cmd.Dir != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("dir %q is not a folder on this replica; a relative one starts from %q", args.Dir, o.Dir)
	}
	cmd.Env = o.environment(cmd.Environ(), run, args.Env)
	if args.Stdin != "" {
		cmd.Stdin = strings.NewReader(args.Stdin)
	}
	return explained(process.Run(ctx, cmd, process.Options{Output: run.Output(), Grace: graceOf(ctx, run.Host)}))
}

// shellStatuses are those with a fixed meaning. The shell's own message is gone
// if the command redirects stderr, as lines from a crontab often do.
var shellStatuses = map[int]string{126: "not executable", 127: "command not found"}

func explained(err error) error {
	if exit, failed := errors.AsType[*process.ExitError](err); failed && shellStatuses[exit.Code] != "" {
		return fmt.Errorf("%w (%s)", err, shellStatuses[exit.Code])
	}
	return err
}

// environment relies on exec, for which the last value of a name wins.
func (o Options) environment(inherited []string, run *jobs.Run, extra map[string]string) []string {
	var secrets []string
	if o.Secrets != nil {
		secrets = o.Secrets()
	}
	env := slices.DeleteFunc(inherited, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		// A password such as "local" must not cost commands their PATH.
		return name != "PATH" && name != "HOME" && secret.In(value, secrets)
	})
	for name, value := range extra {
		env = append(env, name+"="+value)
	}
	return append(env,
		"SOLOCRON_JOB="+run.Job,
		"SOLOCRON_RUN_ID="+run.ID,
		"SOLOCRON_SCHEDULED_AT="+scheduledAt(run),
		"SOLOCRON_ATTEMPT="+strconv.Itoa(run.Attempt),
		"SOLOCRON_TOKEN="+strconv.FormatUint(run.Token, 10),
		"SOLOCRON_REPLICA="+run.Replica,
	)
}

func scheduledAt(run *jobs.Run) string { return run.ScheduledAt.UTC().Format(time.RFC3339Nano) }

// maxLostGrace is the longest that a command may go on without its lock.
const maxLostGrace = 10 * time.Second

// graceOf says how long a cancelled command has before SIGKILL. Whatever the
// cause, it must be dead before the lock can pass: a lock that is lost while the
// command is stopping cannot cancel it a second time.
func graceOf(ctx context.Context, host jobs.Host) func() time.Duration {
	if host == nil {
		return nil
	}
	return sync.OnceValue(func() time.Duration {
		longest := process.DefaultGrace
		if errors.Is(context.Cause(ctx), jobs.ErrLockLost) {
			longest = maxLostGrace
		}
		return min(host.Grace()*3/4, longest) // the rest is for the killing
	})
}
