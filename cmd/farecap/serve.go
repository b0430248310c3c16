package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/internal/tracing"
	"github.com/farecap/farecap/web"
)

type serverFlags struct {
	Listen       string         `help:"The address to listen on." default:"127.0.0.1:8080" placeholder:"ADDRESS"`
	PublicURL    *url.URL       `help:"Farecap's public URL, if it is behind a proxy." placeholder:"URL"`
	AllowNetwork []string       `help:"A private network that tenants' sources, MCP servers and webhooks are allowed to use." placeholder:"CIDR"`
	TrustedProxy []netip.Prefix `help:"A network whose X-Forwarded-For header is trusted." placeholder:"CIDR"`
	MaxBodyMiB   uint16         `name:"max-body-mib" help:"The maximum size of a gateway request body." default:"${maxBodyMiB}"`

	GatewayMemoryMiB uint32 `name:"gateway-memory-mib" help:"The memory limit for the bodies of calls in progress. One tenant may use up to half." default:"${gatewayMemoryMiB}"`

	ShutdownDelay *time.Duration `help:"How long to keep serving after SIGTERM, with /healthz failing (default: 0s on SQLite, 10s on PostgreSQL)." placeholder:"DURATION"`
	ShutdownGrace *time.Duration `help:"How long calls in progress then have to finish (default: 20s on SQLite, 90s on PostgreSQL)." placeholder:"DURATION"`
}

func (f serverFlags) config() (web.Config, error) {
	guard, err := publicnet.ParseGuard(f.AllowNetwork)
	return web.Config{
		AdminKey: os.Getenv("FARECAP_ADMIN_KEY"), Guard: guard, TrustedProxies: f.TrustedProxy, MaxBody: int64(f.MaxBodyMiB) << 20,
		GatewayMemory: int64(f.GatewayMemoryMiB) << 20,
		Shutdown:      web.Shutdown{Delay: f.ShutdownDelay, Grace: f.ShutdownGrace},
		Tracing:       tracing.ReadEnv(os.Getenv),
	}, err
}

type serveCommand struct {
	serverFlags
	CatalogueURL string      `name:"catalogue-url" help:"Where new prices are fetched from, or off (default: the public genai-prices feed)." placeholder:"URL"`
	Data         dataFlags   `embed:""`
	Stripe       stripeFlags `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	config.Store = c.Data.config()
	config.Stripe = c.Stripe.config()
	config.Providers = catalog.ReadEnv(os.Getenv)
	config.Providers.FeedURL, err = catalog.ParseFeedURL(c.CatalogueURL)
	if err != nil {
		return fmt.Errorf("--catalogue-url: %w", err)
	}
	return c.serve(ctx, config, func(app *web.App) error {
		fmt.Println("Farecap is serving at", app.Config.PublicURL)
		link, err := app.Auth.SetupLink(ctx)
		if link != nil {
			fmt.Println("Create the first admin at", app.Config.PublicURL.JoinPath(link.Path()))
		}
		return err
	})
}

// serve opens the app, calls ready, and serves until ctx ends.
func (f serverFlags) serve(ctx context.Context, config web.Config, ready func(*web.App) error) (err error) {
	listener, err := net.Listen("tcp", f.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	config.PublicURL, err = f.publicURL(listener.Addr().(*net.TCPAddr))
	if err != nil {
		return err
	}
	app, err := web.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, app.Close()) }()
	if err = ready(app); err != nil {
		return err
	}
	if !app.Store.Postgres {
		addSpareProcessor()
	}
	ballast := make([]byte, heapFloor)
	defer runtime.KeepAlive(ballast)
	return app.Serve(ctx, listener)
}

func (f serverFlags) publicURL(address *net.TCPAddr) (*url.URL, error) {
	switch given := f.PublicURL; {
	case given == nil && address.IP.IsUnspecified():
		return &url.URL{Scheme: "http", Host: fmt.Sprint("localhost:", address.Port)}, nil
	case given == nil:
		return &url.URL{Scheme: "http", Host: address.String()}, nil
	case given.Scheme != "http" && given.Scheme != "https" || given.Host == "" || len(given.Path) > 1:
		return nil, errors.New("--public-url must be a scheme and a host with no path, such as https://farecap.example.com")
	}
	return &url.URL{Scheme: f.PublicURL.Scheme, Host: f.PublicURL.Host}, nil
}
