package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/farecap/farecap/models/store"
)

type backupCommand struct {
	dataFlags
	File string `arg:"" help:"The file to write." env:"-"`
}

func (c *backupCommand) Run(ctx context.Context) error {
	if err := c.withStore(ctx, func(s *store.Store) error { return s.Backup(ctx, c.File) }); err != nil {
		return err
	}
	if c.config().Secret == "" {
		fmt.Printf("Backed up to %s. It contains the secret that decrypts your provider and Stripe keys: keep it private.\n", c.File)
	} else {
		fmt.Printf("Backed up to %s. It doesn't contain FARECAP_SECRET: you will need the same value to restore it.\n", c.File)
	}
	return nil
}

type restoreCommand struct {
	dataFlags
	File string `arg:"" help:"A file that farecap backup wrote." type:"existingfile" env:"-"`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	if err := store.Restore(ctx, c.File, c.config()); err != nil {
		return err
	}
	fmt.Println("Restored", c.File)
	return c.withStore(ctx, func(s *store.Store) error { return verify(ctx, s) })
}

type moveCommand struct{ dataFlags }

func (c *moveCommand) Run(ctx context.Context) error {
	if c.DatabaseURL == "" {
		return errors.New("name the empty PostgreSQL database to move to, with --database-url")
	}
	err := dataFlags{Data: c.Data}.withStore(ctx, func(source *store.Store) error {
		claim, err := store.Claim(c.Data) // A running server would go on spending in the old database.
		if err != nil {
			return err
		}
		return errors.Join(source.MoveTo(ctx, c.DatabaseURL), claim.Close())
	})
	if err == nil {
		err = c.withStore(ctx, func(s *store.Store) error { return verify(ctx, s) })
	}
	if err == nil {
		fmt.Printf("Moved. From now on serve with --database-url, and give every node the same FARECAP_SECRET "+
			"(if you never set one, it is in %s). The SQLite file is left as it was, and is refused from now on.\n", filepath.Join(c.Data, store.SecretFile))
	}
	return err
}
