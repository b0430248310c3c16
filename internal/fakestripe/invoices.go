package fakestripe

import (
	"fmt"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
)

// grace is how long a renewal's invoice stays a draft. Usage that comes later is never billed.
const grace = time.Hour

// Invoice is the metered line of a renewal's invoice.
type Invoice struct {
	ID     string
	Period budget.Window
	// Quantity is in micro-dollars.
	Quantity int64
	Final    bool
}

// Invoices gives a customer's invoices so far, in test mode or live, oldest first.
func (s *Stripe) Invoices(customerID string, live bool) []Invoice {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.invoices(s.customers[customerID], live)
}

func (s *Stripe) invoices(c *customer, live bool) (invoices []Invoice) {
	if c == nil || c.subscription == nil || c.metered == nil {
		return nil
	}
	sub := c.subscription
	for period := sub.period(sub.Anchor); !period.End.After(s.now()); period = sub.period(period.End) {
		final := period.End.Add(grace)
		invoices = append(invoices, Invoice{
			ID: fmt.Sprintf("in_%s_%d", c.id, len(invoices)+1), Period: period, Final: !s.now().Before(final),
			Quantity: c.sum(live, period.Start, period.End, func(e Event) bool { return e.Received.Before(final) }),
		})
	}
	return invoices
}

func (s *Stripe) listInvoices(request call) answer {
	c := s.customers[request.Customer()]
	var items []object
	for at, invoice := range s.invoices(c, request.live) {
		created, status := invoice.Period.End.Unix(), "draft"
		if created < request.number("created[gte]") {
			continue
		}
		if invoice.Final {
			status = "paid"
		}
		line := object{
			"id": "il_" + invoice.ID, "object": "line_item", "price": c.metered.json(), "quantity": invoice.Quantity,
			"period": object{"start": invoice.Period.Start.Unix(), "end": created},
		}
		items = append(items, object{
			"id": invoice.ID, "object": "invoice", "number": fmt.Sprintf("FAKE-%04d", at+1), "customer": c.id, "created": created,
			"status": status, "billing_reason": "subscription_cycle", "lines": listOf([]object{line}),
		})
	}
	slices.Reverse(items)
	return list(items)
}
