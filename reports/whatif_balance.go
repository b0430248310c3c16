package reports

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// pastBalance is what a prepaid tenant's credit went through during the replayed runs, apart from their own spend.
type pastBalance struct {
	// changes are those still to come, oldest first.
	changes []balanceChange
	// postpaidUntil is the time of the last call that a balance didn't have to pay for, as before a change of plan.
	// Up to then the replay is under the postpaid terms.
	postpaidUntil models.Time
	postpaid      *models.Terms
}

type balanceChange struct {
	At      models.Time
	Granted budget.Money
}

// loadBalance works back from today's account to the credit and the included usage that there were before the first run.
func (r *replay) loadBalance(tx *gorm.DB, first models.Time) error {
	if !r.terms.Plan.IsPrepaid() {
		return nil
	}
	tenantID := r.terms.Tenant.ID
	var today models.Account
	if err := tx.Where("tenant_id = ?", tenantID).Find(&today).Error; err != nil {
		return err
	}
	since := models.Span{Start: first, End: models.Forever}
	sums, err := ledger.HistoryIn(tx, tenantID).Sums(since)
	if err != nil {
		return err
	}
	var grants, refunds []balanceChange
	if err = ledger.GrantEntries(tx, tenantID).Select("at, granted").Where("at >= ?", first).Order("seq").Scan(&grants).Error; err != nil {
		return err
	}
	if err = creditEntries(tx, tenantID, since).Select("at, granted").Where("granted <> 0").Scan(&refunds).Error; err != nil {
		return err
	}
	left, _ := today.Balance.Total()
	opening := balanceChange{Granted: left - sums.BalanceChange()}
	// A refund comes before the withdrawal that takes it away again.
	r.balance.changes = slices.Concat([]balanceChange{opening}, refunds, grants)
	slices.SortStableFunc(r.balance.changes, func(a, b balanceChange) int { return cmp.Compare(a.At, b.At) })
	r.findPostpaidCalls()
	return r.loadIncludedUsage(tx, &today, first)
}

func (r *replay) loadIncludedUsage(tx *gorm.DB, today *models.Account, first models.Time) (err error) {
	period := r.account.Counters.Of(budget.Month).Span
	r.account.Month, err = ledger.HistoryIn(tx, today.TenantID).Covered(models.Span{Start: period.Start, End: first})
	r.account.Month.Span = period
	for _, stored := range []models.Period{today.Month, today.Prior} {
		if stored.Span == period {
			r.account.Month.RolledOver = stored.RolledOver
		}
	}
	return err
}

func (r *replay) findPostpaidCalls() {
	postpaid := *r.terms
	postpaid.Plan.Prepaid = false
	r.balance.postpaid = &postpaid
	for _, entry := range r.entries {
		isFree := r.terms.LiveBilling && entry.Flags.Has(models.Offline)
		if entry.Charge > entry.Covered+entry.Drawn && !isFree {
			r.balance.postpaidUntil = entry.At
		}
	}
}

// termsAt returns the terms that a step at an instant is replayed under.
func (r *replay) termsAt(at models.Time) *models.Terms {
	if at <= r.balance.postpaidUntil {
		return r.balance.postpaid
	}
	return r.terms
}

// changeUntil applies the changes up to an instant. The replay keeps all credit in one grant that never expires.
func (p *pastBalance) changeUntil(at models.Time, balance *models.Balance) {
	for len(p.changes) > 0 && p.changes[0].At <= at {
		left := balance.Spendable() + p.changes[0].Granted
		p.changes = p.changes[1:]
		balance.Grants = nil
		if left > 0 {
			balance.Grants = []models.GrantBalance{{Left: left}}
		}
	}
}
