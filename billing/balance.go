package billing

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Balance puts every dollar that a tenant has ever owed into one state.
type Balance struct {
	Owed     budget.Money `json:"owed_usd" doc:"Before credits"`
	Credited budget.Money `json:"credited_usd"`

	Waiting  budget.Money `json:"waiting_usd" doc:"Not accepted by Stripe yet"`
	Sent     budget.Money `json:"sent_usd" doc:"Accepted by Stripe, and on no final invoice yet"`
	Invoiced budget.Money `json:"invoiced_usd"`
	Excluded
	// UnappliedCredit is not in Stripe yet. CreditSent is there as invoice items and credit notes.
	UnappliedCredit budget.Money `json:"unapplied_credit_usd"`
	CreditSent      budget.Money `json:"credit_sent_usd" doc:"As invoice items and credit notes"`
}

// Unexplained returns what the states lack of what is owed. It is zero unless the books are damaged.
func (b Balance) Unexplained() budget.Money {
	return b.Owed - b.Credited - (b.Waiting + b.Sent + b.Invoiced + b.total() - b.UnappliedCredit - b.CreditSent)
}

// Balance returns a tenant's balance, for an admin.
func (s *Service) Balance(ctx context.Context, actor models.Actor, tenantID int64) (balance Balance, err error) {
	connection, err := s.Connection(ctx, actor)
	if err != nil {
		return balance, err
	}
	err = s.store.Snapshot(ctx, func(db *gorm.DB) error {
		b, err := loadBook(db, connection.Live, tenantID)
		if err == nil {
			balance, err = b.balance(db, s.now())
		}
		return err
	})
	return balance, err
}

func (b *book) balance(db *gorm.DB, now models.Time) (Balance, error) {
	pending, err := b.claim(db, now)
	if err != nil {
		return Balance{}, err
	}
	balance := Balance{
		Owed: b.owed(), Credited: b.account.Credited, UnappliedCredit: pending.after.unappliedCredit(),
		Waiting: pending.value() + max(pending.after.cursor.Carry, 0),
	}
	var (
		batches []*Batch
		credits []stripeCredit
		lines   []InvoiceLine
	)
	own := func() *gorm.DB { return db.Where("tenant_id = ? AND live = ?", b.tenant.ID, b.cursor.Live) }
	balance.Excluded, err = pending.after.excludedBefore(db, models.Forever)
	if err == nil {
		err = own().Select("customer, state, stamp, value").Find(&batches).Error
	}
	if err == nil {
		err = own().Select("state, " + store.SumsOf("value")).Group("state").Find(&credits).Error
	}
	if err == nil {
		err = db.Find(&lines, "customer IN ? AND live = ? AND billed <> batched", customerIDs(&b.tenant), b.cursor.Live).Error
	}
	for _, batch := range batches {
		switch {
		case batch.in(Ready, Uncertain, Held):
			balance.Waiting += batch.Value
		case !batch.sent():
		case batch.Stamp < b.customers[batch.Customer].InvoicedTo:
			balance.Invoiced += batch.Value
		default:
			balance.Sent += batch.Value
		}
	}
	for _, line := range lines { // A decision has moved the difference to what is waiting or written off.
		balance.Invoiced -= line.Batched - line.Billed
		if line.Verdict != Resolved {
			balance.Sent += line.Batched - line.Billed
		}
	}
	for _, credit := range credits {
		switch credit.State {
		case creditSending, creditHeld:
			balance.UnappliedCredit += credit.Value
		case creditPending, creditApplied:
			balance.CreditSent += credit.Value
		case creditReturned:
		}
	}
	return balance, err
}
