package billing

import (
	"cmp"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

// feeHistory is one tenant's fees, oldest first.
type feeHistory []tenants.Fee

// before returns the fee that was in force just before an instant.
func (f feeHistory) before(at models.Time) (latest tenants.Fee) {
	for _, fee := range f {
		if fee.Since < at {
			latest = fee
		}
	}
	return latest
}

// highestIn returns the fee that format 11 showed: the highest in force during the period.
func (f feeHistory) highestIn(period models.Span) (highest tenants.Fee) {
	for at, fee := range f {
		ended := at+1 < len(f) && f[at+1].Since <= max(period.Start, fee.Since)
		if fee.Since < period.End && !ended && fee.MonthlyFee >= highest.MonthlyFee {
			highest = fee
		}
	}
	return highest
}

// periodFee is a period's fee.
type periodFee struct {
	plan string
	// billed is on the statement, and monthly is the same for a whole month.
	billed, monthly budget.Money
	fromStripe      bool
	// estimate is the part that Stripe will invoice, and that no final invoice has yet.
	estimate Amount
}

// ownFee averages the fee that was in force at the end of each of a period's days. A tenant's first
// and last periods have a whole fee, since it is paid in advance.
func (h *history) ownFee(period models.Span) (fee periodFee) {
	closed := cmp.Or(h.tenant.Closed, models.Forever)
	fees := slices.DeleteFunc(slices.Clone(h.fees), func(f tenants.Fee) bool { return f.Since >= closed && f.MonthlyFee == 0 })
	fee.plan = cmp.Or(fees.before(period.End).Plan, h.plan.Name)
	if period.Start > closed || period.End <= h.tenant.Created {
		return fee
	}
	lengths := map[budget.Money]models.Time{}
	changes := slices.ContainsFunc(fees, func(f tenants.Fee) bool { return period.Contains(f.Since) })
	for at := period.Start; at < period.End; {
		dayEnd := period.End
		if changes {
			dayEnd = min(models.At(h.calendar.Day(max(at, h.tenant.Created).Time()).End), period.End)
		}
		lengths[fees.before(dayEnd).MonthlyFee] += dayEnd - at
		at = dayEnd
	}
	for monthly, length := range lengths {
		fee.monthly += budget.Prorate(monthly, length, period.End-period.Start)
	}
	if len(lengths) > 1 {
		fee.monthly = fee.monthly.ToCent()
	}
	fee.billed = h.calendar.Share(fee.monthly, period.Start.Time())
	return fee
}

// feeOf returns the fee of a period that is not stored: Stripe's if a subscription has a fixed item, and otherwise the tenant's own.
func (h *history) feeOf(period models.Span) periodFee {
	own := h.ownFee(period)
	customer := h.customerIn(period)
	prices := customer.Pricing
	fee := periodFee{plan: own.plan, fromStripe: true}
	invoiced := false
	for _, item := range h.itemsOf(period) {
		if item.Kind == FeeItem {
			invoiced = true
			fee.billed += h.rates.dollars(item.Amount, prices)
		}
	}
	subscribed := Amount{prices.Currency, prices.MonthlyFee}
	prorated := prices.proratedIn(period)
	switch {
	case !invoiced && !prices.HasFee:
		return own
	case prices.FeeNotMonthly:
		fee.monthly = h.rates.dollars(subscribed, prices)
		return fee
	case period.Contains(customer.Moved) && customer.Period.End >= period.End && customer.TenantID == h.tenant.ID:
		// A fee that is not here by now is on the statement of the customer's previous tenant.
	case !invoiced && customer.FinalTo < period.End && customer.Trial.End < period.End:
		fee.estimate = subscribed
		fee.billed = h.rates.dollars(subscribed, prices)
	case invoiced && h.now < period.End && prorated.Minor != 0:
		fee.estimate = prorated
		fee.billed += h.rates.dollars(prorated, prices)
	}
	fee.monthly = fee.billed
	return fee
}
