package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// queryTimeout applies to each PostgreSQL query whose context has no deadline. A connection can go silent
	// without closing, as after a failover or behind a firewall that forgot it, and would then hang for ever.
	queryTimeout = 20 * time.Second
	// slowWorkTimeout is for work that grows with the ledger.
	slowWorkTimeout = 24 * time.Hour
	pingTimeout     = 2 * time.Second
)

// AllowSlowQueries returns a context for work whose queries may outlast the usual deadline, such as a backup.
func AllowSlowQueries(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, slowWorkTimeout)
}

// queryDeadlines is a pgx tracer, which is the one place that sees every query, BEGIN and COMMIT included.
type queryDeadlines struct{}

type cancelQueryKey struct{}

func (queryDeadlines) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if _, limited := ctx.Deadline(); limited {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	return context.WithValue(ctx, cancelQueryKey{}, cancel)
}

func (queryDeadlines) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if cancel, ok := ctx.Value(cancelQueryKey{}).(context.CancelFunc); ok {
		cancel()
	}
}

// isDead pings a connection that has been idle, as the driver itself would but with a deadline. It is the driver's
// ShouldPing: a failed ping closes the connection, so the driver's own then fails at once and discards it.
func isDead(ctx context.Context, idle stdlib.ShouldPingParams) bool {
	return idle.IdleDuration > time.Second && ping(ctx, idle.Conn) != nil
}

func ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return conn.PgConn().Ping(ctx)
}
