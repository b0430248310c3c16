package fakestripe

import (
	"cmp"
	"math/big"
	"slices"
)

// Price is a monthly price on the account's meter. Amounts are in minor units.
type Price struct {
	// Currency is usd by default. Options has the unit amount in each other currency that it offers.
	Currency, UnitAmount string
	Options              map[string]string
	// Tiers take the place of UnitAmount. They are graduated unless Volume is set.
	Tiers  []Tier
	Volume bool
	// DivideBy prices usage in packages, rounded down unless RoundUp is set.
	DivideBy int64
	RoundUp  bool

	id, meter, interval string
}

// Tier is one tier of a price. The last has no UpTo.
type Tier struct {
	UpTo       int64
	UnitAmount string
	Flat       int64
}

// AddPrice adds a price to the account's meter, as someone might in the Dashboard.
func (s *Stripe) AddPrice(price Price) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addPrice(price)
}

func (s *Stripe) addPrice(price Price) *Price {
	price.id = s.newID("price")
	price.Currency = cmp.Or(price.Currency, "usd")
	price.interval = cmp.Or(price.interval, "month")
	if len(s.meters) > 0 {
		price.meter = cmp.Or(price.meter, s.meters[0].ID)
	}
	s.prices = append(s.prices, &price)
	return &price
}

func (s *Stripe) priceNamed(id string) *Price {
	if at := slices.IndexFunc(s.prices, func(p *Price) bool { return p.id == id }); at >= 0 {
		return s.prices[at]
	}
	return nil
}

func (p *Price) offers(currency string) bool {
	return p.Currency == currency || p.Options[currency] != ""
}

// json leaves out tiers and other currencies, which Stripe sends only when asked to expand them.
func (p *Price) json() object {
	recurring := object{"interval": p.interval, "interval_count": 1, "usage_type": "licensed"}
	if p.meter != "" {
		recurring["usage_type"] = "metered"
		recurring["meter"] = p.meter
	}
	body := object{"id": p.id, "object": "price", "active": true, "billing_scheme": "per_unit", "currency": p.Currency, "recurring": recurring}
	if p.Tiers == nil {
		body["unit_amount_decimal"] = p.UnitAmount
	} else {
		body["billing_scheme"] = "tiered"
		body["tiers_mode"] = map[bool]string{true: "volume", false: "graduated"}[p.Volume]
	}
	if p.DivideBy != 0 {
		body["transform_quantity"] = object{"divide_by": p.DivideBy, "round": map[bool]string{true: "up", false: "down"}[p.RoundUp]}
	}
	return body
}

func (s *Stripe) getPrice(request call) answer {
	price := s.priceNamed(request.id)
	if price == nil {
		return missing("price", request.id)
	}
	body := price.json()
	if request.expands("tiers") {
		var tiers []object
		for _, tier := range price.Tiers {
			tiers = append(tiers, object{"up_to": tier.UpTo, "unit_amount_decimal": tier.UnitAmount, "flat_amount": tier.Flat})
		}
		body["tiers"] = tiers
	}
	if request.expands("currency_options") {
		options := object{}
		for currency, amount := range price.Options {
			options[currency] = object{"unit_amount_decimal": amount}
		}
		body["currency_options"] = options
	}
	return ok(body)
}

func (s *Stripe) listPrices(call) answer {
	var items []object
	for _, price := range s.prices {
		items = append(items, price.json())
	}
	return list(items)
}

func (s *Stripe) createPrice(c call) answer {
	return ok(s.addPrice(Price{
		meter: c.Form.Get("recurring[meter]"), Currency: c.Form.Get("currency"),
		interval: c.Form.Get("recurring[interval]"), UnitAmount: c.Form.Get("unit_amount_decimal"),
	}).json())
}

// priced returns the lines that some usage makes: one for each tier that it reaches, and each flat amount.
func (p *Price) priced(usage line, currency string) (lines []line) {
	add := func(quantity, packages int64, unitAmount string, flat int64) {
		rate, _ := new(big.Rat).SetString(unitAmount) // Tests give only numbers.
		exact := rate.Mul(rate, big.NewRat(packages, 1))
		exact.Add(exact, big.NewRat(1, 2))
		part := usage
		part.quantity = quantity
		part.amount = new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()
		lines = append(lines, part)
		if flat != 0 {
			part.quantity = 0
			part.amount = flat
			lines = append(lines, part)
		}
	}
	if p.Tiers == nil {
		size := max(p.DivideBy, 1)
		packages := usage.quantity / size
		if p.RoundUp && usage.quantity%size != 0 {
			packages++
		}
		add(usage.quantity, packages, cmp.Or(p.Options[currency], p.UnitAmount), 0)
		return lines
	}
	var below int64
	for _, tier := range p.Tiers {
		if tier.UpTo == 0 || usage.quantity <= tier.UpTo {
			add(usage.quantity-below, usage.quantity-below, tier.UnitAmount, tier.Flat)
			break
		}
		if !p.Volume {
			add(tier.UpTo-below, tier.UpTo-below, tier.UnitAmount, tier.Flat)
			below = tier.UpTo
		}
	}
	return lines
}
