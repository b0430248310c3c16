package ledger

import (
	"context"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// ReleaseInterruptedAfter is how long the hold of a call that a crash interrupted counts against the caps.
const ReleaseInterruptedAfter = 15 * time.Minute

// Release gives all that is unconfirmed in a run back to the caps, and returns how much that was. Each
// amount goes back to the day and period that it was taken from.
func (l *Ledger) Release(ctx context.Context, actor models.Actor, tenantID int64, name string) (released budget.Money, err error) {
	err = l.control(ctx, actor, tenantID, name, func(b *book, run *models.Run) (err error) {
		if err = actor.RequireAdmin(); err != nil {
			return err
		}
		released, err = b.release(run, actor, everyCall)
		return err
	})
	return released, err
}

// ReleaseAll is Release for every run of a tenant or, if tenantID is 0, of every tenant.
func (l *Ledger) ReleaseAll(ctx context.Context, actor models.Actor, tenantID int64) (budget.Money, error) {
	if err := actor.RequireAdmin(); err != nil {
		return 0, err
	}
	runs := l.runsWithUnconfirmed(ctx)
	if tenantID != everyTenant {
		runs = runs.Where("tenant_id = ?", tenantID)
	}
	return l.releaseIn(ctx, runs, actor, everyCall)
}

// ReleaseInterrupted gives back the holds of calls that a crash interrupted, once they are old enough.
func (l *Ledger) ReleaseInterrupted(ctx context.Context) error {
	due := l.store.Clock.Now().Add(-ReleaseInterruptedAfter)
	runs := l.runsWithUnconfirmed(ctx).Where("flags & ? <> 0", int64(models.Interrupted))
	_, err := l.releaseIn(ctx, runs, models.Farecap, func(calls *gorm.DB) *gorm.DB {
		// A correction has replaced the interrupted entry, so what it left unconfirmed has another cause.
		return calls.Where("at <= ?", due).Having("MAX(flags & ?) <> 0 AND MAX(flags & ?) = 0", int64(models.Interrupted), int64(models.Correction))
	})
	return err
}

func everyCall(calls *gorm.DB) *gorm.DB { return calls }

func (l *Ledger) runsWithUnconfirmed(ctx context.Context) *gorm.DB {
	return l.store.Read.WithContext(ctx).Select("tenant_id, name").Where("unconfirmed > 0")
}

func (l *Ledger) releaseIn(ctx context.Context, query *gorm.DB, actor models.Actor, which func(*gorm.DB) *gorm.DB) (budget.Money, error) {
	var runs []models.Run
	if err := query.Find(&runs).Error; err != nil {
		return 0, err
	}
	var total atomic.Int64
	err := doAll(ctx, l, runs, func(found models.Run) *op {
		return &op{tenantID: found.TenantID, run: found.Name, apply: func(b *book) error {
			released, err := b.release(b.runs[found.Name], actor, which)
			total.Add(int64(released))
			return err
		}}
	})
	return budget.Money(total.Load()), err
}

// release books a release for each of a run's calls that which selects, and that has an unconfirmed amount.
func (b *book) release(run *models.Run, actor models.Actor, which func(calls *gorm.DB) *gorm.DB) (released budget.Money, err error) {
	calls := b.commit.db().Select("hold_id, at, task, model, "+store.SumsOf("unconfirmed")).
		Where("run_id = ? AND unconfirmed <> 0", run.ID).Group("hold_id, at, task, model").
		Having("SUM(unconfirmed) > 0").Order("hold_id")
	var open []models.Entry
	if err = which(calls).Find(&open).Error; err != nil {
		return 0, err
	}
	for _, entry := range open {
		released += entry.Unconfirmed
		entry.Kind = models.ReleaseEntry
		entry.Unconfirmed = -entry.Unconfirmed
		entry.Detail.By = label(actor.Name)
		b.post(run, &b.terms.Plan, &entry)
	}
	return released, nil
}

// unconfirmedIn returns how much of what a scope has used is unconfirmed.
func (b *book) unconfirmedIn(scope budget.Scope, run *models.Run) (budget.Money, error) {
	switch {
	case b.Unconfirmed == 0:
		return 0, nil
	case scope == budget.PerRun:
		return run.Unconfirmed, nil
	case scope == budget.PerDay:
		return SumBetween(b.commit.db(), b.TenantID, b.Day.Span, "unconfirmed")
	}
	return SumBetween(b.commit.db(), b.TenantID, b.Month.Span, "unconfirmed")
}

// SumBetween sums one of Between's columns of money.
func SumBetween(db *gorm.DB, tenantID int64, span models.Span, column string) (sum budget.Money, err error) {
	err = Between(db, tenantID, span).Select(store.Sum(column)).Scan(&sum).Error
	return sum, err
}
