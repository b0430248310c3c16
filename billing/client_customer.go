package billing

import (
	"context"
	"net/http"
	"time"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// subscription is what Farecap needs to know of a customer's subscription.
type subscription struct {
	ID     string
	Misfit Misfit
	Period models.Span
	Anchor models.Time
	// Metered is when the metered price was added. Usage stamped earlier may go unbilled.
	Metered models.Time
}

// monthAnchor is the anchor for the tenant's months, or 0 if the subscription has none to follow.
func (s subscription) monthAnchor() models.Time {
	if !s.Misfit.nearerThan(NotMonthly) {
		return 0
	}
	return s.Anchor
}

// subscription finds the customer's subscription that bills the meter, or the one that comes nearest.
func (c *client) subscription(ctx context.Context, meter, customer string) (subscription, error) {
	if exists, err := c.customerExists(ctx, customer); err != nil || !exists {
		return subscription{Misfit: NoCustomer}, err
	}
	found, err := all[stripe.Subscription](ctx, c, func() *stripe.Iter {
		return c.api.Subscriptions.List(&stripe.SubscriptionListParams{ListParams: listing(ctx), Customer: &customer}).Iter
	})
	best, billing := subscription{Misfit: NoSubscription}, 0
	for _, one := range found {
		candidate := describe(one, meter)
		if candidate.Misfit == Fits {
			billing++
		}
		if candidate.Misfit.nearerThan(best.Misfit) {
			best = candidate
		}
	}
	if billing > 1 {
		best.Misfit = MeteredTwice
	}
	return best, err
}

func (c *client) customerExists(ctx context.Context, id string) (exists bool, err error) {
	err = c.retry(ctx, func() error {
		customer, err := c.api.Customers.Get(id, &stripe.CustomerParams{Params: stripe.Params{Context: ctx}})
		switch {
		case statusOf(err) == http.StatusNotFound:
			return nil
		case err != nil:
			return err
		case customer.ID == "":
			return errNoEcho
		}
		exists = !customer.Deleted
		return nil
	})
	return exists, err
}

func describe(sub *stripe.Subscription, meter string) subscription {
	described := subscription{
		ID: sub.ID, Anchor: fromUnix(sub.BillingCycleAnchor),
		Period: models.Span{Start: fromUnix(sub.CurrentPeriodStart), End: fromUnix(sub.CurrentPeriodEnd)},
	}
	var shown *stripe.Price
	if sub.Items != nil {
		for _, item := range sub.Items.Data {
			if onMeter(item.Price, meter) {
				shown, described.Metered = item.Price, fromUnix(item.Created)
				break
			}
			shown = item.Price
		}
	}
	described.Misfit = misfitOf(sub, shown, meter)
	// In a trial, or after a change of date, the anchor is not the start of a period like this one.
	calendar := budget.Calendar{Zone: time.UTC, Anchor: described.Anchor.Time()}
	if start := described.Period.Start.Time(); described.Anchor == 0 || !calendar.Month(start).Start.Equal(start) {
		described.Anchor = described.Period.Start
	}
	return described
}

// misfitOf judges a subscription by its price on the meter, or by any other if it has none.
func misfitOf(sub *stripe.Subscription, price *stripe.Price, meter string) Misfit {
	switch {
	case sub.Status == stripe.SubscriptionStatusCanceled, sub.Status == stripe.SubscriptionStatusIncompleteExpired:
		return NoSubscription
	case price != nil && !inDollars(price):
		return NotDollars
	case price != nil && !monthly(price):
		return NotMonthly
	case !onMeter(price, meter):
		return Unmetered
	case !atUnitPrice(price):
		return WrongPrice
	case sub.Status == stripe.SubscriptionStatusTrialing:
		return InTrial
	case sub.PauseCollection != nil, sub.Status != stripe.SubscriptionStatusActive && sub.Status != stripe.SubscriptionStatusPastDue:
		return NotCollecting
	case sub.CurrentPeriodStart == 0 || sub.CurrentPeriodEnd == 0:
		return NoPeriod
	}
	return Fits
}

func onMeter(price *stripe.Price, meter string) bool {
	return meter != "" && price != nil && price.Recurring != nil && price.Recurring.Meter == meter
}

func inDollars(price *stripe.Price) bool {
	return price.Currency == "" || price.Currency == stripe.CurrencyUSD
}

func monthly(price *stripe.Price) bool {
	every := price.Recurring
	return every == nil || every.Interval == "" || every.Interval == stripe.PriceRecurringIntervalMonth && every.IntervalCount <= 1
}

// centsPerUnit is a float only because stripe-go's field is one. It is compared, never computed with.
const centsPerUnit = 0.0001

func atUnitPrice(price *stripe.Price) bool {
	stated := price.UnitAmountDecimal != 0 || price.BillingScheme != ""
	return !stated || price.UnitAmountDecimal == centsPerUnit && price.TransformQuantity == nil
}
