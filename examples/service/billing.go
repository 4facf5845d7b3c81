package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
)

// billing has the shop's handlers, and what they depend on.
type billing struct{ db database }

type invoiceArgs struct {
	Cents int `yaml:"cents"`
}

func (a invoiceArgs) Validate() error {
	if a.Cents <= 0 {
		return jobs.InvalidArg("cents", "must be 1 or more")
	}
	return nil
}

// invoice bills each subscriber. A retry goes on after the last one billed.
func (b *billing) invoice(ctx context.Context, run *jobs.Run, args invoiceArgs) error {
	// A checkpoint outlives its firing, so it names the firing: next month must
	// not go on from where this month gave up.
	prefix := run.ID + " "
	last, ours := strings.CutPrefix(string(run.Checkpoint()), prefix)
	if !ours {
		last = ""
	}
	customers, err := b.db.SubscribersAfter(ctx, last)
	if err != nil {
		return err
	}
	for _, customer := range customers {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// A replica can die between these two calls, so the first is safe to repeat.
		if err := b.db.Invoice(ctx, run.ID, customer, args.Cents); err != nil {
			return fmt.Errorf("invoicing %s: %w", customer, err)
		}
		if err := run.SaveCheckpoint(ctx, []byte(prefix+customer)); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(run.Output(), "invoices sent: %d", len(customers))
	return err
}

type trialArgs struct {
	Customer string `yaml:"customer"`
}

func (b *billing) endTrial(ctx context.Context, _ *jobs.Run, args trialArgs) error {
	zerolog.Ctx(ctx).Info().Str("customer", args.Customer).Msg("the trial is over")
	return b.db.Subscribe(ctx, args.Customer)
}
