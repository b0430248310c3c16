package main

import (
	"context"
	"errors"
	"os"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models/store"
)

type dataFlags struct {
	Data        string `help:"The data folder." default:"farecap-data" placeholder:"DIR"`
	DatabaseURL string `help:"A PostgreSQL database to use in place of SQLite." placeholder:"URL"`
}

// Secrets come from the environment alone, as flags show in the list of processes.
func (f dataFlags) config() store.Config {
	return store.Config{Dir: f.Data, URL: f.DatabaseURL, Secret: os.Getenv("FARECAP_SECRET")}
}

// open is for the commands that may run beside a server, and so must leave migrating to serve.
func (f dataFlags) open(ctx context.Context) (*store.Store, error) {
	config := f.config()
	config.KeepFormat = true
	return store.Open(ctx, config)
}

// withStore opens an installation that must exist.
func (f dataFlags) withStore(ctx context.Context, use func(*store.Store) error) error {
	if err := f.config().MustExist(ctx); err != nil {
		return err
	}
	opened, err := f.open(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}

type stripeFlags struct {
	StripeURL string `help:"The base URL of Stripe's API, for a mock or a proxy." placeholder:"URL"`
}

func (f stripeFlags) config() billing.Config {
	return billing.Config{Key: os.Getenv("STRIPE_API_KEY"), WebhookSecrets: os.Getenv("STRIPE_WEBHOOK_SECRET"), URL: f.StripeURL}
}
