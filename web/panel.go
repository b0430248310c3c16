package web

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/handlers"
)

type panelArea struct{ Panel *handlers.Panel }

func (a *App) openPanel(context.Context) (err error) {
	a.Panel, err = handlers.New(a.echo, handlers.Config{
		Store: a.Store, Auth: a.Auth, Catalog: a.Catalog, Tenants: a.Tenants, Ledger: a.Ledger, Reports: a.Reports,
		Alerts: a.Alerts, Billing: a.Billing, Gateway: a.Gateway, Workflows: a.Workflows, Approvals: a.Approvals, Tracing: a.Tracing,
		Email: a.Email, Mailer: a.Mailer, Notify: a.Notify,
		ConfigFile: a.configFile(),
		Origin:     a.origin(), Closing: a.closing,
	})
	a.echo.Use(a.answerLostClients)
	return err
}

// answerLostClients answers a program that asks for an unknown path with the gateway's JSON error, not the panel's page.
func (a *App) answerLostClients(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// An OpenAI client whose base URL lacks /v1 asks for /models, which is a page.
		lost := c.Path() == "/*" || c.Path() == "/models" && c.Request().Header.Get("Accept") == echo.MIMEApplicationJSON
		if !lost || !gateway.IsAPIClient(c.Request()) {
			return next(c)
		}
		a.Gateway.ServeHTTP(c.Response(), c.Request())
		return nil
	}
}
