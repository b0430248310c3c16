package reports

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// SearchDepth is how many runs one page of a list looks through, where no index finds its matches.
// It keeps a page quick however long the ledger is; the page's cursor goes on from there.
const SearchDepth = 10_000

// RunFilter narrows a list of runs. Its zero value is every run, newest first.
type RunFilter struct {
	// TenantID is 0 for all that the actor may read.
	TenantID   int64
	WorkflowID int64
	// Parent keeps the children of one of the tenant's runs.
	Parent string
	// Search is part of a run's id, its user, its workflow's name or its tenant's. A whole id comes first, however old it is.
	Search, User string
	// AnyCase lets User, Task and Model match in upper or lower case, as people type them.
	AnyCase bool
	Status  models.RunStatus
	// Open keeps the runs that are running or paused.
	Open        bool
	Task, Model string
	// Flag is one of models.FlagNames.
	Flag string
	// Span bounds when the runs began. A zero End leaves it open.
	Span models.Span
	// ByCharge sorts the latest SearchDepth runs by charge, most expensive first.
	ByCharge bool

	// users are the spellings of User to look for.
	users []string
}

// Runs returns a page of runs. A page may be short, or empty, and still have a Next.
func (s *Service) Runs(ctx context.Context, actor models.Actor, filter RunFilter, paging store.Paging) (page store.Page[Run], err error) {
	if filter.TenantID == 0 {
		filter.TenantID = actor.TenantID
	}
	if err = errors.Join(actor.Read(filter.TenantID), filter.check()); err != nil {
		return page, models.AsError(err)
	}
	var rows runRows
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		if err := filter.findSpellings(tx); err != nil {
			return err
		}
		list := filter.newest
		if filter.ByCharge {
			list = filter.mostExpensive
		}
		found, err := list(tx, paging)
		if err == nil {
			page.Next = found.Next
			rows, err = readRunRows(tx, found.Items)
		}
		return err
	})
	if err == nil {
		page.Items, err = s.runsFor(ctx, actor, &rows)
	}
	return page, err
}

var statuses = []models.RunStatus{models.Running, models.Paused, models.Stopped, models.Finished, models.Failed}

func (f *RunFilter) check() error {
	switch {
	case f.Status != "" && !slices.Contains(statuses, f.Status):
		return models.Invalid("status", "must be running, paused, stopped, finished or failed")
	case f.Flag != "" && !slices.Contains(models.FlagNames, f.Flag):
		return models.Invalid("flag", "must be one of %s", strings.Join(models.FlagNames, ", "))
	}
	for _, text := range []*string{&f.Search, &f.User, &f.Task, &f.Model, &f.Parent} {
		*text = models.Storable(strings.TrimSpace(*text), models.MaxNameLength)
	}
	return nil
}

func (f *RunFilter) newest(tx *gorm.DB, paging store.Paging) (page store.Page[models.Run], err error) {
	cursor, err := cursorNumbers(paging.Cursor, 1)
	if err != nil {
		return page, err
	}
	named, err := f.named(tx, paging.Size())
	if err != nil {
		return page, err
	}
	var floor int64
	if f.needsScan() {
		if floor, err = f.floor(tx, cursor[0]); err != nil {
			return page, err
		}
	}
	query := f.unindexed(tx, f.indexed(tx, cursor[0])).Where("id >= ?", floor)
	for _, run := range named {
		query = query.Where("id <> ?", run.ID)
	}
	err = query.Order("id DESC").Limit(paging.Size() + 1).Find(&page.Items).Error
	if paging.Cursor == "" {
		page.Items = append(named, page.Items...)
	}
	page = store.Cut(page.Items, paging, func(run models.Run) string {
		if slices.ContainsFunc(named, func(other models.Run) bool { return other.ID == run.ID }) {
			return cursorOf(math.MaxInt64) // The other matches are all still to come.
		}
		return cursorOf(run.ID)
	})
	if page.Next == "" && floor != 0 {
		page.Next = cursorOf(floor)
	}
	return page, err
}

func (f *RunFilter) mostExpensive(tx *gorm.DB, paging store.Paging) (page store.Page[models.Run], err error) {
	cursor, err := cursorNumbers(paging.Cursor, 3)
	if err != nil {
		return page, err
	}
	floor := cursor[0]
	query := f.unindexed(tx, f.indexed(tx, 0))
	if paging.Cursor != "" {
		query = query.Where("(charge, id) < (?, ?)", cursor[1], cursor[2])
	} else if floor, err = f.floor(tx, 0); err != nil {
		return page, err
	}
	err = query.Where("id >= ?", floor).Order("charge DESC, id DESC").Limit(paging.Size() + 1).Find(&page.Items).Error
	return store.Cut(page.Items, paging, func(run models.Run) string { return cursorOf(floor, int64(run.Charge), run.ID) }), err
}

// named finds the runs whose whole id is the search.
func (f *RunFilter) named(tx *gorm.DB, limit int) (runs []models.Run, err error) {
	if f.Search == "" {
		return nil, nil
	}
	tenants := tx.Table("tenants").Select("id")
	if f.TenantID != 0 {
		tenants = tenants.Where("id = ?", f.TenantID)
	}
	var ids []int64
	err = tx.Model(&models.Run{}).Where("tenant_id IN (?) AND name = ?", tenants, f.Search).Order("id DESC").Limit(min(limit, store.DefaultPageSize)).Pluck("id", &ids).Error
	if err == nil && len(ids) > 0 {
		err = f.unindexed(tx, f.indexed(tx, 0)).Where("id IN ?", ids).Order("id DESC").Find(&runs).Error
	}
	return runs, err
}

// floor is the id of the oldest run that a page looks at, or 0 if it can look at all that are left.
func (f *RunFilter) floor(tx *gorm.DB, before int64) (id int64, err error) {
	err = f.indexed(tx, before).Select("id").Order("id DESC").Offset(SearchDepth).Limit(1).Scan(&id).Error
	return id, err
}

// indexed applies the conditions that an index serves, in the words of the partial indexes.
func (f *RunFilter) indexed(tx *gorm.DB, before int64) *gorm.DB {
	query := tx.Model(&models.Run{})
	ofTenant := "tenant_id = ?"
	if f.WorkflowID != 0 || f.Parent != "" || f.User != "" || f.Open || f.Status == models.Running {
		ofTenant = "+" + ofTenant // The plus keeps the planner off the index of all the tenant's runs.
	}
	for _, condition := range []struct {
		applies bool
		where   clause.Expr
	}{
		{before != 0, gorm.Expr("id < ?", before)},
		{f.TenantID != 0, gorm.Expr(ofTenant, f.TenantID)},
		{f.WorkflowID != 0, gorm.Expr("workflow_id <> 0 AND workflow_id = ?", f.WorkflowID)},
		{f.User != "", gorm.Expr("user_label <> '' AND user_label IN ?", f.users)},
		{f.Parent != "", gorm.Expr("parent_id <> 0 AND parent_id = (SELECT p.id FROM runs p WHERE p.tenant_id = ? AND p.name = ?)", f.TenantID, f.Parent)},
		{f.Open, gorm.Expr("status <> 'finished' AND status IN ('running', 'paused')")},
		{f.Status != "", gorm.Expr("status = ?", f.Status)},
		{f.Status != "" && f.Status != models.Finished, gorm.Expr("status <> 'finished'")},
		{f.Status != "" && f.Status != models.Finished && f.Status != models.Running, gorm.Expr("status IN ('paused', 'stopped', 'failed')")},
		{f.Flag != "", gorm.Expr("flags <> 0")},
		{f.Span.Start != 0, gorm.Expr("id >= ?", models.FirstID(f.Span.Start))},
		// An id is a little later than its run's start when many are made at once.
		{f.Span.End != 0, gorm.Expr("id < ? AND started < ?", models.FirstID(f.Span.End.Add(time.Minute)), f.Span.End)},
		{f.Span.Start != 0, gorm.Expr("started >= ?", f.Span.Start)},
	} {
		if condition.applies {
			query = query.Where(condition.where)
		}
	}
	return query
}
