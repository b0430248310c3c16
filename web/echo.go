package web

import (
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/internal/requestid"
)

func (a *App) newEcho() *echo.Echo {
	e := echo.New()
	e.IPExtractor = a.callerAddress()
	e.Use(logRequests)
	return e
}

// callerAddress believes X-Forwarded-For only from the proxies that the admin has named.
func (a *App) callerAddress() echo.IPExtractor {
	if len(a.Config.TrustedProxies) == 0 {
		return echo.ExtractIPDirect()
	}
	trusted := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, prefix := range a.Config.TrustedProxies {
		network := net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
		trusted = append(trusted, echo.TrustIPRange(&network))
	}
	return echo.ExtractIPFromXFFHeader(trusted...)
}

// answerWithin frees the memory and the ticket of a caller that stops reading. The time counts from the
// answer's first byte, so slow work is not cut short.
func answerWithin(timeout time.Duration) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Response().Before(func() {
				_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Now().Add(timeout)) // Then the write fails too.
			})
			return next(c)
		}
	}
}

// logRequests gives each request an id, and logs it: a fault of ours as an error, anything else at
// debug level. It logs the route and not the path, which can hold a sign-in link.
func logRequests(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began := time.Now()
		id := "req_" + strconv.FormatUint(rand.Uint64(), 36)
		c.Response().Header()[requestid.Header] = []string{id}
		if err := next(c); err != nil {
			c.Error(err)
		}
		status := c.Response().Status
		level := slog.LevelDebug
		if status == http.StatusInternalServerError {
			level = slog.LevelError
		}
		if ctx := c.Request().Context(); slog.Default().Enabled(ctx, level) {
			slog.Log(ctx, level, "request", "request_id", id, "method", c.Request().Method, "route", c.Path(),
				"status", status, "ms", time.Since(began).Milliseconds(), "from", c.RealIP())
		}
		return nil
	}
}
