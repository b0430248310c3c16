package reports

import (
	"context"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// ExportEntries returns a selection's entries as CSV.
func (s *Service) ExportEntries(ctx context.Context, actor models.Actor, selection Selection) (Export, error) {
	found, err := s.resolve(ctx, actor, selection)
	if err != nil {
		return nil, err
	}
	type row = TracedEntry
	columns := withCost(actor, []column[row]{
		countColumn("entry", func(e row) int64 { return e.Seq }),
		timeColumn("time", func(e row) models.Time { return e.At }),
		textColumn("kind", func(e row) string { return string(e.Kind) }),
		textColumn("run", func(e row) string { return e.Run }),
		textColumn("user", func(e row) string { return e.User }),
		textColumn("task", func(e row) string { return e.Task }),
		textColumn("model", func(e row) string { return e.Model }),
		textColumn("request_id", func(e row) string { return e.RequestID }),
		textColumn("flags", func(e row) string { return strings.Join(e.Flags.Names(), " ") }),
		countColumn("input_tokens", func(e row) int64 { return e.InputTokens }),
		countColumn("output_tokens", func(e row) int64 { return e.OutputTokens }),
		moneyColumn("charge_usd", func(e row) budget.Money { return e.Charge }),
		moneyColumn("owed_usd", func(e row) budget.Money { return e.Owed }),
		moneyColumn("credited_usd", func(e row) budget.Money { return e.Credited }),
		moneyColumn("unconfirmed_usd", func(e row) budget.Money { return e.Unconfirmed }),
		moneyColumn("prepaid_usd", func(e row) budget.Money { return e.Drawn }),
		moneyColumn("balance_change_usd", func(e row) budget.Money { return e.Granted - e.Drawn }),
		textColumn("note", func(e row) string { return e.Why }),
	}, func(e row) *budget.Money { return e.Cost })
	columns = append(columns, textColumn("key_id", func(e row) string {
		if e.Spender.KeyID == 0 {
			return ""
		}
		return models.KeyAccountName(e.Spender.KeyID)
	}))
	columns = append(columns, quantityColumns(func(e row) budget.Quantities { return e.Quantities })...)
	if actor.IsAdmin() {
		columns = append(columns, textColumn("provider", func(e row) string { return e.Provider }))
	}
	paging := store.Paging{Limit: store.MaxPageSize}
	return export(columns, func() ([]row, bool, error) {
		page, err := s.tracedEntries(ctx, actor, found, paging)
		paging.Cursor = page.Next
		return page.Items, page.Next != "", err
	}), nil
}

func quantityColumns[Row any](of func(Row) budget.Quantities) []column[Row] {
	return []column[Row]{
		countColumn("images", func(r Row) int64 { return of(r).Images }),
		countColumn("characters", func(r Row) int64 { return of(r).Characters }),
		countColumn("audio_seconds", func(r Row) int64 { return of(r).AudioSeconds }),
		countColumn("requests", func(r Row) int64 { return of(r).Requests }),
	}
}

// ExportRuns returns, as CSV, each run's part of a selection.
func (s *Service) ExportRuns(ctx context.Context, actor models.Actor, selection Selection) (Export, error) {
	found, err := s.resolve(ctx, actor, selection)
	if err != nil {
		return nil, err
	}
	db := s.store.Current(ctx)
	var runIDs struct{ Next, Last int64 }
	err = found.after(db, 0).Where("e.run_id <> 0").Select("COALESCE(MIN(e.run_id), 0) AS next, COALESCE(MAX(e.run_id), 0) AS last").Scan(&runIDs).Error
	type row struct {
		Share
		Started models.Time
		Status  string
		budget.Quantities
	}
	columns := withCost(actor, []column[row]{
		textColumn("run", func(r row) string { return r.Run }),
		textColumn("user", func(r row) string { return r.UserLabel }),
		timeColumn("started", func(r row) models.Time { return r.Started }),
		textColumn("status", func(r row) string { return r.Status }),
		countColumn("entries", func(r row) int64 { return r.Entries }),
		moneyColumn("charge_usd", func(r row) budget.Money { return r.Charge }),
		moneyColumn("owed_usd", func(r row) budget.Money { return r.Owed }),
		moneyColumn("credited_usd", func(r row) budget.Money { return r.Credited }),
	}, func(r row) *budget.Money { return r.Cost })
	columns = append(columns, textColumn("parent", func(r row) string { return r.Parent }))
	columns = append(columns, quantityColumns(func(r row) budget.Quantities { return r.Quantities })...)
	sums := shareColumns(actor) + ", " + store.SumsOf("images", "characters", "audio_seconds", "requests")
	const ofRun = "r.name AS run, r.user_label, r.started, r.status, " + parentColumn + ", "
	return export(columns, func() (rows []row, more bool, err error) {
		var ids []int64
		err = db.Model(&models.Run{}).Where("tenant_id = ? AND id BETWEEN ? AND ?", found.TenantID, runIDs.Next, runIDs.Last).
			Order("id").Limit(store.MaxPageSize).Pluck("id", &ids).Error
		if err != nil || len(ids) == 0 {
			return nil, false, err
		}
		runIDs.Next = ids[len(ids)-1] + 1
		query := db.Table("runs r").Joins("JOIN entries e ON e.run_id = r.id").Where("r.id IN ? AND e.seq BETWEEN ? AND ?", ids, found.first, found.last)
		err = found.narrow(query).Select(ofRun + sums).Group("r.id").Order("r.id").Scan(&rows).Error
		return rows, true, err
	}), err
}
