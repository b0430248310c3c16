package store

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// pollEvery catches edits that no signal announced: a command's on SQLite, or a lost NOTIFY.
	pollEvery = 500 * time.Millisecond
	// notifyGap lets a busy node's signals gather into one NOTIFY.
	notifyGap = 20 * time.Millisecond
	// signalsPerNotice keeps a payload under PostgreSQL's 8,000 bytes.
	signalsPerNotice = 100
	notifyChannel    = "farecap"
	// pingAfter is how long the listening connection may be quiet before it is asked whether it still works.
	pingAfter = 3 * time.Second
	listening = "listening for other nodes"
)

type notice struct {
	From    string   `json:"from"`
	Signals []signal `json:"signals"`
}

func (s *Store) watch(ctx context.Context) {
	ctx, s.stop = context.WithCancel(ctx)
	s.repeat(ctx, pollEvery, s.refresh)
	if !s.Postgres {
		s.repeat(ctx, pollEvery, s.keepWAL())
		return
	}
	self := rand.Text()
	s.signals.outbox = map[signal]struct{}{}
	s.signals.pending = make(chan struct{}, 1)
	s.repeat(ctx, notifyGap, func(ctx context.Context) error { return s.notify(ctx, self) })
	s.Workers.Alive(listening)
	s.repeat(ctx, pollEvery, func(ctx context.Context) error { return s.listen(ctx, self) })
}

func (s *Store) repeat(ctx context.Context, gap time.Duration, work func(context.Context) error) {
	s.background.Go(func() {
		for ctx.Err() == nil {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				slog.Debug("watching the database", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(gap):
			}
		}
	})
}

func (s *Store) notify(ctx context.Context, self string) error {
	hub := &s.signals
	select {
	case <-ctx.Done():
		return nil
	case <-hub.pending:
	}
	hub.outboxMu.Lock()
	gathered := slices.Collect(maps.Keys(hub.outbox))
	clear(hub.outbox)
	hub.outboxMu.Unlock()
	for chunk := range slices.Chunk(gathered, signalsPerNotice) {
		payload, err := json.Marshal(notice{self, chunk})
		if err != nil {
			return err
		}
		if err = s.Write.WithContext(ctx).Exec("SELECT pg_notify(?, ?)", notifyChannel, string(payload)).Error; err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) listen(ctx context.Context, self string) error {
	config, err := postgresConfig(s.config.URL)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err = conn.Exec(ctx, "LISTEN "+notifyChannel); err != nil {
		return err
	}
	for {
		received, err := s.nextNotification(ctx, conn)
		if err != nil {
			return err
		}
		var message notice
		if json.Unmarshal([]byte(received.Payload), &message) != nil || message.From == self {
			continue
		}
		for _, sent := range message.Signals {
			if sent.Topic != Refreshed {
				s.signals.deliver(sent)
			} else if err = s.refresh(ctx); err != nil {
				return err
			}
		}
	}
}

// nextNotification waits for as long as the connection answers pings.
func (s *Store) nextNotification(ctx context.Context, conn *pgx.Conn) (*pgconn.Notification, error) {
	for {
		s.Workers.Alive(listening)
		quiet, cancel := context.WithTimeout(ctx, pingAfter)
		received, err := conn.WaitForNotification(quiet)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return received, err
		}
		if err = ping(ctx, conn); err != nil {
			return nil, err
		}
	}
}
