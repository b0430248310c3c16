package ledger

import (
	"database/sql"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// history answers the rules' questions from the database.
type history struct {
	tenantID int64
	// db returns a connection on which all of the tenant's rows can be seen.
	db func() *gorm.DB
}

// HistoryIn returns a tenant's history as a transaction or a pool sees it.
func HistoryIn(db *gorm.DB, tenantID int64) rules.History {
	return history{tenantID, func() *gorm.DB { return db }}
}

func (h history) Used(span models.Span) (budget.Amounts, error) {
	db := h.db()
	return countUsed(db, Between(db, h.tenantID, span), h.tenantID, span)
}

// countUsed counts a window. spend is a query over its entries or rollups.
func countUsed(db, spend *gorm.DB, tenantID int64, span models.Span) (used budget.Amounts, err error) {
	var spent budget.Amounts
	err = spend.Select(store.Sum("charge + unconfirmed") + " AS charge, " + store.Sum("input_tokens + output_tokens") + " AS tokens").Scan(&spent).Error
	if err != nil {
		return used, err
	}
	const since = "tenant_id = @tenant AND id >= @first"
	err = db.Raw(`SELECT COUNT(*) AS tool_calls, `+store.SumsOf("risk", "irreversible")+`,
		(SELECT COUNT(*) FROM runs WHERE `+since+` AND started >= @start AND started < @end AND NOT uncounted) AS runs
		FROM events WHERE `+since+` AND at >= @start AND at < @end AND kind = 'tool'`,
		sql.Named("tenant", tenantID), sql.Named("first", models.FirstID(span.Start)),
		sql.Named("start", span.Start), sql.Named("end", span.End)).Scan(&used).Error
	used.Add(spent)
	return used, err
}

func (h history) Covered(span models.Span) (models.Period, error) {
	return countCovered(Between(h.db(), h.tenantID, span), span)
}

// countCovered sums included usage. spend is a query over the span's entries or rollups.
func countCovered(spend *gorm.DB, span models.Span) (period models.Period, err error) {
	err = spend.Select(store.Sum("CASE WHEN model IN "+models.OfflineModelsSQL+" THEN 0 ELSE covered END") + " AS covered, " +
		store.Sum("CASE WHEN model IN "+models.OfflineModelsSQL+" THEN covered ELSE 0 END") + " AS covered_offline").Scan(&period).Error
	period.Span = span
	return period, err
}

func (h history) Sums(span models.Span) (sums models.Sums, err error) {
	err = Between(h.db(), h.tenantID, span).Select(store.SumsOf(sumColumns...)).Scan(&sums).Error
	return sums, err
}

func (h history) EntriesOfHold(runID, holdID int64) (entries []models.Entry, err error) {
	err = h.db().Where("run_id = ? AND hold_id = ?", runID, holdID).Find(&entries).Error
	return entries, err
}

func (h history) EntryWithRef(runID int64, ref string) (*models.Entry, error) {
	var found []*models.Entry
	err := h.db().Where("tenant_id = ? AND run_id = ? AND ref = ? AND ref <> ''", h.tenantID, runID, ref).Find(&found).Error
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func (h history) UnconfirmedEntries(runID int64) (entries []models.Entry, err error) {
	err = h.db().Where("run_id = ? AND unconfirmed <> 0", runID).Order("hold_id, seq").Find(&entries).Error
	return entries, err
}

func (h history) Refundable(runID int64) (left budget.Money, err error) {
	err = h.db().Table("entries").Where("run_id = ?", runID).Select(store.Sum("owed - credited + drawn - granted")).Scan(&left).Error
	return max(left, 0), err
}

func (h history) ToolWasAllowed(runID int64, id, name string) (bool, error) {
	var count int64
	err := h.db().Model(&models.Event{}).
		Where("run_id = ? AND ref = ? AND ref <> '' AND kind = ? AND name = ?", runID, id, models.ToolEvent, name).Count(&count).Error
	return count > 0, err
}

func (h history) OpenDescendants(runID int64) (runs []*models.Run, err error) {
	err = h.db().Raw(`WITH RECURSIVE below (id) AS (
			SELECT id FROM runs WHERE parent_id <> 0 AND parent_id = ?
			UNION ALL SELECT runs.id FROM below JOIN runs ON runs.parent_id <> 0 AND runs.parent_id = below.id
		) SELECT runs.* FROM below CROSS JOIN runs WHERE runs.id = below.id AND status IN ('running', 'paused') ORDER BY runs.id`, runID).Scan(&runs).Error
	return runs, err
}
