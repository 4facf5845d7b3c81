package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/solocron/solocron/scheduler/cli/internal/show"
	"github.com/solocron/solocron/scheduler/client"
)

// Replicas prints a line for each replica, and below them whatever is wrong with any.
func Replicas(out *show.Printer, replicas []client.Replica, now time.Time) {
	table := out.Table("ID", "STATE", "RUNNING", "JOBS", "TABLE", "LOADED", "JOINED", "VERSION", "LABELS")
	for _, replica := range replicas {
		running, id := fmt.Sprint(replica.Running), show.Plain.Text(replica.Table)
		if replica.MaxRunning > 0 {
			running += fmt.Sprintf(" of %d", replica.MaxRunning)
		}
		if replica.Outdated {
			id = show.Yellow.Text(replica.Table + " (outdated)")
		}
		table.Row(replica.ID, coloured(replica.State), running, replica.Jobs, id, show.Relative(replica.LoadedAt, now),
			show.Relative(replica.JoinedAt, now), cmp.Or(replica.Version, "-"), cmp.Or(labels(replica.Labels), "-"))
	}
	table.Print()
	for _, replica := range replicas {
		if replica.LoadError != "" {
			out.Line()
			out.Line(show.Red.Text(replica.ID + " could not reload, and keeps its old table:"))
			out.Block(show.Plain.Text("  "), replica.LoadError)
		}
		if replica.SkewSeconds != 0 {
			out.Line()
			out.Line(show.Yellow.Text(fmt.Sprintf("The clock of %s is %+d s from the store's.", replica.ID, replica.SkewSeconds)))
		}
	}
}

// Locks prints a line for each lock.
func Locks(out *show.Printer, locks []client.Lock, now time.Time) {
	table := out.Table("KIND", "NAME", "HOLDER", "TOKEN", "LEASE ENDS")
	for _, lock := range locks {
		table.Row(lock.Kind, lock.Name, lock.Holder, lock.Token, show.Relative(lock.ExpiresAt, now))
	}
	table.Print()
}

// Findings prints the result of each check.
func Findings(out *show.Printer, findings []client.Finding) {
	table := out.Table("RESULT", "CHECK", "DETAIL")
	for _, finding := range findings {
		table.Row(coloured(finding.Severity), finding.Subject, strings.ReplaceAll(finding.Detail, "\n", "; "))
	}
	table.Print()
}
