package reports

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// forecast carries each tenant on to the month's end at its pace so far, within its plan's caps and
// after the included usage that it has left.
func forecast(allTotals []*tenantTotals, span models.Span, now models.Time) *Margin {
	month := models.SpanOf(budget.UTC.Month(now.Time()))
	if span.Start != month.Start || span.End < now || span.End > month.End {
		return nil
	}
	whole := &Margin{}
	for _, t := range allTotals {
		whole.add(t.margin())
		more := stillToCome(t.total.Charge, t.tenant, month, now)
		plan := t.tenant.Negotiated.Apply(*t.plan)
		if maximum, capped := maxCharge(&plan); capped {
			more = min(more, max(maximum-t.total.Charge, 0))
		}
		if t.tenant.Closed != 0 {
			continue
		}
		whole.Cost += budget.Prorate(t.total.Cost, more, t.total.Charge)
		if _, beyond := budget.Owed(more, plan.Included, t.total.Covered); plan.BillUsage {
			whole.Revenue += t.revenueFrom(beyond)
		}
	}
	return whole
}

// stillToCome returns what a tenant would be charged in the rest of a span, at its pace in the span so far.
// Its first hours there are paced as if they were a day.
func stillToCome(charged budget.Money, tenant *models.Tenant, span models.Span, now models.Time) budget.Money {
	elapsed := max(now.Sub(max(span.Start, tenant.Created)), 24*time.Hour)
	return budget.Prorate(charged, span.End.Sub(now), elapsed)
}

// revenueFrom returns what more usage beyond the included would earn, with prepaid credit paying for as much of it,
// and at the same price, as so far.
func (t *tenantTotals) revenueFrom(charge budget.Money) budget.Money {
	if t.total.Drawn == 0 {
		return charge
	}
	earned := t.total.Owed
	for _, row := range t.spend {
		earned += row.earnedByUse()
	}
	return budget.Prorate(charge, earned, t.total.Owed+t.total.Drawn)
}

// maxCharge is the most that a plan's caps let a tenant be charged in a period.
func maxCharge(plan *models.Plan) (maximum budget.Money, capped bool) {
	const maxMonthLength = 31
	limits := &plan.Policy.Limits
	maximum = budget.MaxMoney
	if limits.MaxUSDPerMonth != nil {
		maximum = *limits.MaxUSDPerMonth
	}
	if limits.MaxUSDPerDay != nil {
		maximum = min(maximum, budget.Prorate(*limits.MaxUSDPerDay, int64(maxMonthLength), 1))
	}
	if limits.MaxUSDPerRun != nil && limits.MaxRunsPerDay != nil {
		maximum = min(maximum, budget.Prorate(*limits.MaxUSDPerRun, *limits.MaxRunsPerDay*maxMonthLength, 1))
	}
	return maximum, maximum < budget.MaxMoney && plan.Enforcement().CapsCharges
}
