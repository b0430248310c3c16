package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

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

// withStore opens an installation that must exist: in a mistyped folder, a command would find
// nothing to do and seem to succeed.
func (f dataFlags) withStore(ctx context.Context, use func(*store.Store) error) error {
	if _, err := os.Stat(filepath.Join(f.Data, store.DatabaseFile)); f.DatabaseURL == "" && err != nil {
		return fmt.Errorf("there is no Farecap database in %s: name the server's folder with --data", f.Data)
	}
	opened, err := store.Open(ctx, f.config())
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}

type stripeFlags struct {
	StripeURL string `help:"Where Stripe's API is, for a mock or a proxy." placeholder:"URL"`
}

func (f stripeFlags) config() billing.Config {
	return billing.Config{Key: os.Getenv("STRIPE_API_KEY"), WebhookSecrets: os.Getenv("STRIPE_WEBHOOK_SECRET"), URL: f.StripeURL}
}
