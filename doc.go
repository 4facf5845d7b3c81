// Package solocron is a job scheduler for a cluster: replicas share one table of
// jobs, and each firing runs on exactly one of them.
//
// The code is in the packages below this one. Start with jobs to write a
// handler, scheduler to embed a replica, scheduler/cli to build the command
// line around your handlers, or locking for the lock alone.
package solocron

import _ "embed" // for ExampleConfig

// ExampleConfig is config.example.yaml, which `scheduler dev` runs when it is given no file.
//
//go:embed config.example.yaml
var ExampleConfig string
