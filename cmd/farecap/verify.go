package main

import (
	"context"
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models/store"
)

type verifyCommand struct{ dataFlags }

func (c *verifyCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error { return verify(ctx, s) })
}

func verify(ctx context.Context, s *store.Store) error {
	ctx, cancel := store.AllowSlowQueries(ctx)
	defer cancel()
	report, err := ledger.Verify(ctx, s)
	if err != nil {
		return err
	}
	for _, difference := range report.Listed {
		fmt.Println(difference)
	}
	if report.Differences > 0 {
		return fmt.Errorf("the totals differ from the ledger (differences: %s)", budget.Grouped(report.Differences))
	}
	fmt.Printf("Every total agrees with the ledger (entries: %s, tenants: %s).\n", budget.Grouped(report.Entries), budget.Grouped(report.Tenants))
	return nil
}
