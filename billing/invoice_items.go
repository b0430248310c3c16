package billing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v76"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// ItemKind is what a line of an invoice bills.
type ItemKind string

// The kinds. OtherItem is anything else on a subscription's invoice, such as an item added in the Dashboard.
const (
	FeeItem    ItemKind = "fee"
	UsageItem  ItemKind = "usage"
	CreditItem ItemKind = "credit"
	OtherItem  ItemKind = "other"
)

// InvoiceItem is a line of a final invoice, or a credit note. It goes on the first statement that closes after At.
type InvoiceItem struct {
	ID          int64  `gorm:"primaryKey" json:"-"`
	TenantID    int64  `json:"-"`
	Live        bool   `json:"-"`
	StatementID int64  `json:"-"`
	Customer    string `json:"-"`

	Invoice     string      `json:"invoice"`
	Number      string      `json:"number"`
	Line        string      `json:"line"`
	Kind        ItemKind    `json:"kind"`
	Description string      `json:"description"`
	At          models.Time `json:"at"`
	// Amount is after discounts and before tax. Value is the dollars of charge that usage or credit stands for.
	Amount Amount       `gorm:"embedded" json:"amount"`
	Value  budget.Money `json:"value"`
}

// maxMonthLength is how long before a link a fee may have been invoiced and still be on the first statement.
const maxMonthLength = 31 * 24 * time.Hour

// itemOf describes a line for the tenant's statements. It reports false for one from a time when the tenant was not linked.
func (v *visit) itemOf(invoice *stripe.Invoice, line *stripe.InvoiceLineItem, billed budget.Money) (InvoiceItem, bool) {
	period := periodOf(line)
	item := InvoiceItem{
		TenantID: v.owner.ID, Live: v.customer.Live, Customer: v.customer.ID, Invoice: invoice.ID, Number: invoice.Number, Line: line.ID, Kind: OtherItem,
		Description: models.Storable(line.Description, maxMessageLength), At: period.Start, Amount: Amount{string(invoice.Currency), netAmount(line)},
	}
	if credit := creditFrom(line.Metadata); credit != nil {
		item.Kind = CreditItem
		item.Value = -credit.Value
		item.TenantID = credit.TenantID
		return item, credit.TenantID == v.owner.ID || v.creditedTenants[credit.TenantID]
	}
	switch {
	case onMeter(line.Price, v.meter):
		item.Kind = UsageItem
		item.At = period.End - 1
		item.Value = billed
	case isFixed(line.Price):
		item.Kind = FeeItem
	}
	period.End = max(period.End, period.Start+1)
	linked := slices.ContainsFunc(v.owner.Links(), func(link models.Link) bool {
		standing := link.Span()
		if item.Value != 0 {
			standing.End = models.Forever // A batch can reach Stripe after its link has ended.
		} else if link.Mistaken {
			return false
		}
		return link.Customer == v.customer.ID && standing.Overlaps(period) && item.At >= link.Since.Add(-maxMonthLength)
	})
	return item, linked && invoice.Subscription != nil
}

// shareOut splits a usage line among the tenants whose batches it bills. There is more than one if the customer
// was moved from one tenant to another during the period.
func (v *visit) shareOut(ctx context.Context, item InvoiceItem, period models.Span) ([]InvoiceItem, error) {
	if item.Kind != UsageItem {
		return []InvoiceItem{item}, nil
	}
	batches, err := v.stampedIn(ctx, period)
	batches = slices.DeleteFunc(batches, func(b *Batch) bool { return !b.sent() && !b.inDoubt() })
	byTenant := groupBy(batches, func(b *Batch) int64 { return b.TenantID })
	delete(byTenant, item.TenantID)
	if err != nil || len(byTenant) == 0 {
		return []InvoiceItem{item}, err
	}
	var stored int64
	err = v.store.Read.WithContext(ctx).Model(&InvoiceItem{}).Where("live = ? AND invoice = ? AND line = ?", item.Live, item.Invoice, item.Line).Count(&stored).Error
	if err != nil || stored > 0 {
		return nil, err
	}
	whole := totalValue(batches)
	rest := item
	var parts []InvoiceItem
	for _, tenantID := range slices.Sorted(maps.Keys(byTenant)) {
		share := totalValue(byTenant[tenantID])
		part := item
		part.TenantID = tenantID
		part.Line = fmt.Sprint(item.Line, " ", tenantID)
		part.Value = budget.Prorate(item.Value, share, whole)
		part.Amount.Minor = int64(budget.Prorate(budget.Money(item.Amount.Minor), share, whole))
		rest.Value -= part.Value
		rest.Amount.Minor -= part.Amount.Minor
		parts = append(parts, part)
	}
	return append(parts, rest), nil
}

func createNew[T any](tx *gorm.DB, rows []T) error {
	if len(rows) == 0 {
		return nil
	}
	return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(rows).Error
}

// recordNote puts a credit note on the tenant's open statement. An invoice item gets there by its invoice.
func recordNote(tx *gorm.DB, credit *stripeCredit) error {
	if !credit.isNote() {
		return nil
	}
	return createNew(tx, []InvoiceItem{{
		TenantID: credit.TenantID, Live: credit.Live, Customer: credit.Customer, Invoice: credit.Invoice, Line: credit.StripeID, Kind: CreditItem, Description: "Credit note",
		At: credit.Created, Amount: Amount{credit.Amount.Currency, -credit.Amount.Minor}, Value: -credit.Value,
	}})
}

// Payment is how an invoice stands in Stripe now.
type Payment struct {
	ID, Number string
	// Status is draft, open, paid, uncollectible or void.
	Status string
	// Total includes tax. Due also has the customer's balance in it.
	Total, Tax, Due, Paid, Remaining Amount
	// URL and PDF are Stripe's links, which expire.
	URL, PDF string
}

// Payment reads one of a tenant's invoices from Stripe. Its status changes and its links expire, so neither is stored.
func (s *Service) Payment(ctx context.Context, actor models.Actor, tenantID int64, invoiceID string) (Payment, error) {
	if err := actor.Read(tenantID); err != nil {
		return Payment{}, err
	}
	stripe, err := s.client(ctx)
	if err != nil {
		return Payment{}, models.Errorf(models.Conflict, "The invoice can't be read, since this server has no Stripe key.")
	}
	var lines int64
	invoiceID = models.Storable(invoiceID, models.MaxNameLength)
	own := s.store.Read.WithContext(ctx).Model(&InvoiceItem{}).Where("live = ? AND invoice = ? AND tenant_id = ?", stripe.live, invoiceID, tenantID)
	if err = own.Count(&lines).Error; err != nil || lines == 0 {
		return Payment{}, cmp.Or(err, error(models.Errorf(models.NotFound, "There is no such invoice.")))
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	invoice, err := stripe.invoice(ctx, invoiceID)
	switch {
	case err != nil && !actor.IsAdmin():
		return Payment{}, models.Errorf(models.ProviderUnreachable, "The invoice can't be read from Stripe just now. Try again shortly.")
	case err != nil:
		return Payment{}, err
	}
	amount := func(minor int64) Amount { return Amount{string(invoice.Currency), minor} }
	return Payment{
		ID: invoice.ID, Number: invoice.Number, Status: string(invoice.Status), Total: amount(invoice.Total), Tax: amount(invoice.Tax),
		Due: amount(invoice.AmountDue), Paid: amount(invoice.AmountPaid), Remaining: amount(invoice.AmountRemaining),
		URL: invoice.HostedInvoiceURL, PDF: invoice.InvoicePDF,
	}, nil
}
