package reports

import (
	"slices"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// findSpellings finds how the latest runs spell the user, as its index knows only exact spellings.
func (f *RunFilter) findSpellings(tx *gorm.DB) (err error) {
	const maxSpellings = 20
	f.users = []string{f.User}
	if f.User == "" || !f.AnyCase {
		return nil
	}
	latest := (&RunFilter{TenantID: f.TenantID, Span: f.Span}).indexed(tx, 0).Select("user_label").Order("id DESC").Limit(SearchDepth)
	var spellings []string
	err = store.MatchingWhole(tx.Table("(?) AS latest", latest), f.User, "user_label").
		Distinct().Order("user_label").Limit(maxSpellings).Pluck("user_label", &spellings).Error
	f.users = slices.Compact(append(f.users, spellings...))
	return err
}

func (f *RunFilter) needsScan() bool {
	return f.Search != "" || f.Task != "" || f.Model != "" || f.Flag != ""
}

// unindexed applies the conditions that must be tried on each run.
func (f *RunFilter) unindexed(tx, query *gorm.DB) *gorm.DB {
	if f.Search != "" {
		query = query.Where(f.searched(tx))
	}
	if f.Flag != "" {
		query = query.Where("flags & ? <> 0", 1<<slices.Index(models.FlagNames, f.Flag))
	}
	if f.Task != "" {
		query = query.Where(f.hasCall(tx, "task", f.Task, f.equal(refusalsOfRun(tx), "events.name", f.Task)))
	}
	if f.Model != "" {
		quoted, _ := json.Marshal(f.Model) // check has made it valid text.
		query = query.Where(f.hasCall(tx, "model", f.Model, store.Matching(refusalsOfRun(tx), `"model":`+string(quoted), "detail")))
	}
	return query
}

// searched is the condition for Search. Within one tenant, that tenant's name would match every run.
func (f *RunFilter) searched(tx *gorm.DB) *gorm.DB {
	workflows := store.Matching(tx.Table("workflows").Select("id"), f.Search, "name")
	matches := store.Matching(tx, f.Search, "name", "user_label").Or("workflow_id IN (?)", workflows)
	if f.TenantID == 0 {
		matches = matches.Or("tenant_id IN (?)", store.Matching(tx.Table("tenants").Select("id"), f.Search, "name", "slug"))
	}
	return matches
}

// hasCall is the condition for a run with a call that has a value in a column: one that was booked,
// one that is in progress, or one of the refused ones given.
func (f *RunFilter) hasCall(tx *gorm.DB, column, value string, refused *gorm.DB) *gorm.DB {
	booked := f.equal(tx.Table("entries").Select("1").Where("run_id = runs.id"), column, value)
	inProgress := f.equal(tx.Table("holds").Select("run_id"), column, value)
	return tx.Where("EXISTS (?)", booked).Or("id IN (?)", inProgress).Or("EXISTS (?)", refused)
}

func refusalsOfRun(tx *gorm.DB) *gorm.DB {
	return tx.Table("events").Select("1").Where("run_id = runs.id AND kind IN ?", []models.EventKind{models.RefusalEvent, models.BusyEvent})
}

func (f *RunFilter) equal(query *gorm.DB, column, value string) *gorm.DB {
	if f.AnyCase {
		return store.MatchingWhole(query, value, column)
	}
	return query.Where(column+" = ?", value)
}
