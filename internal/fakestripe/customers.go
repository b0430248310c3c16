package fakestripe

import (
	"cmp"
	"strings"
	"time"

	"github.com/farecap/farecap/budget"
)

// Subscription describes a customer's subscription. With only an Anchor it is active, monthly, in
// dollars, and has the metered price.
type Subscription struct {
	// Anchor is when its first period began.
	Anchor                     time.Time
	Status, Interval, Currency string
	// Unmetered leaves it with a flat fee alone.
	Unmetered bool
}

type customer struct {
	id           string
	deleted      bool
	subscription *Subscription
	metered      *price
	events       []Event
}

// AddCustomer adds a customer with no subscription.
func (s *Stripe) AddCustomer(id string) { s.edit(id, func(*customer) {}) }

// DeleteCustomer leaves only the marker that Stripe keeps of a deleted customer.
func (s *Stripe) DeleteCustomer(id string) {
	s.edit(id, func(c *customer) { c.deleted, c.subscription = true, nil })
}

// Subscribe adds a customer whose monthly, metered subscription began at anchor.
func (s *Stripe) Subscribe(id string, anchor time.Time) {
	s.SetSubscription(id, Subscription{Anchor: anchor})
}

// SetSubscription gives a customer, new or not, this subscription in place of any other.
func (s *Stripe) SetSubscription(id string, sub Subscription) {
	sub.Anchor = sub.Anchor.UTC().Truncate(time.Second)
	sub.Status, sub.Interval, sub.Currency = cmp.Or(sub.Status, "active"), cmp.Or(sub.Interval, "month"), cmp.Or(sub.Currency, "usd")
	s.edit(id, func(c *customer) {
		c.deleted, c.subscription, c.metered = false, &sub, nil
		if !sub.Unmetered && len(s.prices) > 0 {
			c.metered = s.prices[0]
		}
	})
}

func (s *Stripe) edit(id string, change func(*customer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.customers[id] == nil {
		s.customers[id] = &customer{id: id}
	}
	change(s.customers[id])
}

func (sub *Subscription) period(at time.Time) budget.Window {
	if at.Before(sub.Anchor) {
		at = sub.Anchor
	}
	return budget.Calendar{Zone: time.UTC, Anchor: sub.Anchor}.Month(at)
}

func (s *Stripe) getCustomer(id string) answer {
	c := s.customers[id]
	if c == nil {
		return missing("customer", id)
	}
	return ok(object{"id": id, "object": "customer", "deleted": c.deleted})
}

func (s *Stripe) listSubscriptions(request call) answer {
	c := s.customers[request.Customer()]
	if c == nil {
		return missing("customer", request.Customer())
	}
	sub := c.subscription
	if sub == nil || sub.Status == "canceled" {
		return list(nil)
	}
	fee := price{ID: "price_fee", Currency: sub.Currency, Interval: sub.Interval, UnitAmount: "14900"}
	items := []object{{"id": "si_fee_" + c.id, "price": fee.json()}}
	if c.metered != nil {
		items = append(items, object{"id": "si_usage_" + c.id, "price": c.metered.json()})
	}
	period := sub.period(s.now())
	return list([]object{{
		"id": "sub_" + c.id, "object": "subscription", "customer": c.id, "status": sub.Status, "currency": sub.Currency,
		"billing_cycle_anchor": sub.Anchor.Unix(), "current_period_start": period.Start.Unix(), "current_period_end": period.End.Unix(),
		"items": listOf(items),
	}})
}

func (s *Stripe) addItem(request call) answer {
	c := s.customers[strings.TrimPrefix(request.Form.Get("subscription"), "sub_")]
	if c == nil || c.subscription == nil {
		return missing("subscription", request.Form.Get("subscription"))
	}
	for _, p := range s.prices {
		switch {
		case p.ID != request.Form.Get("price"):
		case c.metered != nil, p.Currency != c.subscription.Currency, p.Interval != c.subscription.Interval:
			return invalid("The price %s can't be added to this subscription.", p.ID)
		default:
			c.metered = p
			return ok(object{"id": "si_usage_" + c.id, "object": "subscription_item", "price": p.json()})
		}
	}
	return missing("price", request.Form.Get("price"))
}
