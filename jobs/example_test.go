package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/jobs/jobstest"
)

type InvoiceArgs struct {
	Plan  string        `yaml:"plan"`
	Terms time.Duration `yaml:"terms"`
}

func (a InvoiceArgs) Validate() error {
	if a.Plan == "" {
		return jobs.InvalidArg("plan", "is missing; name a billing plan")
	}
	return nil
}

func ExampleRegister() {
	handlers := jobs.NewRegistry()
	jobs.Register(handlers, "invoice", func(ctx context.Context, run *jobs.Run, args InvoiceArgs) error {
		zerolog.Ctx(ctx).Info().Str("plan", args.Plan).Msg("billing")
		fmt.Fprintf(run.Output(), "billed %s for %s", args.Plan, run.ScheduledAt.Format("January"))
		return nil
	})

	result := jobstest.Run(context.Background(), handlers, jobstest.Job{
		Handler:     "invoice",
		Args:        jobstest.YAML("{plan: pro, terms: 30d}"),
		ScheduledAt: time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC),
	})
	fmt.Println(result.Output, result.Err)
	fmt.Println(handlers.Check("invoice", map[string]any{"paln": "pro"}))
	// Output:
	// billed pro for March <nil>
	// args: unknown key "paln"; did you mean "plan"?
}

// Ledger stands for a database.
type Ledger struct{ rows int }

type Billing struct{ Ledger *Ledger }

func (b *Billing) Vacuum(context.Context) error {
	fmt.Println("vacuumed", b.Ledger.rows, "rows")
	return nil
}

// A handler's dependencies are not needed to validate a file, so they can be
// opened later, and only by a replica that will run jobs.
func ExampleRegisterFunc() {
	handlers := jobs.NewRegistry()
	billing := &Billing{} // nothing is open yet
	jobs.RegisterFunc(handlers, "vacuum", billing.Vacuum)
	fmt.Println("valid:", handlers.Check("vacuum", nil) == nil)

	billing.Ledger = &Ledger{rows: 3}
	jobstest.Run(context.Background(), handlers, jobstest.Job{Handler: "vacuum"})
	// Output:
	// valid: true
	// vacuumed 3 rows
}

func ExampleRun_SaveCheckpoint() {
	handlers := jobs.NewRegistry()
	jobs.Register(handlers, "export", func(ctx context.Context, run *jobs.Run, _ struct{}) error {
		done, _ := strconv.Atoi(string(run.Checkpoint())) // 0 if there is none
		for page := done + 1; page <= 4; page++ {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			fmt.Println("exporting page", page)
			if err := run.SaveCheckpoint(ctx, []byte(strconv.Itoa(page))); err != nil {
				return err
			}
		}
		return run.SaveCheckpoint(ctx, nil) // the next firing starts afresh
	})

	jobstest.Run(context.Background(), handlers, jobstest.Job{Handler: "export", Attempt: 2, Checkpoint: []byte("2")})
	// Output:
	// exporting page 3
	// exporting page 4
}

func ExampleRegistry_Use() {
	handlers := jobs.NewRegistry()
	handlers.Use(func(next jobs.Handler) jobs.Handler {
		return func(ctx context.Context, run *jobs.Run) error {
			fmt.Println("start span", run.Job)
			err := next(ctx, run)
			fmt.Println("end span:", err)
			return err
		}
	})
	jobs.RegisterFunc(handlers, "charge", func(context.Context) error {
		return jobs.Permanent(errors.New("the card has expired"))
	})

	result := jobstest.Run(context.Background(), handlers, jobstest.Job{Handler: "charge"})
	fmt.Println("retry:", !jobs.IsPermanent(result.Err))
	// Output:
	// start span charge
	// end span: the card has expired
	// retry: false
}
