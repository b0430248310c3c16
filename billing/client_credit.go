package billing

import (
	"context"
	"fmt"
	"strconv"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/budget"
)

// The metadata by which Farecap knows its invoice items and credit notes, even after a restore.
const (
	identifierKey = "farecap_id"
	tenantKey     = "farecap_tenant"
	nanoUSDKey    = "farecap_nano_usd"
)

func (c *stripeCredit) metadata() map[string]string {
	return map[string]string{
		identifierKey: c.Identifier, tenantKey: strconv.FormatInt(c.TenantID, 10), nanoUSDKey: strconv.FormatInt(int64(c.Value), 10),
	}
}

// creditFrom reads the metadata back. It returns nil for an object that is not Farecap's.
func creditFrom(metadata map[string]string) *stripeCredit {
	tenantID, tenantErr := strconv.ParseInt(metadata[tenantKey], 10, 64)
	value, valueErr := strconv.ParseInt(metadata[nanoUSDKey], 10, 64)
	if tenantErr != nil || valueErr != nil || metadata[identifierKey] == "" {
		return nil
	}
	return &stripeCredit{Identifier: metadata[identifierKey], TenantID: tenantID, Value: budget.Money(value), State: creditApplied}
}

// credits lists Farecap's invoice items for a customer, and perhaps its credit notes, newest first.
// The same list has the prorations that wait for an invoice.
func (c *client) credits(ctx context.Context, customer string, withNotes bool) (credits []*stripeCredit, prorations []proration, err error) {
	add := func(metadata map[string]string, id string, amount Amount, created int64) *stripeCredit {
		credit := creditFrom(metadata)
		if credit == nil {
			return &stripeCredit{}
		}
		credit.Live = c.live
		credit.Customer = customer
		credit.StripeID = id
		credit.Amount = amount
		credit.Created = fromUnix(created)
		credits = append(credits, credit)
		return credit
	}
	items, err := all[stripe.InvoiceItem](ctx, c, func() *stripe.Iter {
		return c.api.InvoiceItems.List(&stripe.InvoiceItemListParams{ListParams: listing(ctx), Customer: &customer}).Iter
	})
	for _, item := range items {
		if item.Proration && item.Invoice == nil && item.Period != nil {
			prorations = append(prorations, proration{At: fromUnix(item.Period.Start), Minor: item.Amount})
		}
		credit := add(item.Metadata, item.ID, Amount{string(item.Currency), -item.Amount}, item.Date)
		if item.Invoice == nil {
			credit.State = creditPending
		}
		if item.Subscription != nil {
			credit.Subscription = item.Subscription.ID
		}
	}
	if err != nil || !withNotes {
		return credits, prorations, err
	}
	notes, err := all[stripe.CreditNote](ctx, c, func() *stripe.Iter {
		return c.api.CreditNotes.List(&stripe.CreditNoteListParams{ListParams: listing(ctx), Customer: &customer}).Iter
	})
	for _, note := range notes {
		if note.Invoice != nil && note.Status != stripe.CreditNoteStatusVoid {
			add(note.Metadata, note.ID, Amount{string(note.Currency), note.Amount}, note.Created).Invoice = note.Invoice.ID
		}
	}
	return credits, prorations, err
}

// createCredit makes the invoice item or the credit note, and returns its id and state.
func (c *client) createCredit(ctx context.Context, credit *stripeCredit) (*stripeCredit, error) {
	created := &stripeCredit{State: creditPending}
	post := c.postItem
	if credit.isNote() {
		created.State = creditApplied
		post = c.postNote
	}
	id, err := c.createWithKey(ctx, fmt.Sprint(credit.Identifier, ":", credit.KeyNumber), func(params stripe.Params) (string, error) {
		return post(params, credit)
	})
	created.StripeID = id
	return created, err
}

func (c *client) postItem(params stripe.Params, credit *stripeCredit) (string, error) {
	given := credit.Created.Time().Unix()
	request := &stripe.InvoiceItemParams{
		Params: params, Customer: &credit.Customer, Subscription: &credit.Subscription, Metadata: credit.metadata(),
		Currency: &credit.Amount.Currency, Amount: new(-credit.Amount.Minor), Description: new("Credit"),
		Period: &stripe.InvoiceItemPeriodParams{Start: &given, End: &given},
	}
	if credit.Value < 0 {
		request.Description = new("Credit reversed")
	}
	if credit.TaxBehavior != "" {
		request.TaxBehavior = &credit.TaxBehavior
	}
	item, err := c.api.InvoiceItems.New(request)
	return item.ID, err
}

// postNote puts the amount of a paid invoice on the customer's balance. Whether to refund it is a person's choice.
func (c *client) postNote(params stripe.Params, credit *stripeCredit) (string, error) {
	request := &stripe.CreditNoteParams{Params: params, Invoice: &credit.Invoice, Amount: &credit.Amount.Minor, Metadata: credit.metadata()}
	if credit.InvoicePaid {
		request.CreditAmount = &credit.Amount.Minor
	}
	note, err := c.api.CreditNotes.New(request)
	return note.ID, err
}

func (c *client) deleteItem(ctx context.Context, id string) error {
	return c.retry(ctx, func() error {
		deleted, err := c.api.InvoiceItems.Del(id, &stripe.InvoiceItemParams{Params: stripe.Params{Context: ctx}})
		if err == nil && !deleted.Deleted {
			return errNoEcho
		}
		return err
	})
}

// creditNotesFor spreads an amount over a customer's final invoices, newest first, up to what each can still be credited.
// It returns nothing while the last invoice is still a draft.
func (c *client) creditNotesFor(ctx context.Context, customer string, amount Amount) (notes []*stripeCredit, err error) {
	invoices, err := c.invoices(ctx, customer, 0)
	if err != nil || len(invoices) > 0 && invoices[0].Status == stripe.InvoiceStatusDraft {
		return nil, err
	}
	for _, invoice := range invoices {
		paid := invoice.Status == stripe.InvoiceStatusPaid
		creditable := invoice.AmountRemaining
		if paid {
			creditable = invoice.Total - invoice.PrePaymentCreditNotesAmount - invoice.PostPaymentCreditNotesAmount
		}
		minor := min(creditable, amount.Minor)
		if minor > 0 && string(invoice.Currency) == amount.Currency && (paid || invoice.Status == stripe.InvoiceStatusOpen) {
			notes = append(notes, &stripeCredit{Invoice: invoice.ID, InvoicePaid: paid, Amount: Amount{amount.Currency, minor}})
			amount.Minor -= minor
		}
	}
	return notes, nil
}
