package billing

import (
	"context"
	"crypto/rand"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/models"
)

// productName is what the metered line is called on invoices. It can be changed in Stripe's Dashboard.
const productName = "AI usage"

// create retries under one idempotency key, so that a lost answer can't make a thing twice.
func (c *client) create(ctx context.Context, post func(stripe.Params) (string, error)) (id string, err error) {
	params := stripe.Params{Context: ctx, IdempotencyKey: new(rand.Text())}
	err = c.retry(ctx, func() error {
		if id, err = post(params); err == nil && id == "" {
			return errNoEcho
		}
		return err
	})
	return id, err
}

func (c *client) createMeter(ctx context.Context) (string, error) {
	return c.create(ctx, func(params stripe.Params) (string, error) {
		meter, err := c.api.BillingMeters.New(&stripe.BillingMeterParams{
			Params: params, DisplayName: new(productName + " in micro-dollars"), EventName: new(EventName),
			DefaultAggregation: &stripe.BillingMeterDefaultAggregationParams{Formula: new("sum")},
			CustomerMapping:    &stripe.BillingMeterCustomerMappingParams{Type: new("by_id"), EventPayloadKey: new(customerKey)},
			ValueSettings:      &stripe.BillingMeterValueSettingsParams{EventPayloadKey: new(valueKey)},
		})
		return meter.ID, err
	})
}

// findPrice gives the id of a price that bills the meter as Farecap needs, or nothing.
func (c *client) findPrice(ctx context.Context, meter string) (string, error) {
	prices, err := all[stripe.Price](ctx, c, func() *stripe.Iter {
		return c.api.Prices.List(&stripe.PriceListParams{
			ListParams: listing(ctx), Active: new(true), Recurring: &stripe.PriceListRecurringParams{Meter: &meter},
		}).Iter
	})
	for _, price := range prices {
		if onMeter(price, meter) && inDollars(price.Currency) && monthly(price) && atUnitPrice(price) {
			return price.ID, err
		}
	}
	return "", err
}

func (c *client) createPrice(ctx context.Context, meter string) (string, error) {
	return c.create(ctx, func(params stripe.Params) (string, error) {
		price, err := c.api.Prices.New(&stripe.PriceParams{
			Params: params, Currency: new("usd"), UnitAmountDecimal: new(centsPerUnit),
			ProductData: &stripe.PriceProductDataParams{Name: new(productName)},
			Recurring:   &stripe.PriceRecurringParams{Interval: new("month"), UsageType: new("metered"), Meter: &meter},
		})
		return price.ID, err
	})
}

// addPrice puts the metered price on a subscription, without touching what it has billed so far.
func (c *client) addPrice(ctx context.Context, meter, subscription string) error {
	price, err := c.findPrice(ctx, meter)
	switch {
	case err != nil:
		return err
	case price == "":
		return models.Errorf(models.Conflict, "The meter has no price yet. Run `farecap stripe setup`, or press “Set up Stripe” on the Billing page.")
	}
	_, err = c.addItem(ctx, subscription, price)
	return err
}

func (c *client) addItem(ctx context.Context, subscription, price string) (string, error) {
	return c.create(ctx, func(params stripe.Params) (string, error) {
		item, err := c.api.SubscriptionItems.New(&stripe.SubscriptionItemParams{
			Params: params, Subscription: &subscription, Price: &price, ProrationBehavior: new("none"),
		})
		return item.ID, err
	})
}
