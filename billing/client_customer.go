package billing

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// subscription is what Farecap needs to know of a customer's subscription.
type subscription struct {
	ID                  string
	SubscriptionProblem SubscriptionProblem
	Period              models.Span
	Anchor              models.Time
	// Metered is when the metered price was added. Usage stamped earlier may go unbilled.
	Metered models.Time
	Trial   models.Span
	Pricing pricing
	// TaxBehavior is the metered price's, for credits to copy.
	TaxBehavior string
	// raw is the subscription itself, and all are the customer's that have not ended.
	raw *stripe.Subscription
	all []*stripe.Subscription
}

// isMetered reports whether the subscription bills usage, now or after its trial.
func (s subscription) isMetered() bool {
	return s.SubscriptionProblem == Fits || s.SubscriptionProblem == InTrial
}

func (s subscription) has(id string) bool {
	return slices.ContainsFunc(s.all, func(sub *stripe.Subscription) bool { return sub.ID == id })
}

// monthAnchor is the anchor for the tenant's months, or 0 if the subscription has none to follow.
func (s subscription) monthAnchor() models.Time {
	if !s.SubscriptionProblem.nearerThan(NotMonthly) {
		return 0
	}
	return s.Anchor
}

// subscription finds the customer's subscription that bills the meter, or the one that comes nearest.
func (c *client) subscription(ctx context.Context, meter, customer string) (subscription, error) {
	if exists, err := c.customerExists(ctx, customer); err != nil || !exists {
		return subscription{SubscriptionProblem: NoCustomer}, err
	}
	found, err := c.subscriptions(ctx, customer)
	if err != nil {
		return subscription{}, err
	}
	found = slices.DeleteFunc(found, hasEnded)
	best := subscription{SubscriptionProblem: NoSubscription}
	billed := 0
	for _, one := range found {
		billed += timesBilled(one, meter)
		if candidate := describe(one, meter); candidate.SubscriptionProblem.nearerThan(best.SubscriptionProblem) {
			best = candidate
		}
	}
	if billed > 1 && best.SubscriptionProblem.nearerThan(MeteredTwice) {
		best.SubscriptionProblem = MeteredTwice
	}
	best.all = found
	best.Pricing, err = c.pricing(ctx, found, meter)
	return best, err
}

// subscriptions returns each with all its items, of which Stripe embeds only the first page.
func (c *client) subscriptions(ctx context.Context, customer string) ([]*stripe.Subscription, error) {
	found, err := all[stripe.Subscription](ctx, c, func() *stripe.Iter {
		return c.api.Subscriptions.List(&stripe.SubscriptionListParams{ListParams: listing(ctx), Customer: &customer}).Iter
	})
	for _, sub := range found {
		sub.Items = cmp.Or(sub.Items, &stripe.SubscriptionItemList{})
		if sub.Items.HasMore && err == nil {
			sub.Items.Data, err = c.subscriptionItems(ctx, sub.ID)
		}
	}
	return found, err
}

func (c *client) subscriptionItems(ctx context.Context, subscription string) ([]*stripe.SubscriptionItem, error) {
	return all[stripe.SubscriptionItem](ctx, c, func() *stripe.Iter {
		return c.api.SubscriptionItems.List(&stripe.SubscriptionItemListParams{ListParams: listing(ctx), Subscription: &subscription}).Iter
	})
}

// timesBilled counts a subscription's prices on the meter. Each bills all the usage, whatever its rate or interval.
func timesBilled(sub *stripe.Subscription, meter string) (times int) {
	for _, item := range sub.Items.Data {
		if collecting(sub) && onMeter(item.Price, meter) {
			times++
		}
	}
	return times
}

func hasEnded(sub *stripe.Subscription) bool {
	return sub.Status == stripe.SubscriptionStatusCanceled || sub.Status == stripe.SubscriptionStatusIncompleteExpired
}

func collecting(sub *stripe.Subscription) bool {
	return sub.PauseCollection == nil && (sub.Status == stripe.SubscriptionStatusActive || sub.Status == stripe.SubscriptionStatusPastDue)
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
		ID: sub.ID, Anchor: fromUnix(sub.BillingCycleAnchor), raw: sub,
		Trial:  models.Span{Start: fromUnix(sub.TrialStart), End: fromUnix(sub.TrialEnd)},
		Period: models.Span{Start: fromUnix(sub.CurrentPeriodStart), End: fromUnix(sub.CurrentPeriodEnd)},
	}
	var shown *stripe.Price
	for _, item := range sub.Items.Data {
		if shown = item.Price; onMeter(shown, meter) {
			described.Metered = fromUnix(item.Created)
			if shown.TaxBehavior != stripe.PriceTaxBehaviorUnspecified {
				described.TaxBehavior = string(shown.TaxBehavior)
			}
			break
		}
	}
	described.SubscriptionProblem = subscriptionProblemOf(sub, shown, meter)
	// After a change of date, the anchor may not give a period that ends with this one.
	calendar := budget.Calendar{Zone: time.UTC, Anchor: described.Anchor.Time()}
	if end := described.Period.End.Time(); described.Anchor == 0 || !calendar.Month(end).Start.Equal(end) {
		described.Anchor = described.Period.End
	}
	return described
}

// subscriptionProblemOf judges a subscription by its price on the meter, or by any other if it has none.
func subscriptionProblemOf(sub *stripe.Subscription, price *stripe.Price, meter string) SubscriptionProblem {
	switch {
	case price != nil && !monthly(price):
		return NotMonthly
	case !onMeter(price, meter):
		return Unmetered
	case sub.Status == stripe.SubscriptionStatusTrialing:
		return InTrial
	case !collecting(sub):
		return NotCollecting
	case sub.CurrentPeriodStart == 0 || sub.CurrentPeriodEnd == 0:
		return NoPeriod
	}
	return Fits
}

func onMeter(price *stripe.Price, meter string) bool {
	return meter != "" && price != nil && price.Recurring != nil && price.Recurring.Meter == meter
}

func inDollars(currency stripe.Currency) bool {
	return currency == "" || currency == stripe.CurrencyUSD
}

func monthly(price *stripe.Price) bool {
	every := price.Recurring
	return every == nil || every.Interval == "" || every.Interval == stripe.PriceRecurringIntervalMonth && every.IntervalCount <= 1
}

// centsPerUnit is a float only because stripe-go's field is one. It is never computed with as one.
const centsPerUnit = 0.0001

func atUnitPrice(price *stripe.Price) bool {
	stated := price.UnitAmountDecimal != 0 || price.BillingScheme != ""
	return !stated || price.UnitAmountDecimal == centsPerUnit && price.TransformQuantity == nil
}
