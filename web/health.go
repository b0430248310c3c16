package web

import (
	"context"
	"net/http"
	"net/http/pprof"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/models"
)

func (a *App) mountHealth(context.Context) error {
	a.echo.Match([]string{http.MethodGet, http.MethodHead}, "/healthz", a.health)
	a.echo.GET("/metrics", echo.WrapHandler(promhttp.HandlerFor(a.metrics.registry, promhttp.HandlerOpts{})), a.adminKeyOnly)
	a.echo.GET("/debug/pprof/profile", echo.WrapHandler(http.HandlerFunc(pprof.Profile)), a.adminKeyOnly)
	a.echo.GET("/debug/pprof/*", echo.WrapHandler(http.HandlerFunc(pprof.Index)), a.adminKeyOnly)
	a.metrics.watch(a)
	return nil
}

// health lets a load balancer leave out a node that would refuse calls, can't do its background work, or is about to stop.
func (a *App) health(c echo.Context) error {
	switch stalled := a.Store.Workers.Stalled(); {
	case a.draining.Load():
		return c.String(http.StatusServiceUnavailable, "shutting down\n")
	case stalled != nil:
		return c.String(http.StatusServiceUnavailable, "stalled: "+strings.Join(stalled, ", ")+"\n")
	case !a.Ledger.Writable():
		return c.String(http.StatusServiceUnavailable, "the ledger can't be written\n")
	}
	return c.String(http.StatusOK, "ok\n")
}

func (a *App) adminKeyOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		actor, err := a.Auth.Authenticate(c.Request().Context(), auth.KeyIn(c.Request().Header))
		if err == nil {
			err = actor.RequireAdmin()
		}
		if err != nil {
			return refuseInText(c, models.AsError(err))
		}
		return next(c)
	}
}
