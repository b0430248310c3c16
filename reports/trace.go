package reports

import (
	"cmp"
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Selection picks some of a tenant's entries: those of a batch, or else those in a span.
type Selection struct {
	TenantID int64
	Batch    int64
	// Span is open where its End is zero.
	Span models.Span
	// User, if set, keeps one user's entries.
	User string
}

// selected is a Selection as a range of entry numbers, which the primary key serves.
type selected struct {
	Selection
	first, last int64
	batch       *billing.Batch
	// live leaves out the offline models, as statements do under a live key.
	live bool
}

func (s *Service) resolve(ctx context.Context, actor models.Actor, selection Selection) (*selected, error) {
	if err := actor.Read(selection.TenantID); err != nil {
		return nil, err
	}
	db := s.store.Current(ctx)
	found := &selected{Selection: selection}
	if selection.Batch != 0 {
		batch, err := store.First[billing.Batch](db.Where("id = ? AND tenant_id = ?", selection.Batch, selection.TenantID), "batch")
		found.first = batch.FirstSeq
		found.last = batch.LastSeq
		found.batch = &batch
		found.live = batch.Live
		return found, err
	}
	live, err := billing.Live(db)
	if err != nil {
		return nil, err
	}
	found.live = live
	found.Span.End = cmp.Or(found.Span.End, s.store.Clock.Now().Add(time.Hour))
	var bounds struct{ FirstSeq, LastSeq int64 }
	err = ledger.RollupsNear(db, found.Span).Where("tenant_id = ?", found.TenantID).
		Select("COALESCE(MIN(first_seq), 1) AS first_seq, COALESCE(MAX(last_seq), 0) AS last_seq").Scan(&bounds).Error
	found.first = bounds.FirstSeq
	found.last = bounds.LastSeq
	return found, err
}

// SelectedBatch returns the batch that a selection names, or nil, without reading its entries.
func (s *Service) SelectedBatch(ctx context.Context, actor models.Actor, selection Selection) (*Batch, error) {
	found, err := s.resolve(ctx, actor, selection)
	if err != nil || found.batch == nil {
		return nil, err
	}
	return new(batchOf(found.batch)), nil
}

// after selects the entries that follow a number, as e, each with any run, as r.
func (s *selected) after(db *gorm.DB, seq int64) *gorm.DB {
	query := db.Table("entries e").Joins("LEFT JOIN runs r ON r.id = e.run_id").
		Where("e.tenant_id = ? AND e.seq BETWEEN ? AND ?", s.TenantID, max(s.first, seq+1), s.last)
	return s.narrow(query)
}

func (s *selected) narrow(query *gorm.DB) *gorm.DB {
	if s.batch == nil {
		query = query.Where("e.at >= ? AND e.at < ?", s.Span.Start, s.Span.End)
	}
	if s.live {
		query = query.Where("e.flags & ? = 0", models.Offline)
	}
	if s.User != "" {
		query = query.Where(ledger.EntryUser+" = ?", models.Storable(s.User, models.MaxNameLength))
	}
	return query
}

// TracedEntry is an entry with the run that it belongs to.
type TracedEntry struct {
	Entry
	Run, User string
}

// TracedEntries returns a page of a selection's entries, in the order that they were booked.
func (s *Service) TracedEntries(ctx context.Context, actor models.Actor, selection Selection, paging store.Paging) (store.Page[TracedEntry], error) {
	found, err := s.resolve(ctx, actor, selection)
	if err != nil {
		return store.Page[TracedEntry]{}, err
	}
	return s.tracedEntries(ctx, actor, found, paging)
}

func (s *Service) tracedEntries(ctx context.Context, actor models.Actor, found *selected, paging store.Paging) (store.Page[TracedEntry], error) {
	after, err := cursorNumbers(paging.Cursor, 1)
	if err != nil {
		return store.Page[TracedEntry]{}, err
	}
	type row struct {
		models.Entry
		Run, CallsUser string
	}
	var rows []row
	err = found.after(s.store.Current(ctx), after[0]).Select("e.*, r.name AS run, " + ledger.EntryUser + " AS calls_user").
		Order("e.seq").Limit(paging.Size() + 1).Scan(&rows).Error
	page := store.Cut(rows, paging, func(r row) string { return cursorOf(r.Seq) })
	return store.MapPage(page, func(r row) TracedEntry { return TracedEntry{EntryFor(actor, &r.Entry), r.Run, r.CallsUser} }), err
}
