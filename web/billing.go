package web

import (
	"context"
	"io"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
)

type billingArea struct{ Billing *billing.Service }

func (a *App) openBilling(ctx context.Context) error {
	config := a.Config.Stripe
	config.Tenants = a.Tenants
	config.Ledger = a.Ledger
	config.Erasers = []billing.Eraser{auth.Erase, alerts.Erase, workflows.Erase, ledger.Erase, gateway.Erase, catalog.Erase, billing.ErasePayments, approvals.Erase, reports.Erase, email.Erase}
	config.BalanceURL = a.balanceURL
	a.Billing = billing.New(a.Store, config)
	a.Tenants.Anchor = a.Billing.Anchor
	a.Tenants.IsUnknownCustomer = a.Billing.IsUnknownCustomer
	a.Tenants.LinkEnded = billing.ForgetIfMistaken
	a.Tenants.Welcome = a.Ledger.UpdateBalance
	a.metrics.gauge("sync_lag_seconds", "How long the oldest unsent batch, or the most overdue Stripe sync, has waited.", a.syncLag)
	return a.Billing.Schedule(ctx, a.Jobs)
}

func (a *App) balanceURL(tenant string) string {
	return a.Config.PublicURL.JoinPath(views.TenantPath(tenant, "balance")).String()
}

// Mount serves the paths that start with a prefix from a handler of the caller's. Call it before Serve.
func (a *App) Mount(prefix string, handler http.Handler) {
	a.echo.Any(prefix+"*", echo.WrapHandler(handler))
}

func (a *App) syncLag() float64 {
	lag, err := a.Billing.Lag(context.Background())
	if err != nil {
		return math.NaN()
	}
	return lag.Seconds()
}

func (a *App) mountBilling(context.Context) error {
	a.API.AddBilling(a.Billing)
	a.echo.POST("/stripe/webhook", a.hearStripe)
	return nil
}

func (a *App) hearStripe(c echo.Context) error {
	const readTime = 30 * time.Second
	if err := http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(readTime)); err != nil {
		return err
	}
	request := c.Request()
	payload, err := io.ReadAll(http.MaxBytesReader(c.Response(), request.Body, billing.MaxWebhookBytes))
	if err != nil {
		return c.String(http.StatusRequestEntityTooLarge, "The event must be at most 1 MiB, and arrive within 30 seconds.\n")
	}
	if err = a.Billing.HandleWebhook(request.Context(), payload, request.Header.Get("Stripe-Signature")); err == nil {
		return c.NoContent(http.StatusNoContent)
	}
	if models.Is(err, models.Internal) {
		slog.Error("take a webhook from Stripe", "error", err)
	}
	return refuseInText(c, models.AsError(err))
}
