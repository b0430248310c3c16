// Package web wires Farecap together: every service, the HTTP server and the background workers.
package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"net/url"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/internal/tracing"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/workflows"
)

// The largest request that the gateway takes, and the memory for all of its open ones, unless Config says otherwise.
const (
	DefaultMaxBody       = 32 << 20
	DefaultGatewayMemory = 1 << 30
)

// Config is all that a server is started with.
type Config struct {
	Store     store.Config
	AdminKey  string
	Providers catalog.Env
	Stripe    billing.Config
	// Guard says where tenants' sources, MCP servers and webhooks may be.
	Guard publicnet.Guard
	// PublicURL is where people reach the server: the start of every link. It must be set.
	PublicURL *url.URL
	// TrustedProxies may say who the caller is, in X-Forwarded-For.
	TrustedProxies []netip.Prefix
	MaxBody        int64
	GatewayMemory  int64
	Shutdown       Shutdown
	Tracing        tracing.Config
}

// App is one node of Farecap. Each area of it is wired in the file of that name.
type App struct {
	Config    Config
	Store     *store.Store
	Catalog   *catalog.Catalog
	Tenants   *tenants.Service
	Auth      *auth.Service
	Ledger    *ledger.Ledger
	Approvals *approvals.Service
	Reports   *reports.Service
	Jobs      *jobs.Queue
	tracingArea
	gatewayArea
	billingArea
	workflowsArea
	emailArea
	apiArea
	panelArea

	echo    *echo.Echo
	metrics *metrics
	lock    io.Closer
	// workers run while the app serves.
	workers []func(context.Context)
	// closing is closed when a shutdown begins, to end the requests that would last for ever.
	closing chan struct{}
	// draining is set when a shutdown begins, while requests are still taken.
	draining atomic.Bool
}

// Open builds every service and recovers from any crash. Nothing runs by itself until Serve.
func Open(ctx context.Context, config Config) (*App, error) {
	config.MaxBody = cmp.Or(config.MaxBody, DefaultMaxBody)
	config.GatewayMemory = cmp.Or(config.GatewayMemory, DefaultGatewayMemory)
	a := &App{Config: config, closing: make(chan struct{})}
	a.echo = a.newEcho()
	a.metrics = newMetrics()
	for _, step := range []func(context.Context) error{
		a.claimFolder, a.openCore, a.openTracing,
		a.openApprovals, a.openGateway, a.openBilling, a.openWorkflows, a.openEmail, a.openAPI, a.openPanel,
		a.mountBilling, a.mountWorkflows, a.mountHealth, a.scheduleCleanUp,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	a.echo.Use(a.shareFairly())
	return a, nil
}

// origin returns the scheme and host that every link starts with.
func (a *App) origin() string { return a.Config.PublicURL.Scheme + "://" + a.Config.PublicURL.Host }

func (a *App) claimFolder(context.Context) (err error) {
	if a.Config.Store.URL == "" {
		a.lock, err = store.Claim(a.Config.Store.Dir)
	}
	return err
}

func (a *App) openCore(ctx context.Context) (err error) {
	a.Store, err = store.Open(ctx, a.Config.Store)
	if err != nil {
		return err
	}
	a.Catalog = catalog.New(a.Store, a.Config.Providers)
	a.Tenants = tenants.New(a.Store, a.Catalog)
	a.Reports = reports.New(a.Store, a.Tenants.Terms)
	a.Jobs = jobs.New(a.Store)
	a.workers = append(a.workers, a.Jobs.Run)
	a.Auth, err = auth.New(a.Store, a.Config.AdminKey)
	if err != nil {
		return err
	}
	a.Auth.FindModel = func(ctx context.Context, name string) error {
		_, err := a.Catalog.Model(ctx, name)
		return err
	}
	a.Ledger, err = ledger.Start(ctx, a.Store, ledger.Config{Terms: a.Tenants.Terms, Violated: workflows.SuspendSchedule, Committed: a.metrics.committed})
	return err
}

// Close stops the ledger, closes the database and sends the last spans. Serve must have returned.
func (a *App) Close() error {
	var errs []error
	if a.Tracing != nil {
		defer a.Tracing.Close() // Last, so that a dead collector delays no successor.
	}
	if a.Ledger != nil {
		a.Ledger.Close()
	}
	if a.Store != nil {
		errs = append(errs, a.Store.Close())
	}
	if a.lock != nil {
		errs = append(errs, a.lock.Close())
	}
	return errors.Join(errs...)
}
