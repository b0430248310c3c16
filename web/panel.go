package web

import (
	"context"

	"github.com/farecap/farecap/handlers"
)

type panelArea struct{ Panel *handlers.Panel }

func (a *App) openPanel(context.Context) (err error) {
	a.Panel, err = handlers.New(a.echo, handlers.Config{
		Store: a.Store, Auth: a.Auth, Catalog: a.Catalog, Tenants: a.Tenants, Ledger: a.Ledger, Reports: a.Reports,
		Alerts: a.Alerts, Billing: a.Billing, Gateway: a.Gateway, Workflows: a.Workflows,
		Origin: a.Config.PublicURL.Scheme + "://" + a.Config.PublicURL.Host, Closing: a.closing,
	})
	return err
}
