package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"
)

func (a *App) mountHealth(context.Context) error {
	a.echo.Match([]string{http.MethodGet, http.MethodHead}, "/healthz", a.health)
	a.echo.GET("/metrics", a.serveMetrics)
	a.metrics.watch(a)
	return nil
}

// health lets a load balancer leave out a node that would refuse calls.
func (a *App) health(c echo.Context) error {
	if !a.Ledger.Writable() {
		return c.String(http.StatusServiceUnavailable, "the ledger can't be written\n")
	}
	return c.String(http.StatusOK, "ok\n")
}
