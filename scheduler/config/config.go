package config

import (
	"time"

	"github.com/solocron/solocron/scheduler/spec"
)

// Limits on the file. Those on a job are in package spec.
const (
	MaxFileSize    = 32 << 20 // bytes
	MaxIncludeSize = 1 << 20  // bytes of one ${file:...}
	MaxHistoryRuns = 10_000
	MaxWebhooks    = 100
)

// What a file that leaves these keys out gets.
const (
	DefaultNamespace   = "default"
	DefaultHistoryRuns = 100
)

// Config is a file that has been read and checked, with its defaults filled in.
type Config struct {
	Settings
	// Table has the file's `defaults` applied to each job.
	Table spec.Table
	// Dir is the absolute path of the file's folder.
	Dir string
	// Warnings are things that are valid but probably not meant.
	Warnings []Problem
	// Secrets are the store's passwords and the admin token.
	Secrets Secrets
}

// Settings is all of the file but its table of jobs.
type Settings struct {
	// Namespace keeps apart clusters that share a store.
	Namespace string `yaml:"namespace" json:"namespace,omitempty"`
	// Store is where the locks and the history are kept.
	Store Store `yaml:"store" json:"store,omitzero"`
	// Log says what is written to stderr, and how.
	Log Log `yaml:"log" json:"log,omitzero"`
	// Replica describes this replica.
	Replica Replica `yaml:"replica" json:"replica,omitzero"`
	// Admin is the port for the dashboard, the API, metrics and probes.
	Admin Admin `yaml:"admin" json:"admin,omitzero"`
	// History says how much of the past is kept.
	History History `yaml:"history" json:"history,omitzero"`
	// Notify lists the webhooks to call.
	Notify []Webhook `yaml:"notify" json:"notify,omitempty"`
	// Dynamic limits the jobs that come from the store.
	Dynamic Dynamic `yaml:"dynamic" json:"dynamic,omitzero"`
}

// Log is the `log` section.
type Log struct {
	// Level is trace, debug, info (the default), warn or error.
	Level string `yaml:"level" json:"level,omitempty"`
	// Format is console, json, or auto (the default): console on a terminal, else json.
	Format string `yaml:"format" json:"format,omitempty"`
}

// Replica is the `replica` section.
type Replica struct {
	// Labels are what a job's `requires` is matched against.
	Labels map[string]string `yaml:"labels" json:"labels,omitempty"`
	// MaxRunning limits the runs that are active on this replica. Zero is no limit.
	MaxRunning int `yaml:"max_running" json:"max_running,omitempty"`
	// Drain is how long runs may go on after SIGTERM. By default there is no limit.
	Drain time.Duration `yaml:"drain" json:"drain,omitempty"`
}

// Admin is the `admin` section.
type Admin struct {
	// Listen is an address such as ":8080". Without it no port is opened.
	Listen string `yaml:"listen" json:"listen,omitempty"`
	// Token guards the API and the dashboard. Without it they are not served.
	Token string `yaml:"token" json:"token,omitempty"`
}

// History is the `history` section.
type History struct {
	// Runs is how many entries are kept for each job; 100 by default.
	Runs int `yaml:"runs" json:"runs,omitempty"`
}

// Webhook is one item of `notify`.
type Webhook struct {
	// URL is posted to. It is often a secret in itself.
	URL string `yaml:"url" json:"url"`
	// On lists the events to post; by default, all of them.
	On []Event `yaml:"on" json:"on,omitempty"`
}

// Event is something that a webhook can be told about.
type Event string

// The events.
const (
	EventFailed    Event = "failed"
	EventLost      Event = "lost"
	EventMissed    Event = "missed"
	EventStuck     Event = "stuck"
	EventRecovered Event = "recovered"
)

// Dynamic is the `dynamic` section.
type Dynamic struct {
	// Handlers lists those that dynamic jobs may use. They can use command and
	// http only if it names them.
	Handlers []string `yaml:"handlers" json:"handlers,omitempty"`
}
