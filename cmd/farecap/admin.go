package main

import (
	"context"
	"fmt"
	"net/url"
	"os"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/models/store"
)

type adminCommands struct {
	Recover recoverCommand `cmd:"" help:"Print a link that sets an admin's password, and creates the admin if needed."`
}

type recoverCommand struct {
	dataFlags
	PublicURL *url.URL `help:"Farecap's public URL." default:"http://127.0.0.1:8080" placeholder:"URL"`
	Email     string   `arg:"" help:"The admin's email address." env:"-"`
}

func (c *recoverCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		people, err := auth.New(s, "")
		if err != nil {
			return err
		}
		wasAdmin, err := people.HasAdmin(ctx, c.Email)
		if err != nil {
			return err
		}
		link, err := people.RecoverAdmin(ctx, c.Email)
		if err != nil {
			return err
		}
		if !wasAdmin {
			fmt.Fprintln(os.Stderr, link.Email, "was not an admin, and now is one. To undo that, remove them under Settings, Admins.")
		}
		fmt.Println("Set a password at", c.PublicURL.JoinPath(link.Path()))
		return nil
	})
}
