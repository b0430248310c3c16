package reports

import (
	"context"
	"math"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Usage is what a tenant has spent, in all or in a span.
type Usage struct {
	Calls int64
	// Cost and PossibleLoss are nil for all but admins.
	Cost, PossibleLoss        *budget.Money
	Charge, Held, Unconfirmed budget.Money
	// Owed is before credits, and Exported is what Stripe has accepted.
	Owed, Credited, Exported budget.Money
}

// Usage sums a tenant's spend. The zero span is all time, and a zero End leaves the span open.
func (s *Service) Usage(ctx context.Context, actor models.Actor, tenantID int64, span models.Span) (usage Usage, err error) {
	if err = actor.Read(tenantID); err != nil {
		return usage, err
	}
	bounded := span
	if span.End == 0 {
		bounded.End = math.MaxInt64
	}
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		var sums models.Account
		spend := tx.Table("accounts").Where("tenant_id = ?", tenantID)
		if span != (models.Span{}) {
			spend = ledger.Between(tx, tenantID, bounded)
			span = bounded
		}
		if err := spend.Select(store.SumsOf("calls", "cost", "charge", "unconfirmed", "owed", "credited")).Scan(&sums).Error; err != nil {
			return err
		}
		usage = Usage{
			Calls: sums.Calls, Cost: costFor(actor, sums.Cost), Charge: sums.Charge,
			Unconfirmed: sums.Unconfirmed, Owed: sums.Owed, Credited: sums.Credited,
		}
		if actor.IsAdmin() {
			all, err := ledger.HistoryIn(tx, tenantID).Sums(bounded)
			if err != nil {
				return err
			}
			usage.PossibleLoss = &all.PossibleLoss
		}
		err := tx.Model(&models.Hold{}).Where("tenant_id = ? AND at >= ? AND at < ?", tenantID, bounded.Start, bounded.End).
			Select(store.SumsOf("charge")).Scan(&usage.Held).Error
		if err == nil {
			usage.Exported, err = billing.Exported(tx, tenantID, span)
		}
		return err
	})
	return usage, err
}
