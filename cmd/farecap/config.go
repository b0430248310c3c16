package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/configfile"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

type exportCommand struct{ dataFlags }

func (c *exportCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		text, err := configfile.New(s, catalog.Env{}).Export(ctx, models.Farecap)
		if err != nil {
			return err
		}
		_, err = os.Stdout.Write(text)
		return err
	})
}

type applyCommand struct {
	dataFlags
	DryRun bool     `help:"Show the difference, without changing anything."`
	File   *os.File `arg:"" help:"A file such as farecap export writes, or - for standard input." env:"-"`
}

// applyActor is how the audit log names the command.
var applyActor = models.Actor{Kind: models.System, Name: "farecap apply"}

func (c *applyCommand) Run(ctx context.Context) error {
	defer c.File.Close()
	text, err := io.ReadAll(io.LimitReader(c.File, configfile.MaxBytes+1))
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(s *store.Store) error {
		options := configfile.Options{Variable: os.Getenv, DryRun: c.DryRun}
		report, err := configfile.New(s, catalog.ReadEnv(os.Getenv)).Apply(ctx, applyActor, text, options)
		if err != nil {
			return fmt.Errorf("%s was not applied:\n%w", c.File.Name(), err)
		}
		if len(report.Changes) > 0 && !c.DryRun {
			store.AwaitOtherNodes(ctx) // So that a script's next call gets the new configuration.
		}
		fmt.Println(report)
		return nil
	})
}
