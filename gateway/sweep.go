package gateway

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// historyKept is how long a conversation's budget lines and provider-side objects are remembered.
const historyKept = 90 * 24 * time.Hour

// Sweep deletes cached answers that have expired or don't fit, and what it knows of old conversations.
func (g *Gateway) Sweep(ctx context.Context) error {
	s := g.config.Store
	now := s.Clock.Now()
	return errors.Join(
		deleteWhere(ctx, s, "cached_answers", "digest", "expires <= ?", now),
		g.cache.trim(ctx),
		deleteWhere(ctx, s, "budget_lines", "tenant_id, id", "at < ?", now.Add(-historyKept)),
		deleteWhere(ctx, s, "provider_objects", "tenant_id, id", "at < ?", now.Add(-historyKept)),
		deleteWhere(ctx, s, "kept_reasoning", "tenant_id, id", "at < ?", now.Add(-reasoningKept)),
		deleteWhere(ctx, s, "provider_batches", "key", "ended <> 0 AND ended < ?", now.Add(-batchKept)),
		g.deleteExpiredFiles(ctx),
	)
}

// deleteWhere works in small commits, as folds wait for the same writer.
func deleteWhere(ctx context.Context, s *store.Store, table, key, condition string, value any) error {
	for {
		statement := "DELETE FROM " + table + " WHERE (" + key + ") IN (SELECT " + key + " FROM " + table + " WHERE " + condition + " LIMIT ?)"
		if done := s.Write.WithContext(ctx).Exec(statement, value, store.BatchSize); done.RowsAffected < store.BatchSize {
			return done.Error
		}
	}
}

// trimIfDue keeps the cache within a sixteenth of its size between sweeps.
func (c *cache) trimIfDue(ctx context.Context) {
	if written := c.written.Load(); written > c.size/16 && c.written.CompareAndSwap(written, 0) {
		if err := c.trim(context.WithoutCancel(ctx)); err != nil {
			slog.Warn("the cache could not be trimmed", "cause", err)
		}
	}
}

// trim drops the oldest answers until the rest fit.
func (c *cache) trim(ctx context.Context) error {
	const newestOver = `SELECT COALESCE(MAX(stored_at), 0) FROM (
		SELECT stored_at, SUM(size) OVER (ORDER BY stored_at DESC) AS total FROM cached_answers) AS sized WHERE total > ?`
	var cutoff models.Time
	if err := c.store.Read.WithContext(ctx).Raw(newestOver, c.size).Scan(&cutoff).Error; err != nil || cutoff == 0 {
		return err
	}
	return deleteWhere(ctx, c.store, "cached_answers", "digest", "stored_at <= ?", cutoff)
}
