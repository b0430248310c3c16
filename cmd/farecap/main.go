// Command farecap holds every AI run to a hard cap, and turns what it spent into the customer's bill.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/farecap/farecap/web"
)

type commands struct {
	LogLevel  slog.Level `help:"debug, info, warn or error. At debug, every request is logged." default:"info"`
	LogFormat string     `help:"text or json." enum:"text,json" default:"text"`

	Serve  serveCommand  `cmd:"" help:"Run the panel, the gateway, the API and the nightly sync."`
	Demo   demoCommand   `cmd:"" help:"Run a demo with sample tenants, in a temporary folder."`
	Verify verifyCommand `cmd:"" help:"Recompute every total from the ledger."`
	Admin  adminCommands `cmd:"" help:"Recover access when no admin can sign in."`
	stripeCommands
	Export  exportCommand  `cmd:"" help:"Write providers, models, plans and webhooks as YAML, without their secrets."`
	Apply   applyCommand   `cmd:"" help:"Show how a YAML file differs from the installation, and apply it. Safe while the server is running."`
	Backup  backupCommand  `cmd:"" help:"Write a consistent backup. Safe while the server is running."`
	Restore restoreCommand `cmd:"" help:"Restore a backup into an empty folder or database."`
	Move    moveCommand    `cmd:"" help:"Move a SQLite installation to PostgreSQL, and verify it."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	var cli commands
	parsed := kong.Parse(&cli,
		kong.Name("farecap"), kong.DefaultEnvars("FARECAP"), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"maxBodyMiB": fmt.Sprint(web.DefaultMaxBody >> 20), "gatewayMemoryMiB": fmt.Sprint(web.DefaultGatewayMemory >> 20)},
		kong.Description("Farecap holds every AI run to a hard cap, and turns what it spent into the customer's bill."))
	slog.SetDefault(cli.logger())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	parsed.BindTo(ctx, (*context.Context)(nil))
	if err := parsed.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "farecap:", err)
		os.Exit(1)
	}
}

func (c *commands) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
