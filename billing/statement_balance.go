package billing

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// BalanceSummary is how a period changed the prepaid balance: Closing is Opening + Bought + Granted + Refunded + Late
// − Used − Expired − Withdrawn.
type BalanceSummary struct {
	Opening   budget.Money `json:"opening_usd"`
	Bought    budget.Money `json:"bought_usd" doc:"Credit that was paid for"`
	Granted   budget.Money `json:"granted_usd" doc:"Free credit"`
	Refunded  budget.Money `json:"refunded_usd" doc:"Restored by refunds of runs"`
	Used      budget.Money `json:"used_usd"`
	Expired   budget.Money `json:"expired_usd"`
	Withdrawn budget.Money `json:"withdrawn_usd" doc:"Revoked, or taken back after a refund or a dispute"`
	Late      budget.Money `json:"late_usd" doc:"The change from calls that ended after their own period had closed"`
	Closing   budget.Money `json:"closing_usd"`
}

// Unexplained is the part of Closing that the other figures don't lead to. It is 0 unless they have been rounded.
func (b *BalanceSummary) Unexplained() budget.Money {
	return b.Closing - (b.Opening + b.Bought + b.Granted + b.Refunded + b.Late - b.Used - b.Expired - b.Withdrawn)
}

// balanceIn returns the summary of a period that is not stored, or nil if the tenant has had no credit in it.
func (h *history) balanceIn(db *gorm.DB, period models.Span) (*BalanceSummary, error) {
	if h.account.Balance.FilledBy == 0 {
		return nil, nil
	}
	var within, later models.Sums
	sum := func(span models.Span, into *models.Sums) error {
		return ledger.Between(db, h.tenant.ID, span).Select(store.SumsOf("drawn", "granted")).Scan(into).Error
	}
	if err := sum(period, &within); err != nil {
		return nil, err
	}
	if err := sum(models.Span{Start: period.End, End: models.Forever}, &later); err != nil {
		return nil, err
	}
	var entries []models.Entry
	if err := ledger.GrantEntries(db, h.tenant.ID).Where("at >= ? AND at < ?", period.Start, period.End).Find(&entries).Error; err != nil {
		return nil, err
	}
	now, _ := h.account.Balance.Total()
	summary := BalanceSummary{Used: within.Drawn, Refunded: within.Granted, Closing: now - later.BalanceChange()}
	summary.Opening = summary.Closing - within.BalanceChange()
	for _, entry := range entries {
		summary.add(&entry)
	}
	if len(h.closed) > 0 && period == h.nextToClose() {
		last, err := h.lastClosed(db)
		if err != nil {
			return nil, err
		}
		summary.follow(last.Document.Balance)
	}
	if summary == (BalanceSummary{}) {
		return nil, nil
	}
	return &summary, nil
}

// add moves a grant, an expiry or a withdrawal out of Refunded, which starts with every change but use.
func (b *BalanceSummary) add(entry *models.Entry) {
	b.Refunded -= entry.Granted
	switch {
	case entry.Kind == models.ExpiryEntry:
		b.Expired -= entry.Granted
	case entry.Kind == models.WithdrawalEntry:
		b.Withdrawn -= entry.Granted
	case entry.Detail.Grant.Paid > 0:
		b.Bought += entry.Granted
	default:
		b.Granted += entry.Granted
	}
}

// follow opens the summary with what the stored one before it closed with. That may be nil.
func (b *BalanceSummary) follow(before *BalanceSummary) {
	var closing budget.Money
	if before != nil {
		closing = before.Closing
	}
	b.Late = b.Opening - closing
	b.Opening = closing
}
