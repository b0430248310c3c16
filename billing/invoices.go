package billing

import (
	"context"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v76"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// A renewal's invoice stays a draft for an hour by default, and for 72 at most.
const (
	shortestDraft = time.Hour
	longestDraft  = 96 * time.Hour
)

// Verdict is how an invoice line compares with the batches stamped in its period.
type Verdict string

// The verdicts. A line is Unsettled while one of its batches is in doubt, and Resolved once a person has decided.
const (
	Unsettled Verdict = "waiting"
	Agrees    Verdict = "agrees"
	Differs   Verdict = "differs"
	Resolved  Verdict = "resolved"
)

// isUndecided repeats the condition of the index invoice_lines_open word for word.
const isUndecided = "verdict IN ('waiting', 'differs')"

// InvoiceLine is the metered line of a final invoice: the only proof that usage was billed.
type InvoiceLine struct {
	ID       int64 `gorm:"primaryKey"`
	Customer string
	Live     bool
	// Invoice and Number are empty for a period that had batches and got no invoice.
	Invoice, Number string
	Period          models.Span `gorm:"embedded;embeddedPrefix:period_"`
	Billed, Batched budget.Money
	Verdict         Verdict
}

// invoiceLines gives the metered lines of a customer's final invoices, and whether one is still a draft.
func (c *client) invoiceLines(ctx context.Context, meter, customer string, since models.Time) (lines []InvoiceLine, draft bool, err error) {
	invoices, err := all[stripe.Invoice](ctx, c, func() *stripe.Iter {
		created := &stripe.RangeQueryParams{GreaterThanOrEqual: since.Time().Unix()}
		return c.api.Invoices.List(&stripe.InvoiceListParams{ListParams: listing(ctx), Customer: &customer, CreatedRange: created}).Iter
	})
	for _, invoice := range invoices {
		draft = draft || invoice.Status == stripe.InvoiceStatusDraft
		// A threshold invoice is paid on account: the renewal's line has the whole period's quantity again.
		if invoice.Status == stripe.InvoiceStatusDraft || invoice.BillingReason == stripe.InvoiceBillingReasonSubscriptionThreshold {
			continue
		}
		items, err := c.itemsOf(ctx, invoice)
		if err != nil {
			return nil, false, err
		}
		for _, item := range items {
			if onMeter(item.Price, meter) && item.Period != nil && item.Amount >= 0 && fromUnix(item.Period.End) > since {
				lines = append(lines, InvoiceLine{
					Customer: customer, Live: c.live, Invoice: invoice.ID, Number: invoice.Number, Verdict: Unsettled,
					Period: models.Span{Start: fromUnix(item.Period.Start), End: fromUnix(item.Period.End)}, Billed: budget.Money(item.Quantity) * Unit,
				})
			}
		}
	}
	return lines, draft, err
}

func (c *client) itemsOf(ctx context.Context, invoice *stripe.Invoice) ([]*stripe.InvoiceLineItem, error) {
	if invoice.Lines != nil && !invoice.Lines.HasMore {
		return invoice.Lines.Data, nil
	}
	return all[stripe.InvoiceLineItem](ctx, c, func() *stripe.Iter {
		return c.api.Invoices.ListLines(&stripe.InvoiceListLinesParams{ListParams: listing(ctx), Invoice: &invoice.ID}).Iter
	})
}

// lastRenewal is the end of the latest period that is over.
func (c *customer) lastRenewal(now models.Time) models.Time {
	if now >= c.Period.End {
		return c.Period.End
	}
	return c.Period.Start
}

func (v *visit) checkInvoices(ctx context.Context) error {
	if err := v.readInvoices(ctx); err != nil {
		return err
	}
	var lines []*InvoiceLine
	if err := v.own(ctx).Where(isUndecided).Find(&lines).Error; err != nil {
		return err
	}
	for _, line := range lines {
		if err := v.judge(ctx, line); err != nil {
			return err
		}
	}
	return nil
}

// readInvoices asks Stripe only when a period with batches in it has ended since it last did.
func (v *visit) readInvoices(ctx context.Context) error {
	c, now := &v.customer, v.now()
	unread := models.Span{Start: c.InvoicedTo, End: c.lastRenewal(now)}
	if unread.Start >= unread.End || now < unread.End.Add(shortestDraft) || c.Misfit == NoCustomer {
		return nil
	}
	batches, err := v.stampedIn(ctx, unread)
	if err != nil {
		return err
	}
	if len(batches) == 0 {
		c.InvoicedTo = unread.End
		return nil
	}
	lines, draft, err := v.stripe.invoiceLines(ctx, v.meter, c.ID, unread.Start)
	if err == nil && len(lines) == 0 && !draft && now > unread.End.Add(longestDraft) {
		lines = []InvoiceLine{{Customer: c.ID, Live: c.Live, Period: unread, Verdict: Unsettled}}
	}
	if err != nil || len(lines) == 0 {
		return err
	}
	err = v.commit(ctx, func(tx *gorm.DB) error { return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(lines).Error })
	for _, line := range lines {
		if err == nil {
			c.InvoicedTo = max(c.InvoicedTo, line.Period.End)
		}
	}
	return err
}

func (v *visit) judge(ctx context.Context, line *InvoiceLine) error {
	batches, err := v.stampedIn(ctx, line.Period)
	if err != nil {
		return err
	}
	before := *line
	line.Batched = sum(batches, func(b *Batch) bool { return b.inStripe() || b.State == Accepted })
	switch {
	case line.Batched == line.Billed:
		line.Verdict = Agrees
	case slices.ContainsFunc(batches, (*Batch).inDoubt), v.customer.Difference != 0:
		line.Verdict = Unsettled
	default:
		line.Verdict = Differs
	}
	if *line == before {
		return nil
	}
	return v.commit(ctx, func(tx *gorm.DB) error { return tx.Save(line).Error })
}
