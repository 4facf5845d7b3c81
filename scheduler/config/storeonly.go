package config

import (
	"bytes"
	"slices"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/lazy"
)

// replicaSections are what [Options.StoreOnly] ignores. An unknown key is not
// among them, since it may be a misspelt namespace.
var replicaSections = []string{"jobs", "defaults", "calendars", "pools", "notify", "dynamic", "replica", "log", "admin"}

// readStoreOnly still finds the admin token, if it is set here, to keep it secret.
func (r *reader) readStoreOnly(data []byte, config *Config) {
	root := r.parseStoreOnly(data)
	if root == nil {
		return
	}
	token := root.Get("admin", "token")
	r.readSettings(root.Without(func(item document.Value) bool { return slices.Contains(replicaSections, item.Key) }), config)
	if token != nil {
		r.lenient = true
		config.Secrets = config.Secrets.with(textsOf(r.expander.Expand(token, nil)))
	}
}

// parseStoreOnly gets past a slip in one job, which must not keep an operator
// from pausing another.
func (r *reader) parseStoreOnly(data []byte) *document.Value {
	if excess(data) == "" {
		root, problems := document.Parse(data, "jobs")
		if len(problems) > 0 {
			root, problems = document.Parse(withoutReplicaLines(data), "jobs")
		}
		if len(problems) == 0 && root.Kind == document.Map {
			return root
		}
	}
	return r.parse(data) // to say what is wrong
}

var topLevelKey = lazy.Regexp(`^\x{FEFF}?(?:---|["']?([\w-]+)["']? *:\s)`)

// withoutReplicaLines is for text that is not valid YAML, and so has no tree to
// take sections from. The other lines keep their numbers.
func withoutReplicaLines(data []byte) (kept []byte) {
	dropping := false
	for line := range bytes.Lines(data) {
		if match := topLevelKey().FindSubmatch(line); match != nil {
			dropping = slices.Contains(replicaSections, string(match[1]))
		}
		if dropping {
			line = []byte("\n")
		}
		kept = append(kept, line...)
	}
	return kept
}
