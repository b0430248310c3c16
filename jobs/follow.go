package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/farecap/farecap/models/store"
)

// Worker is Follow for a loop that lasts as long as the node serves, which is unhealthy while the loop hangs or
// times out. Any other error may be one row's fault, which must not take every node out of service.
func Worker(ctx context.Context, st *store.Store, what string, look func(context.Context) error, topics ...store.Topic) {
	st.Workers.Alive(what)
	Follow(ctx, st, what, func(ctx context.Context) error {
		err := look(ctx)
		if !errors.Is(err, context.DeadlineExceeded) {
			st.Workers.Alive(what)
		}
		return err
	}, topics...)
}

// Follow calls look until ctx ends: at once, soon after each signal on the topics, and now and then in
// case one was lost. It is for cheap reads that find work to queue. what names it in the log.
func Follow(ctx context.Context, st *store.Store, what string, look func(context.Context) error, topics ...store.Topic) {
	// rest lets a burst of signals share one look.
	const rest, maxWait = 20 * time.Millisecond, 2 * time.Second
	wake := make(chan struct{}, 1)
	for _, topic := range topics {
		defer st.Subscribe(topic, func(int64) { store.Nudge(wake) })()
	}
	for ctx.Err() == nil {
		if err := look(ctx); err != nil && ctx.Err() == nil {
			slog.Error(what, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-wake:
			time.Sleep(rest)
		case <-time.After(maxWait):
		}
	}
}
