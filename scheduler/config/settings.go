package config

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/internal/suggest"
)

var (
	logLevels  = []string{"trace", "debug", "info", "warn", "error"}
	logFormats = []string{"auto", "console", "json"}
	events     = []Event{EventFailed, EventLost, EventMissed, EventStuck, EventRecovered}

	// A namespace goes into the store's keys, where braces, colons and slashes mean something.
	namespacePattern = lazy.Regexp(`^[A-Za-z0-9._-]+$`)
)

func defaultSettings() Settings {
	return Settings{
		Namespace: DefaultNamespace,
		Store:     Store{Type: StoreRedis},
		Log:       Log{Level: "info", Format: "auto"},
		History:   History{Runs: DefaultHistoryRuns},
	}
}

// checkSettings also tidies the values that can be written in several ways.
func (r *reader) checkSettings(c *checker, s *Settings) {
	if !namespacePattern().MatchString(s.Namespace) || len(s.Namespace) > 100 {
		c.failf("namespace", "%s is not a valid name; use 1 to 100 letters, digits, dots, dashes and underscores", document.Quote(s.Namespace))
	}
	r.checkStore(c, &s.Store)
	if level := strings.ToLower(s.Log.Level); slices.Contains(logLevels, level) { // LOG_LEVEL=INFO is common
		s.Log.Level = level
	}
	checkChoice(c, "log.level", s.Log.Level, logLevels)
	checkChoice(c, "log.format", s.Log.Format, logFormats)
	checkReplica(c, &s.Replica)
	checkAdmin(c, s.Admin)
	if s.History.Runs < 1 || s.History.Runs > MaxHistoryRuns {
		c.failf("history.runs", "%d is out of range; use 1 to %d", s.History.Runs, MaxHistoryRuns)
	}
	checkWebhooks(c, s.Notify)
	r.checkDynamic(c, s.Dynamic)
}

func checkReplica(c *checker, replica *Replica) {
	if replica.MaxRunning < 0 {
		c.failf("replica.max_running", "%d is out of range; use 1 or more, or leave the key out for no limit", replica.MaxRunning)
	}
	if replica.Drain < 0 {
		c.failf("replica.drain", "%v is out of range; use 0s or more, or leave the key out for no limit", replica.Drain)
	}
	if replica.Drain == 0 && !c.root.Get("replica", "drain").Empty() {
		replica.Drain = time.Nanosecond // a written zero means no wait, not no limit
	}
}

func checkAdmin(c *checker, admin Admin) {
	if _, port, err := net.SplitHostPort(admin.Listen); admin.Listen != "" && (err != nil || !isPort(port)) {
		c.failf("admin.listen", `%s is not an address; write it as in ":8080" or "127.0.0.1:8080"`, document.Quote(admin.Listen))
	}
	if strings.ContainsFunc(admin.Token, unicode.IsControl) || admin.Token != strings.TrimSpace(admin.Token) {
		c.failf("admin.token", "has a line break or a blank at one end, which no header can carry; remove it")
	}
	if admin.Token == "" && c.root.Get("admin", "token") != nil {
		c.warnf("admin.token", "is empty, so the API and the dashboard are off")
	}
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func checkWebhooks(c *checker, hooks []Webhook) {
	if len(hooks) > MaxWebhooks {
		c.failf("notify", "has %d webhooks; the limit is %d", len(hooks), MaxWebhooks)
		return
	}
	for i := range hooks {
		hook, key := &hooks[i], "notify."+strconv.Itoa(i)
		if u, err := url.Parse(hook.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			c.failf(key+".url", "is missing or not a web address; write it as in https://host/path")
		}
		if hook.On == nil {
			hook.On = slices.Clone(events)
		} else if len(hook.On) == 0 {
			c.failf(key+".on", "is empty; name some events, or leave the key out for all of them")
		}
		for _, event := range hook.On {
			checkChoice(c, key+".on", event, events)
		}
	}
}

// checkDynamic only warns, since other replicas may have handlers that this one lacks.
func (r *reader) checkDynamic(c *checker, dynamic Dynamic) {
	if r.opts.Handlers == nil {
		return
	}
	for i, name := range dynamic.Handlers {
		if !r.opts.Handlers.Has(name) && len(c.warnings) < document.MaxProblems {
			c.warnf("dynamic.handlers."+strconv.Itoa(i), "%s is not a handler of this program; %s", document.Quote(name), suggest.Hint(name, r.opts.Handlers.Names()))
		}
	}
}
