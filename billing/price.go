package billing

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/currency"
	"github.com/farecap/farecap/models"
)

const usd = "usd"

// Amount is money as Stripe counts it: whole minor units of a currency.
type Amount struct {
	Currency string `json:"currency"`
	Minor    int64  `json:"minor"`
}

// Decimal returns the amount in major units, such as "12.30".
func (a Amount) Decimal() string {
	places := currency.Decimals(a.Currency)
	return decimal.New(a.Minor, -places).StringFixed(places)
}

func (a Amount) code() string { return strings.ToUpper(a.Currency) }

// String returns the amount for a sentence, such as "$12.30" or "1,852 JPY".
func (a Amount) String() string {
	digits, negative := strings.CutPrefix(a.Decimal(), "-")
	text := budget.Grouped(decimal.New(a.Minor, -currency.Decimals(a.Currency)).Abs().IntPart())
	if _, fraction, found := strings.Cut(digits, "."); found {
		text += "." + fraction
	}
	if a.Currency == usd {
		text = "$" + text
	} else {
		text += " " + a.code()
	}
	if negative {
		return "−" + text
	}
	return text
}

// price is a Stripe price in one currency. A price per unit has one tier.
type price struct {
	Tiers  []tier `json:"tiers,omitempty"`
	Tiered bool   `json:"tiered,omitempty"`
	Volume bool   `json:"volume,omitempty"`
	// DivideBy, if set, prices packages of that many units.
	DivideBy int64 `json:"divide_by,omitempty"`
	RoundUp  bool  `json:"round_up,omitempty"`
}

// tier has amounts in minor units. UpTo is inclusive, and 0 in the last.
type tier struct {
	UpTo int64           `json:"up_to"`
	Unit decimal.Decimal `json:"unit"`
	Flat decimal.Decimal `json:"flat"`
}

// unitPrice is the price that set-up makes: a dollar for each dollar of charge.
var unitPrice = price{Tiers: []tier{{Unit: decimal.NewFromFloat(centsPerUnit)}}}

func (p price) packages(units int64) int64 {
	size := max(p.DivideBy, 1)
	if p.RoundUp {
		return (units + size - 1) / size
	}
	return units / size
}

// amount returns what Stripe bills for a quantity, in minor units. Each tier is a line, rounded by itself.
func (p price) amount(units int64) (minor int64) {
	quantity := p.packages(units)
	var below int64
	for _, tier := range p.Tiers {
		line := func(quantity int64) int64 {
			return tier.Unit.Mul(decimal.NewFromInt(quantity)).Round(0).IntPart() + tier.Flat.Round(0).IntPart()
		}
		if tier.UpTo == 0 || quantity <= tier.UpTo {
			return minor + line(quantity-below)
		}
		if !p.Volume {
			minor += line(tier.UpTo - below)
			below = tier.UpTo
		}
	}
	return minor
}

// firstRate returns the price's first unit rate above zero.
func (p price) firstRate() (conversion, bool) {
	for _, tier := range p.Tiers {
		if tier.Unit.IsPositive() {
			return conversion{minor: tier.Unit, money: budget.Money(max(p.DivideBy, 1)) * Unit}, true
		}
	}
	return conversion{}, false
}

// conversion says that so many minor units stand for so much money.
type conversion struct {
	minor decimal.Decimal
	money budget.Money
}

// toMinor rounds toward zero.
func (c conversion) toMinor(money budget.Money) int64 {
	whole, _ := c.minor.Mul(decimal.NewFromInt(int64(money))).QuoRem(decimal.NewFromInt(int64(c.money)), 0)
	return whole.IntPart()
}

// toSteps is toMinor in the multiples that Stripe takes of a currency.
func (c conversion) toSteps(money budget.Money, code string) int64 {
	return c.toMinor(money) / currency.Step(code) * currency.Step(code)
}

func (c conversion) toNearestMinor(money budget.Money) int64 {
	return c.minor.Mul(decimal.NewFromInt(int64(money))).DivRound(decimal.NewFromInt(int64(c.money)), 0).IntPart()
}

// toMoney rounds toward zero.
func (c conversion) toMoney(minor int64) budget.Money {
	whole, _ := decimal.NewFromInt(minor).Mul(decimal.NewFromInt(int64(c.money))).QuoRem(c.minor, 0)
	return budget.Money(whole.IntPart())
}

// discount is a coupon: hundredths of a percent off, or an amount off in minor units.
type discount struct {
	BasisPoints int64 `json:"basis_points,omitzero"`
	Amount      int64 `json:"amount,omitzero"`
}

// apply discounts an estimate. Final invoices have every discount already.
func (d discount) apply(minor int64) int64 {
	off := decimal.NewFromInt(minor).Mul(decimal.New(d.BasisPoints, -4)).Round(0).IntPart()
	return max(minor-off-d.Amount, 0)
}

// pricing is what a customer's subscriptions charge, as last read.
type pricing struct {
	Currency string `json:"currency,omitempty"`
	// Usage is the price on the meter. It has no tiers if there is none.
	Usage price `json:"usage,omitzero"`
	// Discount is what its subscription's coupon leaves for the usage.
	Discount discount `json:"discount,omitzero"`
	// HasFee says that a subscription has a fixed item. MonthlyFee is all of them for a month, in minor
	// units, and FeeNotMonthly says that some are invoiced at another interval.
	HasFee        bool  `json:"has_fee,omitempty"`
	MonthlyFee    int64 `json:"monthly_fee,omitempty"`
	FeeNotMonthly bool  `json:"fee_not_monthly,omitempty"`
	// MainEnded says that only the usage subscription that Farecap made is left.
	MainEnded bool `json:"main_ended,omitempty"`
	// Prorations are on no invoice yet.
	Prorations []proration `json:"prorations,omitempty"`
}

// proration is what a change of subscription at an instant adds to that period's fee, in minor units.
type proration struct {
	At    models.Time `json:"at"`
	Minor int64       `json:"minor"`
}

func (p pricing) proratedIn(period models.Span) Amount {
	sum := Amount{Currency: p.Currency}
	for _, change := range p.Prorations {
		if period.Contains(change.At) {
			sum.Minor += change.Minor
		}
	}
	return sum
}

// billsAtCharge reports whether a dollar of charge is invoiced as a dollar.
func (p pricing) billsAtCharge() bool {
	usage := p.Usage
	return usage.Tiers == nil || p.Discount == (discount{}) && p.Currency == usd && !usage.Tiered &&
		usage.DivideBy == 0 && usage.Tiers[0].Unit.Equal(unitPrice.Tiers[0].Unit)
}
