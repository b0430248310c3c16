package billing

import (
	"database/sql"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

var allTime = models.Span{End: models.Forever}

// entryRange is a tenant's entries after one number, up to another.
type entryRange struct{ after, last int64 }

// rangeSums are the totals of some entries.
type rangeSums struct {
	Charge, Owed, Credited budget.Money
	FirstAt, LastAt        models.Time
}

func (s rangeSums) net() budget.Money { return s.Owed - s.Credited }

func (b *book) allEntries() entryRange { return entryRange{0, b.account.Seq} }

// sumEntries sums the entries that are both in a range and in a span. It reads rollups, and entries only where
// one of the two cuts through a slot. Under a live key the offline models owe nothing.
func (b *book) sumEntries(db *gorm.DB, entries entryRange, span models.Span) (sums rangeSums, err error) {
	if entries.after >= entries.last {
		return sums, nil
	}
	const near = `r.tenant_id = @tenant AND r.slot > @earliest AND r.slot < @end
		AND r.last_seq > @after AND r.first_seq <= @last AND r.last_at >= @start AND r.first_at < @end`
	const within = "r.first_seq > @after AND r.last_seq <= @last AND r.first_at >= @start AND r.last_at < @end"
	owed := "owed"
	if b.cursor.Live {
		owed = "CASE WHEN model IN " + models.OfflineModelsSQL + " THEN 0 ELSE owed END"
	}
	err = db.Raw(`SELECT `+store.SumsOf("charge", "credited")+`, `+store.Sum(owed)+` AS owed,
		COALESCE(MIN(first_at), 0) AS first_at, COALESCE(MAX(last_at), 0) AS last_at FROM (
			SELECT r.model, r.charge, r.owed, r.credited, r.first_at, r.last_at FROM rollups r WHERE `+near+` AND `+within+`
			UNION ALL
			SELECT e.model, e.charge, e.owed, e.credited, e.at, e.at FROM rollups r CROSS JOIN entries e
			WHERE `+near+` AND NOT (`+within+`) AND e.tenant_id = r.tenant_id AND e.seq BETWEEN r.first_seq AND r.last_seq
				AND e.slot = r.slot AND `+ledger.RollupTask+` = r.task AND e.model = r.model
				AND e.seq + 0 > @after AND e.seq + 0 <= @last AND e.at >= @start AND e.at < @end
		) parts`,
		sql.Named("tenant", b.tenant.ID), sql.Named("after", entries.after), sql.Named("last", entries.last),
		sql.Named("earliest", span.Start-rules.MaxSlotLength), sql.Named("start", span.Start), sql.Named("end", span.End),
	).Scan(&sums).Error
	return sums, err
}

// lastSeqBefore returns the number of the entry before the first that is as late as an instant.
func (b *book) lastSeqBefore(db *gorm.DB, at models.Time) (seq int64, err error) {
	switch {
	case at == 0:
		return 0, nil
	case at > b.account.LastAt:
		return b.account.Seq, nil
	}
	const query = `SELECT COALESCE((SELECT seq - 1 FROM entries WHERE tenant_id = @tenant AND at >= @at AND seq >= (
		SELECT MIN(first_seq) FROM rollups WHERE tenant_id = @tenant AND slot > @earliest AND last_at >= @at
	) ORDER BY seq LIMIT 1), @last)`
	err = db.Raw(query, sql.Named("tenant", b.tenant.ID), sql.Named("at", at), sql.Named("earliest", at-rules.MaxSlotLength),
		sql.Named("last", b.account.Seq)).Scan(&seq).Error
	return min(seq, b.account.Seq), err
}
