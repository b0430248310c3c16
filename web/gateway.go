package web

import (
	"context"
	"errors"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/views"
)

const batchesPolledAtOnce = 4

type gatewayArea struct{ Gateway *gateway.Gateway }

func (a *App) openGateway(ctx context.Context) error {
	requests := a.metrics.counter("gateway_requests_total", "Model calls that were asked for, by how they were answered.", "protocol", "decision", "error")
	a.Gateway = gateway.New(gateway.Config{
		Store: a.Store, Ledger: a.Ledger, Tenants: a.Tenants, Catalog: a.Catalog, Authenticate: a.Auth.Authenticate,
		Approvals: a.Approvals, Closing: a.closing, MaxBody: a.Config.MaxBody, Memory: a.Config.GatewayMemory,
		RunURL: func(tenant, run string) string {
			return a.Config.PublicURL.JoinPath(views.RunPath(tenant, run)).String()
		},
		PublicURL:  strings.TrimSuffix(a.Config.PublicURL.String(), "/"),
		BalanceURL: a.balanceURL,
		Tracer:     a.Tracing.Tracer,
		Observe: func(call gateway.Observation) {
			requests.WithLabelValues(call.Protocol, string(call.Disposition), string(call.Code)).Inc()
		},
	})
	a.metrics.gauge("open_calls", "Requests that are open at the gateway.", func() float64 { return float64(a.Gateway.InUse().Requests) })
	a.metrics.gauge("open_call_bytes", "The memory that is set aside for those requests.", func() float64 { return float64(a.Gateway.InUse().Bytes) })
	a.Jobs.Handle(gateway.ProviderBatchJob, batchesPolledAtOnce, a.Gateway.PollBatch)
	a.workers = append(a.workers, a.Gateway.WatchBatches)
	a.echo.Any("/v1/*", echo.WrapHandler(a.Gateway))
	a.echo.Any("/v1beta/*", echo.WrapHandler(a.Gateway))
	return errors.Join(
		a.every(ctx, "gateway.sweep", cleanUpEvery, a.Gateway.Sweep),
		a.every(ctx, "catalogue.feed", cleanUpEvery, a.Catalog.RefreshPrices),
	)
}
