package web

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/farecap/farecap/internal/traceparent"
)

// Shutdown says how long a node takes to stop. A nil field has its default.
type Shutdown struct {
	// Delay is how long it goes on taking requests while /healthz fails, so that a load balancer can turn away from it.
	Delay *time.Duration
	// Grace is how long open calls then have to finish.
	Grace *time.Duration
}

// durations returns the defaults for what is not set. On SQLite no other node can serve until this one
// has stopped, so it stops sooner, and there is nowhere for a load balancer to turn.
func (s Shutdown) durations(postgres bool) (delay, grace time.Duration) {
	grace = 20 * time.Second
	if postgres {
		delay = 10 * time.Second
		grace = 90 * time.Second
	}
	if s.Delay != nil {
		delay = *s.Delay
	}
	if s.Grace != nil {
		grace = *s.Grace
	}
	return delay, grace
}

// ServeHTTP has callers drop their connections while the node drains. Were the node to close an idle one itself,
// a request could be on its way.
func (a *App) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.draining.Load() {
		w.Header().Set("Connection", "close")
	}
	if a.Tracing.Tracer != nil {
		r = traceparent.Adopt(r)
	}
	a.echo.ServeHTTP(w, r)
}

// shutDown waits for open requests and for the workers. Calls that outlast the grace period, a workflow's too,
// are cut, and get a moment more to be booked and answered.
func (a *App) shutDown(ctx context.Context, server *http.Server, workers *sync.WaitGroup) {
	const settleTimeout = 5 * time.Second
	delay, grace := a.Config.Shutdown.durations(a.Store.Postgres)
	a.draining.Store(true)
	time.Sleep(delay)
	close(a.closing)
	cut := time.AfterFunc(grace, func() {
		slog.Warn("some calls were still in progress at shutdown", "grace", grace)
		a.Ledger.CutOpenCalls()
	})
	defer cut.Stop()
	ctx, cancel := context.WithTimeout(ctx, grace+settleTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
	workers.Wait()
}
