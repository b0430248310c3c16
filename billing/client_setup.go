package billing

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/stripe/stripe-go/v76"
)

// productName is what the metered line is called on invoices. It can be changed in Stripe's Dashboard.
const productName = "AI usage"

// create retries under one idempotency key, so that a lost answer can't make a thing twice.
func (c *client) create(ctx context.Context, post func(stripe.Params) (string, error)) (string, error) {
	return c.createWithKey(ctx, rand.Text(), post)
}

func (c *client) createWithKey(ctx context.Context, key string, post func(stripe.Params) (string, error)) (id string, err error) {
	params := stripe.Params{Context: ctx, IdempotencyKey: &key}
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

func (c *client) monthlyPrices(ctx context.Context, meter string) ([]*stripe.Price, error) {
	prices, err := all[stripe.Price](ctx, c, func() *stripe.Iter {
		return c.api.Prices.List(&stripe.PriceListParams{
			ListParams: listing(ctx), Active: new(true), Recurring: &stripe.PriceListRecurringParams{Meter: &meter},
		}).Iter
	})
	return slices.DeleteFunc(prices, func(price *stripe.Price) bool { return !onMeter(price, meter) || !monthly(price) }), err
}

// findPrice returns the id of a price that bills a dollar for a dollar of charge, or nothing.
func (c *client) findPrice(ctx context.Context, meter string) (string, error) {
	prices, err := c.monthlyPrices(ctx, meter)
	for _, price := range prices {
		if inDollars(price.Currency) && atUnitPrice(price) {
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

func (c *client) addItem(ctx context.Context, subscription, price string) (string, error) {
	return c.create(ctx, func(params stripe.Params) (string, error) {
		item, err := c.api.SubscriptionItems.New(&stripe.SubscriptionItemParams{
			Params: params, Subscription: &subscription, Price: &price, ProrationBehavior: new("none"),
		})
		return item.ID, err
	})
}
