package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

type stripeCommands struct {
	Sync   syncCommand `cmd:"" help:"Send what is owed to Stripe, once. Safe while the server is running."`
	Stripe struct {
		Setup setupCommand `cmd:"" help:"Find or create the meter and its price."`
		Link  linkCommand  `cmd:"" help:"Link tenants to Stripe customers from a CSV file."`
	} `cmd:"" help:"Set Stripe up, and link tenants to its customers."`
}

type billingFlags struct {
	Data   dataFlags   `embed:""`
	Stripe stripeFlags `embed:""`
	DryRun bool        `help:"Report what would be done, without changing anything."`
}

func (f *billingFlags) open(s *store.Store) *billing.Service {
	config := f.Stripe.config()
	config.Tenants = tenants.New(s, catalog.New(s, catalog.ReadEnv(os.Getenv)))
	return billing.New(s, config)
}

type syncCommand struct{ billingFlags }

func (c *syncCommand) Run(ctx context.Context) error {
	return c.Data.withStore(ctx, func(s *store.Store) error {
		service := c.open(s)
		sync := service.Sync
		if c.DryRun {
			sync = service.Preview
		}
		report, err := sync(ctx, models.Farecap)
		if err != nil {
			return err
		}
		fmt.Print(report.Text())
		if !report.OK() {
			return errors.New("the sync failed, at least in part; what was not sent is kept for the next")
		}
		return nil
	})
}

type setupCommand struct{ billingFlags }

// Run may come before the first serve, so it makes the data folder if there is none.
func (c *setupCommand) Run(ctx context.Context) error {
	s, err := c.Data.open(ctx)
	if err != nil {
		return err
	}
	setup, err := c.open(s).SetUp(ctx, models.Farecap, c.DryRun)
	if err == nil {
		fmt.Println(setup.Summary())
	}
	return errors.Join(plainly(err), s.Close())
}

type linkCommand struct {
	billingFlags
	File              *os.File `arg:"" help:"A CSV file with the columns tenant and stripe_customer, and optionally bill_from."`
	AddPrice          bool     `help:"Add the metered price to each subscription that lacks it. An annual one gets a monthly usage subscription."`
	UsageSubscription bool     `help:"Add the metered price as a separate monthly subscription, which leaves Stripe's customer portal working."`
}

func (c *linkCommand) Run(ctx context.Context) error {
	links, err := billing.ReadLinks(c.File)
	if err != nil {
		return err
	}
	return c.Data.withStore(ctx, func(s *store.Store) error {
		options := billing.LinkOptions{DryRun: c.DryRun, AddPrice: c.AddPrice, Separate: c.UsageSubscription}
		report, err := c.open(s).Link(ctx, models.Farecap, links, options)
		if err != nil {
			return plainly(err)
		}
		fmt.Print(report.Text())
		if report.Failed > 0 {
			return errors.New("not every row could be linked")
		}
		return nil
	})
}

// plainly leaves out Stripe's raw answer, which the message has already explained.
func plainly(err error) error {
	if models.Is(err, models.ProviderUnreachable) {
		return errors.New(models.AsError(err).Message)
	}
	return err
}
