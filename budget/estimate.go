package budget

// Planned is a number of like calls that have not been made yet, with the price of their model.
type Planned struct {
	Price Price
	Usage Usage
	Count int64
}

// Estimate is what planned calls come to on their own models, and with all on the most expensive of those.
type Estimate struct{ Routed, Unrouted Money }

// EstimateOf prices planned calls, rounding each as its entry would be.
func EstimateOf(calls []Planned, markup Percent) Estimate {
	var estimate Estimate
	for _, call := range calls {
		estimate.Routed = min(estimate.Routed+call.chargeAt(call.Price, markup), MaxMoney)
		var allOnThis Money
		for _, other := range calls {
			allOnThis = min(allOnThis+other.chargeAt(call.Price, markup), MaxMoney)
		}
		estimate.Unrouted = max(estimate.Unrouted, allOnThis)
	}
	return estimate
}

func (p Planned) chargeAt(price Price, markup Percent) Money {
	return fees(price.Of(p.Usage).Charge(markup), p.Count).Cost()
}

// PercentSaved is how much less routing costs, to the nearest whole percent.
func (e Estimate) PercentSaved() int64 { return Share(e.Unrouted-e.Routed, e.Unrouted) }

// Share returns part as a whole percentage of total, rounded half up. It is 0 unless both are positive.
func Share(part, total Money) int64 {
	if part <= 0 || total <= 0 {
		return 0
	}
	const largest = MaxMoney / 200 // Keeps the product inside an int64.
	for part > largest {
		part /= 2
		total = max(total/2, 1)
	}
	return int64((200*part + total) / (2 * total))
}
