package web

import (
	"context"
	"errors"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/handlers/api"
	"github.com/farecap/farecap/workflows"
)

type workflowsArea struct {
	Alerts    *alerts.Service
	Workflows *workflows.Service
}

func (a *App) openWorkflows(ctx context.Context) error {
	a.Alerts = alerts.New(a.Store, a.Jobs, a.Config.Guard)
	a.Alerts.Origin = a.origin()
	a.Workflows = workflows.New(workflows.Config{
		Store: a.Store, Ledger: a.Ledger, Gateway: a.Gateway, Jobs: a.Jobs, Terms: a.Tenants.Terms, Guard: a.Config.Guard, Approvals: a.Approvals,
	})
	a.workers = append(a.workers, a.Alerts.Run, a.Workflows.Watch)
	return errors.Join(
		a.every(ctx, "workflow.recover_schedules", cleanUpEvery, a.Workflows.RecoverSchedules),
		a.every(ctx, "workflow.prune_deliveries", time.Hour, a.Workflows.PruneDeliveries),
	)
}

func (a *App) mountWorkflows(context.Context) error {
	a.API.AddWorkflows(a.Workflows)
	a.echo.Any(workflows.TriggerPrefix+"*", echo.WrapHandler(api.TriggerReceiver(a.Workflows)), answerWithin(answerTimeout))
	a.API.AddAlerts(a.Alerts)
	return nil
}
