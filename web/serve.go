package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// ShutdownGrace is how long a shutdown waits for open calls. Those still out are then cut, and settled.
	ShutdownGrace = 90 * time.Second

	headerTimeout = 10 * time.Second
	// bodyTimeout covers bodies that no handler reads. The server lifts it at a body's end.
	bodyTimeout = 30 * time.Second
	// answerTimeout is how long a caller of the API has to take an answer.
	answerTimeout = time.Minute
	idleTimeout   = 2 * time.Minute
	mostHeader    = 64 << 10
)

// Serve takes requests and runs the background work until ctx ends. Then it finishes open calls.
func (a *App) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: a.echo, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: mostHeader,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var workers sync.WaitGroup
	for _, work := range a.workers {
		workers.Go(func() { work(ctx) })
	}
	var failure error
	workers.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			failure = err
			stop()
		}
	})

	<-ctx.Done()
	close(a.closing)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), ShutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		slog.Warn("some requests outlasted the shutdown", "grace", ShutdownGrace)
		a.cutOpenCalls(ctx, server)
	}
	workers.Wait()
	return failure
}

// cutOpenCalls ends each call that is still out with an error, and gives it a moment to be booked and answered.
func (a *App) cutOpenCalls(ctx context.Context, server *http.Server) {
	const settleTimeout = 5 * time.Second
	a.Ledger.CutOpenCalls()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}
