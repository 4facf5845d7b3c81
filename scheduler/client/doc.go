// Package client is what operators do: list and describe jobs, read their
// history, give orders, and keep dynamic jobs. The command line, the HTTP API
// and the dashboard all call it.
//
// It talks to the store alone, so it works from any machine, and with no
// replica alive. An order that returns nil has been written into the job's own
// record: once Pause returns, no firing or retry is claimed. Times are by the
// store's clock, if it has one. Stored data that cannot be read is reported and
// never overwritten. The args of a file's jobs are never shown.
package client
