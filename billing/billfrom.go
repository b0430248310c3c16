package billing

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// followBillFrom applies a new bill_from. A later one skips what is owed before it, and an earlier one
// makes batches of what was skipped. Credits are never skipped. This is the only time that a sync
// reads entries.
func (b *book) followBillFrom(db *gorm.DB) ([]*Batch, error) {
	c := &b.cursor
	if c.BillFrom == b.tenant.BillFrom {
		return nil, nil
	}
	start, err := b.lastSeqBefore(db, b.tenant.BillFrom)
	if err != nil {
		return nil, err
	}
	c.BillFrom = b.tenant.BillFrom
	if start <= c.Seq {
		return b.cutSkipped(db, start)
	}
	since, err := b.owedBetween(db, start, b.account.Seq)
	c.Seq, c.Owed = start, b.owed()-since
	return nil, err
}

// lastSeqBefore gives the number of the entry before the first that is as late as an instant.
func (b *book) lastSeqBefore(db *gorm.DB, at models.Time) (seq int64, err error) {
	const query = `SELECT COALESCE((SELECT seq - 1 FROM entries WHERE tenant_id = @tenant AND at >= @at
		AND seq >= (SELECT MIN(first_seq) FROM rollups WHERE tenant_id = @tenant AND last_at >= @at) ORDER BY seq LIMIT 1), @last)`
	err = db.Raw(query, map[string]any{"tenant": b.tenant.ID, "at": at, "last": b.account.Seq}).Scan(&seq).Error
	return min(seq, b.account.Seq), err
}

func (b *book) owedBetween(db *gorm.DB, after, last int64) (owed budget.Money, err error) {
	query := db.Model(&models.Entry{}).Where("tenant_id = ? AND seq > ? AND seq <= ?", b.tenant.ID, after, last)
	if b.cursor.Live {
		query = query.Where("flags & ? = 0", models.Offline)
	}
	err = query.Select("CAST(" + store.Sum("owed") + " AS BIGINT)").Scan(&owed).Error
	return owed, err
}

// cutSkipped makes a batch of each run of entries, after start and behind the cursor, that is in none.
func (b *book) cutSkipped(db *gorm.DB, start int64) (batches []*Batch, err error) {
	if start == b.cursor.Seq {
		return nil, nil
	}
	var claimed []Batch
	err = db.Select("first_seq", "last_seq").Order("first_seq").
		Find(&claimed, "tenant_id = ? AND live = ? AND last_seq > ?", b.tenant.ID, b.cursor.Live, start).Error
	if err != nil {
		return nil, err
	}
	for _, next := range append(claimed, Batch{FirstSeq: b.cursor.Seq + 1}) {
		if next.FirstSeq > start+1 {
			owed, err := b.owedBetween(db, start, next.FirstSeq-1)
			if err != nil {
				return nil, err
			}
			// The credits that no batch has taken yet come off the first that can take them.
			batches = append(batches, b.cut(start, next.FirstSeq-1, owed, b.account.Credited-b.cursor.Credited))
			b.cursor.Credited = b.account.Credited
		}
		start = max(start, next.LastSeq)
	}
	return batches, nil
}
