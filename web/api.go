package web

import (
	"context"
	"log/slog"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/configfile"
	"github.com/farecap/farecap/handlers/api"
)

const saveKeyUseEvery = 5 * time.Second

type apiArea struct{ API *api.API }

func (a *App) openAPI(context.Context) error {
	a.API = api.New(api.Config{
		Auth: a.Auth, Catalog: a.Catalog, Tenants: a.Tenants, Ledger: a.Ledger, Reports: a.Reports, Gateway: a.Gateway,
		Approvals: a.Approvals, Email: a.Email, Mailer: a.Mailer, Notify: a.Notify, PublicURL: a.Config.PublicURL,
	})
	a.API.AddTracing(a.Tracing)
	a.API.AddConfiguration(a.configFile())
	a.echo.Any(api.Prefix+"/*", echo.WrapHandler(a.API), answerWithin(answerTimeout))
	a.workers = append(a.workers, a.saveKeyUse)
	return nil
}

func (a *App) configFile() *configfile.Service { return configfile.New(a.Store, a.Config.Providers) }

// saveKeyUse is not a job, as each node has its own uses to write. It writes once more as it ends.
func (a *App) saveKeyUse(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(saveKeyUseEvery):
		}
		saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveKeyUseEvery)
		if err := a.Auth.SaveUse(saving); err != nil {
			slog.Warn("saving when keys were last used", "error", err)
		}
		cancel()
	}
}
