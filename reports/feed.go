package reports

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// FeedEntry is an entry with its tenant's id, as users know it.
type FeedEntry struct {
	TracedEntry
	Tenant string
}

// FeedPage is part of the feed. Cursor is where it ends, and unlike Next is set on the last page too.
type FeedPage struct {
	store.Page[FeedEntry]
	Cursor string
}

// numberedRange is a row of entry_ranges.
type numberedRange struct {
	ID int64
	models.EntryRange
}

// Feed returns the entries of all tenants that follow a cursor, for admins. They come in the order of their ranges,
// which only ever grows at its end, so a reader that follows the cursor gets every entry.
func (s *Service) Feed(ctx context.Context, actor models.Actor, paging store.Paging) (page FeedPage, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return page, err
	}
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		position, err := resumeFeed(tx, paging.Cursor)
		if err != nil {
			return err
		}
		ranges, hasMore, err := rangesAfter(tx, position, int64(paging.Size()))
		if err != nil {
			return err
		}
		page.Items, err = entriesIn(tx, actor, ranges)
		if err != nil {
			return err
		}
		if len(page.Items) > 0 {
			last := page.Items[len(page.Items)-1]
			position.rangeID = ranges[len(ranges)-1].ID
			position.seq = last.Seq
			position.at = last.At
		}
		page.Cursor = position.String()
		if hasMore {
			page.Next = page.Cursor
		}
		return nil
	})
	return page, err
}

// rangesAfter returns the ranges of up to size entries that follow a position, and whether any entry follows those.
func rangesAfter(tx *gorm.DB, position feedCursor, size int64) (ranges []numberedRange, hasMore bool, err error) {
	var stored []numberedRange
	err = tx.Table("entry_ranges").Where("id >= @id AND (id > @id OR last_seq > @seq)", sql.Named("id", position.rangeID), sql.Named("seq", position.seq)).
		Order("id").Limit(int(size) + 1).Scan(&stored).Error
	for _, next := range stored {
		if next.ID == position.rangeID {
			next.FirstSeq = position.seq + 1
		}
		if size == 0 {
			return ranges, true, err
		}
		if next.LastSeq-next.FirstSeq >= size {
			next.LastSeq = next.FirstSeq + size - 1
			return append(ranges, next), true, err
		}
		ranges = append(ranges, next)
		size -= next.LastSeq - next.FirstSeq + 1
	}
	return ranges, false, err
}

// tenantsPerQuery keeps a query within the depth of expression that SQLite allows.
const tenantsPerQuery = 200

type feedRow struct {
	models.Entry
	Tenant, Run, CallsUser string
}

// entriesIn reads the entries of consecutive ranges, in their order.
func entriesIn(tx *gorm.DB, actor models.Actor, ranges []numberedRange) (entries []FeedEntry, err error) {
	byTenant := map[int64]models.EntryRange{} // One tenant's ranges leave no gaps, so they are read as one.
	for _, next := range ranges {
		joined := next.EntryRange
		if earlier, found := byTenant[next.TenantID]; found {
			joined.FirstSeq = earlier.FirstSeq
		}
		byTenant[next.TenantID] = joined
	}
	type entryKey struct{ tenantID, seq int64 }
	rows := map[entryKey]*feedRow{}
	for some := range slices.Chunk(slices.Collect(maps.Values(byTenant)), tenantsPerQuery) {
		found, err := readFeedRows(tx, some)
		if err != nil {
			return nil, err
		}
		for _, row := range found {
			rows[entryKey{row.TenantID, row.Seq}] = row
		}
	}
	for _, next := range ranges {
		for seq := next.FirstSeq; seq <= next.LastSeq; seq++ {
			row := rows[entryKey{next.TenantID, seq}]
			if row == nil {
				return nil, fmt.Errorf("entry %d of tenant %d is missing from the ledger: run farecap verify", seq, next.TenantID)
			}
			entries = append(entries, FeedEntry{TracedEntry{EntryFor(actor, &row.Entry), row.Run, row.CallsUser}, row.Tenant})
		}
	}
	return entries, nil
}

func readFeedRows(tx *gorm.DB, ranges []models.EntryRange) (rows []*feedRow, err error) {
	var conditions []string
	var args []any
	for _, next := range ranges {
		conditions = append(conditions, "e.tenant_id = ? AND e.seq BETWEEN ? AND ?")
		args = append(args, next.TenantID, next.FirstSeq, next.LastSeq)
	}
	const tenant = "(SELECT slug FROM tenants WHERE id = e.tenant_id) AS tenant"
	err = tx.Table(entriesWithRuns).Select("e.*, r.name AS run, "+tenant+", "+ledger.EntryUser+" AS calls_user").
		Where(strings.Join(conditions, " OR "), args...).Scan(&rows).Error
	return rows, err
}
