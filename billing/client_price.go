package billing

import (
	"cmp"
	"context"
	"slices"

	"github.com/shopspring/decimal"
	"github.com/stripe/stripe-go/v76"
)

// priceIn reads a price in one currency, and reports whether it offers that currency. A subscription
// embeds neither tiers nor other currencies, so those take a request.
func (c *client) priceIn(ctx context.Context, embedded *stripe.Price, currency string) (read price, offered bool, err error) {
	full := embedded
	isDefault := cmp.Or(string(embedded.Currency), usd) == currency
	read.Tiered = embedded.BillingScheme == stripe.PriceBillingSchemeTiered
	read.Volume = embedded.TiersMode == stripe.PriceTiersModeVolume
	if read.Tiered || !isDefault {
		if full, err = c.expandedPrice(ctx, embedded.ID, currency); err != nil {
			return read, false, err
		}
	}
	if packaging := full.TransformQuantity; packaging != nil {
		read.DivideBy = packaging.DivideBy
		read.RoundUp = packaging.Round == stripe.PriceTransformQuantityRoundUp
	}
	option := full.CurrencyOptions[currency]
	switch {
	case isDefault && read.Tiered:
		for _, t := range full.Tiers {
			read.Tiers = append(read.Tiers, tier{t.UpTo, exactly(t.UnitAmountDecimal, t.UnitAmount), exactly(t.FlatAmountDecimal, t.FlatAmount)})
		}
	case isDefault:
		read.Tiers = []tier{{Unit: exactly(full.UnitAmountDecimal, full.UnitAmount)}}
	case option == nil:
		return price{}, false, nil
	case read.Tiered:
		for _, t := range option.Tiers {
			read.Tiers = append(read.Tiers, tier{t.UpTo, exactly(t.UnitAmountDecimal, t.UnitAmount), exactly(t.FlatAmountDecimal, t.FlatAmount)})
		}
	default:
		read.Tiers = []tier{{Unit: exactly(option.UnitAmountDecimal, option.UnitAmount)}}
	}
	return read, true, nil
}

// exactly undoes stripe-go's float: the shortest decimal that parses to it is the one that Stripe sent.
func exactly(fractional float64, whole int64) decimal.Decimal {
	if fractional == 0 {
		return decimal.NewFromInt(whole)
	}
	return decimal.NewFromFloat(fractional)
}

func (c *client) expandedPrice(ctx context.Context, id, currency string) (*stripe.Price, error) {
	expand := stripe.StringSlice([]string{"tiers", "currency_options", "currency_options." + currency + ".tiers"})
	return get(ctx, c, func(params stripe.Params) (*stripe.Price, string, error) {
		price, err := c.api.Prices.Get(id, &stripe.PriceParams{Params: params, Expand: expand})
		return price, price.ID, err
	})
}

// pricing reads what a customer's subscriptions charge. They all have one currency.
func (c *client) pricing(ctx context.Context, subscriptions []*stripe.Subscription, meter string) (prices pricing, err error) {
	for _, sub := range subscriptions {
		prices.Currency = currencyOf(sub)
		prices.MainEnded = len(subscriptions) == 1 && sub.Metadata[mainSubscriptionKey] != ""
		coupon := discountOf(sub)
		var fee int64
		var months decimal.Decimal
		for _, item := range sub.Items.Data {
			if !onMeter(item.Price, meter) && !isFixed(item.Price) {
				continue
			}
			read, _, err := c.priceIn(ctx, item.Price, prices.Currency)
			if err != nil {
				return prices, err
			}
			if onMeter(item.Price, meter) {
				prices.Usage = read
				continue
			}
			prices.HasFee = true
			prices.FeeNotMonthly = prices.FeeNotMonthly || !monthly(item.Price)
			fee += read.amount(item.Quantity)
			months = monthsOf(item.Price.Recurring)
		}
		if fee > 0 {
			prices.MonthlyFee += decimal.NewFromInt(coupon.apply(fee)).Div(months).Round(0).IntPart()
		}
		if slices.ContainsFunc(sub.Items.Data, func(item *stripe.SubscriptionItem) bool { return onMeter(item.Price, meter) }) {
			prices.Discount = discount{BasisPoints: coupon.BasisPoints, Amount: max(coupon.Amount-fee, 0)}
		}
	}
	return prices, nil
}

func currencyOf(sub *stripe.Subscription) string { return cmp.Or(string(sub.Currency), usd) }

func isFixed(price *stripe.Price) bool {
	return price != nil && price.Recurring != nil && price.Recurring.UsageType == stripe.PriceRecurringUsageTypeLicensed
}

func monthsOf(every *stripe.PriceRecurring) decimal.Decimal {
	months := decimal.NewFromInt(max(every.IntervalCount, 1))
	year := decimal.NewFromInt(12)
	switch every.Interval {
	case stripe.PriceRecurringIntervalYear:
		return months.Mul(year)
	case stripe.PriceRecurringIntervalWeek:
		return months.Mul(year).Div(decimal.NewFromInt(52))
	case stripe.PriceRecurringIntervalDay:
		return months.Mul(year).Div(decimal.NewFromInt(365))
	default:
		return months
	}
}

func discountOf(sub *stripe.Subscription) discount {
	if sub.Discount == nil || sub.Discount.Coupon == nil {
		return discount{}
	}
	coupon := sub.Discount.Coupon
	return discount{BasisPoints: decimal.NewFromFloat(coupon.PercentOff).Shift(2).Round(0).IntPart(), Amount: coupon.AmountOff}
}
