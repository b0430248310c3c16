package reports

import (
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// entriesWithRuns is a table of entries, called e, each with any run, called r.
const entriesWithRuns = "entries e LEFT JOIN runs r ON r.id = e.run_id"

// usageColumns are the figures of Usage that come from entries.
var usageColumns = []string{"calls", "cost", "possible_loss", "charge", "unconfirmed", "owed", "credited"}

// entryUsage selects, from entriesWithRuns, all that usage is grouped by and the usageColumns.
var entryUsage = "e.tenant_id, e.slot, " + ledger.EntryUser + " AS user_label, " + keyName("e.key_id") + ", " + ledger.RollupTask + " AS task, e.model, " +
	entryIsOffline + " AS offline, " + ledger.CountsAsCall + " AS calls, e." + strings.Join(usageColumns[1:], ", e.")

func keyName(column string) string {
	return "CASE WHEN " + column + " = 0 THEN '' ELSE CAST(" + column + " AS TEXT) END AS key_name"
}

// usageSummary returns the step of Summarize that adds new entries to a table of usage, whose key is a tenant, a slot
// and some more columns.
func usageSummary(table, columns, condition string) string {
	key := "tenant_id, slot, " + columns
	var additions []string
	for _, column := range usageColumns {
		additions = append(additions, column+" = "+table+"."+column+" + excluded."+column)
	}
	return "INSERT INTO " + table + " (" + key + ", " + strings.Join(usageColumns, ", ") + ") SELECT " + key + ", " + store.SumsOf(usageColumns...) +
		" FROM (SELECT " + entryUsage + " FROM " + entriesWithRuns + " WHERE e.tenant_id = @tenant AND e.seq > @after AND e.seq <= @last ) AS added" +
		" WHERE " + condition + " GROUP BY " + key + " ON CONFLICT (" + key + ") DO UPDATE SET " + strings.Join(additions, ", ")
}

// usageSource finds the cheapest rows that give a query's groups exactly. Its Span has an end.
type usageSource struct {
	tx       *gorm.DB
	tenantID int64
	UsageQuery
}

// summed returns a query for the groupSums of all that is booked, held, refunded or exported.
// It leaves out a group that has no amount, such as that of a grant.
func (u usageSource) summed() (*gorm.DB, error) {
	booked, err := u.booked()
	if err != nil {
		return nil, err
	}
	group := groupColumns[u.GroupBy]
	zeros := "0 AS " + strings.Join(usageColumns, ", 0 AS ")
	var parts []any
	for _, rows := range booked {
		parts = append(parts, u.ofUser(rows).Select(group+", "+strings.Join(usageColumns, ", ")+", 0 AS held, 0 AS exported, 0 AS refunded"))
	}
	holds := holdsIn(u.tx, u.tenantID, u.Span).Select("at AS slot, user_label, " + keyName("key_id") + ", task, model, charge")
	parts = append(parts, u.ofUser(holds).Select(group+", "+zeros+", charge AS held, 0 AS exported, 0 AS refunded"))

	// The summaries have no refunds, which are few.
	refunds := u.tx.Table("(?) AS e LEFT JOIN runs r ON r.id = e.run_id", creditEntries(u.tx, u.tenantID, u.Span)).Select(entryUsage + ", e.granted")
	parts = append(parts, u.ofUser(refunds).Select(group+", "+zeros+", 0 AS held, 0 AS exported, granted AS refunded"))

	batches, err := billing.ExportedBatches(u.tx, u.tenantID, u.Span)
	if err != nil {
		return nil, err
	}
	batches = batches.Where("value <> 0").Select("stamp AS slot, '' AS user_label, '' AS key_name, '' AS task, '' AS model, value")
	parts = append(parts, u.ofUser(batches).Select(group+", "+zeros+", 0 AS held, value AS exported, 0 AS refunded"))

	union := u.tx.Raw(strings.Join(slices.Repeat([]string{"?"}, len(parts)), " UNION ALL "), parts...)
	figures := slices.Concat(usageColumns, []string{"held", "exported", "refunded"})
	hasAmount := "SUM(parts." + strings.Join(figures, ") <> 0 OR SUM(parts.") + ") <> 0"
	return u.tx.Table("(?) AS parts", union).Group("group_time, group_name").Having(hasAmount).
		Select("group_time, group_name, " + store.SumsOf(figures...)), nil
}

// ofUser makes a table of some rows, narrowed to the query's user if it has one.
func (u usageSource) ofUser(rows *gorm.DB) *gorm.DB {
	table := u.tx.Table("(?) AS part", rows)
	if u.User != "" {
		table = table.Where("user_label = ?", u.User)
	}
	return table
}

// booked returns queries that together count each entry of the span once.
func (u usageSource) booked() ([]*gorm.DB, error) {
	switch {
	case u.User != "":
		return u.summarized("user_usage_details")
	case u.GroupBy == GroupByUser:
		return u.summarized("user_usage")
	case u.GroupBy == GroupByKey:
		return u.summarized("key_usage")
	}
	return []*gorm.DB{ledger.Between(u.tx, u.tenantID, u.Span)}, nil
}

// summarized reads a summary table for the slots that lie wholly in the span. It reads entries only where the span
// cuts through a slot, and where they came after the last summary.
func (u usageSource) summarized(table string) (parts []*gorm.DB, err error) {
	var summarizedSeq int64
	if err = u.tx.Raw("SELECT summarized_seq FROM tenants WHERE id = ?", u.tenantID).Scan(&summarizedSeq).Error; err != nil {
		return nil, err
	}
	var edges []struct {
		Slot, FirstAt, LastAt models.Time
		FirstSeq, LastSeq     int64
	}
	err = ledger.RollupsNear(u.tx, u.Span).Where("tenant_id = ?", u.tenantID).Group("slot").
		Select("slot, MIN(first_at) AS first_at, MAX(last_at) AS last_at, MIN(first_seq) AS first_seq, MAX(last_seq) AS last_seq").
		Having("MIN(first_at) < ? OR MAX(last_at) >= ?", u.Span.Start, u.Span.End).Scan(&edges).Error

	whole := u.tx.Table(table).Where("tenant_id = ? AND slot > ? AND slot < ?", u.tenantID, u.Span.Start-rules.MaxSlotLength, u.Span.End)
	for _, edge := range edges {
		whole = whole.Where("slot <> ?", edge.Slot)
		if edge.LastAt >= u.Span.Start && edge.FirstAt < u.Span.End {
			parts = append(parts, u.entries().Where("e.seq BETWEEN ? AND ? AND e.slot = ?", edge.FirstSeq, min(edge.LastSeq, summarizedSeq), edge.Slot))
		}
	}
	return append(parts, whole, u.entries().Where("e.seq > ?", summarizedSeq)), err
}

func (u usageSource) entries() *gorm.DB {
	return u.tx.Table(entriesWithRuns).Select(entryUsage).Where("e.tenant_id = ? AND e.at >= ? AND e.at < ?", u.tenantID, u.Span.Start, u.Span.End)
}
