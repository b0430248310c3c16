package billing

import (
	"context"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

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
