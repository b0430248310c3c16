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
	headerTimeout = 10 * time.Second
	// bodyTimeout covers bodies that no handler reads. The server lifts it at a body's end.
	bodyTimeout = 30 * time.Second
	// answerTimeout is how long a caller of the API has to take an answer.
	answerTimeout  = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Serve takes requests and runs the background work until ctx ends. Then it finishes open calls.
func (a *App) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: a, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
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
	a.shutDown(context.WithoutCancel(ctx), server, &workers)
	return failure
}
