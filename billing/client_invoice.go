package billing

import (
	"context"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/models"
)

// invoices lists a customer's invoices that were created since a time, newest first.
func (c *client) invoices(ctx context.Context, customer string, since models.Time) ([]*stripe.Invoice, error) {
	return all[stripe.Invoice](ctx, c, func() *stripe.Iter {
		params := &stripe.InvoiceListParams{ListParams: listing(ctx), Customer: &customer}
		if since > 0 {
			params.CreatedRange = createdSince(since)
		}
		return c.api.Invoices.List(params).Iter
	})
}

func (c *client) itemsOf(ctx context.Context, invoice *stripe.Invoice) ([]*stripe.InvoiceLineItem, error) {
	if invoice.Lines != nil && !invoice.Lines.HasMore {
		return invoice.Lines.Data, nil
	}
	return all[stripe.InvoiceLineItem](ctx, c, func() *stripe.Iter {
		return c.api.Invoices.ListLines(&stripe.InvoiceListLinesParams{ListParams: listing(ctx), Invoice: &invoice.ID}).Iter
	})
}

func (c *client) invoice(ctx context.Context, id string) (*stripe.Invoice, error) {
	return get(ctx, c, func(params stripe.Params) (*stripe.Invoice, string, error) {
		invoice, err := c.api.Invoices.Get(id, &stripe.InvoiceParams{Params: params})
		return invoice, invoice.ID, err
	})
}

// netAmount returns a line's amount after discounts and before tax.
func netAmount(line *stripe.InvoiceLineItem) int64 {
	amount := line.Amount
	for _, discount := range line.DiscountAmounts {
		amount -= discount.Amount
	}
	for _, tax := range line.TaxAmounts {
		if tax.Inclusive {
			amount -= tax.Amount
		}
	}
	return amount
}

func periodOf(line *stripe.InvoiceLineItem) models.Span {
	if line.Period == nil {
		return models.Span{}
	}
	return models.Span{Start: fromUnix(line.Period.Start), End: fromUnix(line.Period.End)}
}
