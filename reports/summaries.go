package reports

import (
	"context"
	"database/sql"
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const (
	// A tenant's entries are summarized once there are minToSummarize new ones: fewer are quick to read as they are.
	minToSummarize = 1000
	// summarizedAtOnce keeps each transaction short.
	summarizedAtOnce = 10_000
	// topRunsKept is how many runs each slot keeps. It leaves room for those that spent most of their money outside a span.
	topRunsKept = 2 * MaxShares
)

// newEntries is SQL for the entries that a step summarizes.
const newEntries = " FROM entries e JOIN runs r ON r.id = e.run_id WHERE e.tenant_id = @tenant AND e.seq > @after AND e.seq <= @last"

var entryIsOffline = fmt.Sprintf("e.flags & %d <> 0", models.Offline)

var summarySteps = []string{
	`INSERT INTO user_summaries (tenant_id, slot, user_label, offline, entries, charge, owed, credited, cost)
		SELECT e.tenant_id, e.slot, ` + ledger.EntryUser + ", " + entryIsOffline + `,
			COUNT(*), SUM(e.charge), SUM(e.owed), SUM(e.credited), SUM(e.cost)` + newEntries + ` GROUP BY 1, 2, 3, 4
		ON CONFLICT (tenant_id, slot, user_label, offline) DO UPDATE SET entries = user_summaries.entries + excluded.entries,
			charge = user_summaries.charge + excluded.charge, owed = user_summaries.owed + excluded.owed,
			credited = user_summaries.credited + excluded.credited, cost = user_summaries.cost + excluded.cost`,

	`INSERT INTO top_runs (tenant_id, slot, run_id, charge)
		SELECT tenant_id, slot, run_id, charge FROM (
			SELECT e.tenant_id, e.slot, e.run_id, r.charge, ROW_NUMBER() OVER (PARTITION BY e.slot ORDER BY r.charge DESC) AS place` +
		newEntries + ` GROUP BY e.tenant_id, e.slot, e.run_id, r.charge
		) AS ranked WHERE place <= @kept
		ON CONFLICT (tenant_id, slot, run_id) DO UPDATE SET charge = excluded.charge`,

	`DELETE FROM top_runs WHERE tenant_id = @tenant AND (slot, run_id) IN (
		SELECT slot, run_id FROM (
			SELECT slot, run_id, ROW_NUMBER() OVER (PARTITION BY slot ORDER BY charge DESC) AS place FROM top_runs
			WHERE tenant_id = @tenant AND slot IN (SELECT slot FROM entries WHERE tenant_id = @tenant AND seq > @after AND seq <= @last)
		) AS ranked WHERE place > @kept )`,

	usageSummary("user_usage", "user_label", "TRUE"),
	usageSummary("key_usage", "key_name, offline", "TRUE"),
	usageSummary("user_usage_details", "user_label, key_name, task, model", "user_label <> ''"),
}

// Summarize brings busy tenants' summaries up to date, so that a Trace and GroupedUsage read only the entries that came since.
func (s *Service) Summarize(ctx context.Context) error {
	var due []struct{ ID, SummarizedSeq, Seq int64 }
	err := s.store.Current(ctx).Raw(`SELECT t.id, t.summarized_seq, a.seq FROM tenants t JOIN accounts a ON a.tenant_id = t.id
		WHERE t.closed = 0 AND a.seq - t.summarized_seq >= ?`, minToSummarize).Scan(&due).Error
	for _, tenant := range due {
		for after := tenant.SummarizedSeq; after < tenant.Seq && err == nil; after += summarizedAtOnce {
			err = s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
				return summarize(tx, tenant.ID, after, min(after+summarizedAtOnce, tenant.Seq))
			})
		}
	}
	return err
}

// summarize does nothing if another node has got there first, or if the tenant has been closed since.
func summarize(tx *gorm.DB, tenantID, after, last int64) error {
	args := []any{sql.Named("tenant", tenantID), sql.Named("after", after), sql.Named("last", last), sql.Named("kept", topRunsKept)}
	claimed := tx.Exec("UPDATE tenants SET summarized_seq = @last WHERE id = @tenant AND summarized_seq = @after AND closed = 0", args...)
	if claimed.RowsAffected == 0 {
		return claimed.Error
	}
	for _, step := range summarySteps {
		if err := tx.Exec(step, args...).Error; err != nil {
			return err
		}
	}
	return nil
}

// Erase deletes a closed tenant's summaries, which name its users.
func Erase(tx *gorm.DB, tenantID int64) error {
	for _, statement := range []string{
		"UPDATE tenants SET summarized_seq = 0 WHERE id = ?",
		"DELETE FROM user_summaries WHERE tenant_id = ?",
		"DELETE FROM top_runs WHERE tenant_id = ?",
		"DELETE FROM user_usage WHERE tenant_id = ?",
		"DELETE FROM key_usage WHERE tenant_id = ?",
		"DELETE FROM user_usage_details WHERE tenant_id = ?",
	} {
		if err := tx.Exec(statement, tenantID).Error; err != nil {
			return err
		}
	}
	return nil
}

// summarizedThrough returns the last entry that the summaries can stand for in a selection. It is 0 unless the selection
// is a span of whole slots, such as a period.
func (s *selected) summarizedThrough(db *gorm.DB) (seq int64, err error) {
	if s.batch != nil || s.User != "" {
		return 0, nil
	}
	cut := ledger.RollupsNear(db, s.Span).Select("1").Where("tenant_id = ?", s.TenantID).
		Where("slot < @start AND last_at >= @start OR last_at >= @end", sql.Named("start", s.Span.Start), sql.Named("end", s.Span.End))
	err = db.Raw("SELECT CASE WHEN EXISTS (?) THEN 0 ELSE summarized_seq END FROM tenants WHERE id = ?", cut, s.TenantID).Scan(&seq).Error
	return seq, err
}

// inSlots selects the rows of a summary table that lie in the selection's span.
func (s *selected) inSlots(db *gorm.DB, table string) *gorm.DB {
	return db.Table(table).Where("tenant_id = ? AND slot >= ? AND slot < ?", s.TenantID, s.Span.Start, s.Span.End)
}

// inSummary is inSlots for a table that keeps offline calls apart, which the selection may leave out.
func (s *selected) inSummary(db *gorm.DB, table string) *gorm.DB {
	if s.live {
		return s.inSlots(db, table).Where("NOT offline")
	}
	return s.inSlots(db, table)
}
