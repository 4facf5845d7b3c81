package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/cli/internal/logs"
	"github.com/solocron/solocron/scheduler/cli/internal/redisstore"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

const (
	configVariable = "SOLOCRON_CONFIG"
	serverVariable = "SOLOCRON_SERVER"
	tokenVariable  = "SOLOCRON_ADMIN_TOKEN" // SOLOCRON_TOKEN is a run's fencing token
)

var errNoConfig = misusef("no file is named; give --config FILE or set %s", configVariable)

// load reads the file, and from then on keeps its secrets out of errors.
func (a *app) load(options config.Options) (*config.Config, error) {
	if a.configPath == "" {
		return nil, errNoConfig
	}
	file, err := config.Load(a.configPath, options)
	if err != nil {
		return nil, err
	}
	a.secrets = append(a.secrets, file.Secrets...)
	return file, nil
}

// loadStoreSettings reads only what it takes to reach the store. So it works
// where the jobs have mistakes, or name handlers and variables that are not here.
// It also returns the whole text.
func (a *app) loadStoreSettings() (file *config.Config, text []byte, err error) {
	if a.configPath == "" {
		return nil, nil, errNoConfig
	}
	name, text, err := readInput(a.configPath, config.MaxFileSize)
	if err != nil {
		return nil, nil, err
	}
	if file, err = config.Parse(name, text, config.Options{StoreOnly: true}); err != nil {
		return nil, nil, err
	}
	a.secrets = append(a.secrets, file.Secrets...)
	logs.Silence()
	return file, text, nil
}

// readInput reads a file, or stdin for "-". It returns one byte more than limit
// if there is more, for the parser to refuse.
func readInput(path string, limit int64) (name string, data []byte, err error) {
	name, input := "stdin", os.Stdin
	if path != "-" {
		name = path
		if input, err = os.Open(path); err != nil {
			return "", nil, err
		}
		defer input.Close()
	}
	data, err = io.ReadAll(io.LimitReader(input, limit+1))
	return name, data, err
}

// addBuiltins completes the handlers, for a command that checks or runs jobs.
func (a *app) addBuiltins() error {
	dir, err := filepath.Abs(filepath.Dir(a.configPath))
	builtin.Register(a.handlers, builtin.Options{Dir: dir, Secrets: func() []string { return a.secrets }})
	return err
}

// checkStoreType fails if this program was built without the file's store.
func (a *app) checkStoreType(kind config.StoreType) error {
	if kind == config.StoreEtcd && a.stores[kind] == nil {
		return fmt.Errorf("store.type is etcd, and %s was built without it; "+
			"import github.com/solocron/solocron/scheduler/cli/withetcd and call cli.Main(handlers, withetcd.Store())", a.name)
	}
	return nil
}

// openStore does not wait for the store.
func (a *app) openStore(file *config.Config) (driver.Backend, func(), error) {
	if err := a.checkStoreType(file.Store.Type); err != nil {
		return nil, nil, err
	}
	if open := a.stores[file.Store.Type]; open != nil {
		return open(file.Store)
	}
	return redisstore.Open(file.Store, longestLease(file.Table))
}

func longestLease(table spec.Table) time.Duration {
	longest := spec.DefaultLease
	for i := range table.Jobs {
		longest = max(longest, table.Jobs[i].Lease)
	}
	return longest
}
