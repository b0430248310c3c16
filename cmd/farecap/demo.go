package main

import (
	"context"
	"fmt"
	"os"

	"github.com/farecap/farecap/demo"
	"github.com/farecap/farecap/web"
)

type demoCommand struct{ serverFlags }

func (c *demoCommand) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	config.Store.Dir, err = os.MkdirTemp("", "farecap-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(config.Store.Dir)
	world, err := demo.New(&config)
	if err != nil {
		return err
	}
	defer world.Close()
	return c.serve(ctx, config, func(app *web.App) error {
		if err := world.Fill(ctx, app, os.Stdout); err != nil {
			return err
		}
		fmt.Println("The demo's data is thrown away when it stops. It is serving at", app.Config.PublicURL)
		return nil
	})
}
