package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/cli/internal/view"
	"github.com/solocron/solocron/scheduler/client"
)

func (a *app) replicasCommand() *cobra.Command {
	return a.operates(&cobra.Command{
		Use:     "replicas",
		Short:   "List who is alive, and on which table",
		Example: `  scheduler replicas`,
		Args:    takes(),
	}, func(ctx context.Context, cluster client.Operator, _ string) error {
		replicas, err := cluster.Replicas(ctx)
		if err != nil {
			return err
		}
		return printList(a, replicas, "No replica is running in this namespace.", func() { view.Replicas(a.out, replicas, time.Now()) })
	})
}

func (a *app) locksCommand() *cobra.Command {
	return a.operates(&cobra.Command{
		Use:     "locks",
		Short:   "List who holds which job, pool slot or named lock",
		Example: `  scheduler locks`,
		Args:    takes(),
	}, func(ctx context.Context, cluster client.Operator, _ string) error {
		locks, err := cluster.Locks(ctx)
		if err != nil {
			return err
		}
		return printList(a, locks, "No lock is held.", func() { view.Locks(a.out, locks, time.Now()) })
	})
}

func (a *app) doctorCommand() *cobra.Command {
	return a.operates(&cobra.Command{
		Use:         "doctor",
		Short:       "Check what is unsafe about the store and the cluster",
		Long:        "Check the store and the cluster. The exit status is 1 if anything is failing or unsafe.",
		Example:     `  scheduler doctor`,
		Annotations: map[string]string{diagnoses: "yes"},
		Args:        takes(),
	}, func(ctx context.Context, cluster client.Operator, _ string) error {
		findings, err := cluster.Doctor(ctx)
		if err != nil {
			return err
		}
		err = printList(a, findings, "There is nothing to check.", func() { view.Findings(a.out, findings) })
		serious := func(f client.Finding) bool { return f.Severity == driver.Failing || f.Severity == driver.Unsafe }
		if err == nil && slices.ContainsFunc(findings, serious) {
			return exitStatus(exitFailure)
		}
		return err
	})
}
