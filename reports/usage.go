package reports

import (
	"cmp"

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
	// Refunded is what refunds of runs returned to the prepaid balance. Credited is what comes off an invoice.
	Refunded budget.Money
}

// usageSums is Usage before cost is hidden.
type usageSums struct {
	Calls                    int64
	Held, Exported, Refunded budget.Money
	models.Sums
}

func (u *usageSums) add(other usageSums) {
	u.Calls += other.Calls
	u.Held += other.Held
	u.Exported += other.Exported
	u.Refunded += other.Refunded
	u.Add(other.Sums)
}

func (u *usageSums) shownTo(actor models.Actor) Usage {
	return Usage{
		Calls: u.Calls, Cost: costFor(actor, u.Cost), PossibleLoss: costFor(actor, u.PossibleLoss), Charge: u.Charge,
		Held: u.Held, Unconfirmed: u.Unconfirmed, Owed: u.Owed, Credited: u.Credited, Refunded: u.Refunded, Exported: u.Exported,
	}
}

// withEnd gives an open span an end that never comes.
func withEnd(span models.Span) models.Span {
	span.End = cmp.Or(span.End, models.Forever)
	return span
}

func tenantUsage(tx *gorm.DB, actor models.Actor, tenantID int64, span models.Span) (Usage, error) {
	var sums usageSums
	spend := ledger.Between(tx, tenantID, span).Select(store.SumsOf(usageColumns...))
	if span == withEnd(models.Span{}) && !actor.IsAdmin() { // The account has every figure but the possible loss.
		spend = tx.Table("accounts").Where("tenant_id = ?", tenantID).Select("calls, charge, unconfirmed, owed, credited")
	}
	err := spend.Scan(&sums).Error
	if err != nil {
		return Usage{}, err
	}
	if err = holdsIn(tx, tenantID, span).Select(store.SumsOf("charge")).Scan(&sums.Held).Error; err != nil {
		return Usage{}, err
	}
	if err = creditEntries(tx, tenantID, span).Select(store.SumsOf("granted")).Scan(&sums.Refunded).Error; err != nil {
		return Usage{}, err
	}
	sums.Exported, err = billing.Exported(tx, tenantID, span)
	return sums.shownTo(actor), err
}

func holdsIn(tx *gorm.DB, tenantID int64, span models.Span) *gorm.DB {
	return tx.Table("holds").Where("tenant_id = ? AND at >= ? AND at < ?", tenantID, span.Start, span.End)
}
