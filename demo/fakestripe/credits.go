package fakestripe

import (
	"fmt"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
)

// item is an invoice item. It waits for its subscription's next invoice.
type item struct {
	id, subscription, invoice string
	currency, description     string
	amount                    int64
	period                    budget.Window
	created                   time.Time
	metadata                  map[string]string
}

type note struct {
	id, invoice, currency string
	amount                int64
	created               time.Time
	metadata              map[string]string
}

// Credits returns the amounts of a customer's invoice items and of its credit notes, in minor units.
func (s *Stripe) Credits(customerID string) (items, notes []int64) {
	s.edit(customerID, func(c *customer) {
		for _, item := range c.items {
			items = append(items, item.amount)
		}
		for _, note := range c.notes {
			notes = append(notes, note.amount)
		}
	})
	return items, notes
}

// DeletePendingItems deletes the items that are on no invoice yet, as someone might in the Dashboard.
func (s *Stripe) DeletePendingItems(customerID string) {
	s.edit(customerID, func(c *customer) { c.items = slices.DeleteFunc(c.items, func(i *item) bool { return i.invoice == "" }) })
}

func (i *item) json() object {
	body := object{
		"id": i.id, "object": "invoiceitem", "subscription": i.subscription, "amount": i.amount, "currency": i.currency,
		"date": i.created.Unix(), "metadata": i.metadata,
	}
	if i.invoice != "" {
		body["invoice"] = i.invoice
	}
	return body
}

func (s *Stripe) createInvoiceItem(request call) answer {
	c, sub := s.subscriptionNamed(request.Form.Get("subscription"))
	switch {
	case sub == nil || !sub.isLive() || c.id != request.Customer():
		return invalid("The customer has no such active subscription.")
	case request.Form.Get("currency") != sub.Currency:
		return invalid("You cannot combine currencies on a single customer.")
	}
	added := &item{
		id: s.newID("ii"), subscription: sub.id, currency: sub.Currency, description: request.Form.Get("description"),
		amount: request.number("amount"), created: s.now(), metadata: request.metadata(),
		period: budget.Window{Start: time.Unix(request.number("period[start]"), 0), End: time.Unix(request.number("period[end]"), 0)},
	}
	c.items = append(c.items, added)
	return ok(added.json())
}

func (s *Stripe) listInvoiceItems(request call) answer {
	c := s.customer(request.Customer())
	if c == nil {
		return missing("customer", request.Customer())
	}
	var items []object
	for _, item := range slices.Backward(c.items) {
		items = append(items, item.json())
	}
	for _, sub := range c.subscriptions {
		for at, change := range sub.prorations {
			items = append(items, object{
				"id": fmt.Sprint("ii_", sub.id, "_", at), "object": "invoiceitem", "subscription": sub.id, "amount": change.amount, "currency": sub.Currency,
				"date": change.period.Start.Unix(), "proration": true, "period": object{"start": change.period.Start.Unix(), "end": change.period.End.Unix()},
			})
		}
	}
	return list(items)
}

func (s *Stripe) deleteInvoiceItem(request call) answer {
	for id := range s.customers {
		c := s.customer(id)
		if at := slices.IndexFunc(c.items, func(i *item) bool { return i.id == request.id && i.invoice == "" }); at >= 0 {
			c.items = slices.Delete(c.items, at, at+1)
			return ok(object{"id": request.id, "object": "invoiceitem", "deleted": true})
		}
	}
	return missing("pending invoice item", request.id)
}

func (n *note) json() object {
	return object{
		"id": n.id, "object": "credit_note", "number": "CN-" + n.id, "invoice": n.invoice, "status": "issued",
		"amount": n.amount, "currency": n.currency, "created": n.created.Unix(), "metadata": n.metadata,
	}
}

func (s *Stripe) createCreditNote(request call) answer {
	c, invoice := s.invoiceNamed(request.Form.Get("invoice"), request.live)
	amount := request.number("amount")
	switch {
	case c == nil || !invoice.Final:
		return invalid("A credit note needs a final invoice.")
	case amount <= 0 || amount > invoice.Total-invoice.Credited:
		return invalid("The credit note amount must be positive, and at most the remaining creditable amount.")
	case request.number("credit_amount")+request.number("refund_amount")+request.number("out_of_band_amount") != amount:
		return invalid("On a paid invoice, the refund, credit and out-of-band amounts must add up to the credit note's.")
	}
	added := &note{id: s.newID("cn"), invoice: invoice.ID, currency: invoice.currency, amount: amount, created: s.now(), metadata: request.metadata()}
	c.notes = append(c.notes, added)
	return ok(added.json())
}

func (s *Stripe) listCreditNotes(request call) answer {
	c := s.customer(request.Customer())
	if c == nil {
		return missing("customer", request.Customer())
	}
	var items []object
	for _, note := range slices.Backward(c.notes) {
		items = append(items, note.json())
	}
	return list(items)
}
