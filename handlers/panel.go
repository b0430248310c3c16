// Package handlers serves the panel. A handler parses, calls one operation and renders; the
// operation checks who may do it.
//
// A group of pages lives in one file, with a method that adds its routes by GET and POST.
package handlers

import (
	"net/http"
	"path"
	"slices"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/configfile"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/internal/tracing"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/notify"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/static"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/workflows"
)

// Config is what the pages call.
type Config struct {
	Store     *store.Store
	Auth      *auth.Service
	Catalog   *catalog.Catalog
	Tenants   *tenants.Service
	Ledger    *ledger.Ledger
	Reports   *reports.Service
	Alerts    *alerts.Service
	Billing   *billing.Service
	Gateway   *gateway.Gateway
	Workflows *workflows.Service
	Approvals *approvals.Service
	Tracing   *tracing.Service
	Email     *email.Service
	Mailer    *auth.Mailer
	Notify    *notify.Service
	// ConfigFile exports the configuration.
	ConfigFile *configfile.Service
	// Origin is the scheme and host at which people reach Farecap: the start of every link.
	Origin string
	// Closing ends the streams of live pages, which would otherwise hold up a shutdown.
	Closing <-chan struct{}
}

// Panel is the pages.
type Panel struct {
	Config
	echo    *echo.Echo
	origins *http.CrossOriginProtection
	routes  []string
}

// Handler answers one request. An error that it returns becomes a page.
type Handler func(*Request) error

// New adds the pages to a server.
func New(server *echo.Echo, config Config) (*Panel, error) {
	p := &Panel{Config: config, echo: server, origins: http.NewCrossOriginProtection()}
	server.GET(static.Prefix+"*", echo.WrapHandler(http.HandlerFunc(static.Serve)), secured, middleware.Gzip())
	server.RouteNotFound("/*", p.serve(p.notFound), secured)
	p.addSignIn()
	p.addSSO()
	p.addEmail()
	p.addOverview()
	p.addRuns()
	p.addWorkflows()
	p.addBudgets()
	p.addBalance()
	p.addUsers()
	p.addApprovals()
	p.addTenants()
	p.addPlans()
	p.addModels()
	p.addProviders()
	p.addBilling()
	p.addStripeLinks()
	p.addStatements()
	p.addAlerts()
	p.addWebhooks()
	p.addKeys()
	p.addConnect()
	p.addPeople()
	p.addSettings()
	p.GET("/margins", p.marginsPage)
	p.GET("/margins/margins.csv", p.downloadMargins)
	p.GET("/events", p.events)
	p.GET("/notices", notices)
	return p, p.origins.AddTrustedOrigin(config.Origin)
}

// notFound sends a visitor from an action's address, which a refused form leaves in the address bar, to the nearest page above it.
func (p *Panel) notFound(r *Request) error {
	address := r.Request().URL.EscapedPath()
	if r.Request().Method != http.MethodGet || !p.hasRoute(http.MethodPost, address) {
		return models.Errorf(models.NotFound, "There is no such page.")
	}
	for address != "/" && !p.hasRoute(http.MethodGet, address) {
		address = path.Dir(address)
	}
	return r.Redirect(http.StatusSeeOther, address)
}

func (p *Panel) hasRoute(method, address string) bool {
	found := p.echo.NewContext(nil, nil)
	p.echo.Router().Find(method, address, found)
	return slices.Contains(p.routes, method+" "+found.Path())
}

// GET adds a page for those who are signed in.
func (p *Panel) GET(path string, handler Handler) {
	p.public(http.MethodGet, path, signedIn(lockingForms(handler)))
}

// POST adds an action for those who are signed in, except read-only admins.
func (p *Panel) POST(path string, handler Handler) {
	p.public(http.MethodPost, path, signedIn(Editors(handler)))
}

func (p *Panel) public(method, path string, handler Handler) {
	p.echo.Add(method, path, p.serve(handler), secured)
	p.routes = append(p.routes, method+" "+path)
}

// Routes lists every page and action, as a method and a path.
func (p *Panel) Routes() []string { return p.routes }

// Admins keeps a page from all but admins, before its form is even read.
func Admins(handler Handler) Handler {
	return func(r *Request) error {
		if err := r.Actor.RequireAdmin(); err != nil {
			return err
		}
		return handler(r)
	}
}

// OfTenant gives a handler the tenant that its path names as :tenant, if the viewer may read it.
// On a path without one it is as for Request.Tenant.
func OfTenant(handler func(*Request, *models.Terms) error) Handler {
	return func(r *Request) error {
		terms, err := r.Tenant(r.Param("tenant"))
		if err != nil {
			return err
		}
		return handler(r, terms)
	}
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func secured(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		return next(c)
	}
}
