package reports

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// forecast carries each tenant on to the month's end at its pace so far, within its caps and
// after the included usage that it has left.
func (f *finances) forecast(allTotals []*tenantTotals, span models.Span) (*Margin, error) {
	month := models.SpanOf(budget.UTC.Month(f.now.Time()))
	if span.Start != month.Start || span.End < f.now || span.End > month.End {
		return nil, nil
	}
	ownLimits, err := f.ownLimits()
	if err != nil {
		return nil, err
	}
	billedShares := f.books.BilledShares(models.Span{Start: f.now, End: month.End})
	whole := &Margin{}
	for _, t := range allTotals {
		whole.add(t.margin())
		more := stillToCome(t.total.Charge, t.tenant, month, f.now)
		plan := t.tenant.Negotiated.Apply(*t.plan)
		plan.Policy.Limits = plan.Policy.Tightened(ownLimits[t.tenant.ID])
		if maximum, capped := maxCharge(&plan); capped {
			more = min(more, max(maximum-t.total.Charge, 0))
		}
		whole.Cost += budget.Prorate(t.total.Cost, more, t.total.Charge)
		if _, beyond := budget.Owed(more, plan.Included, t.total.Covered); plan.BillUsage {
			whole.Revenue += t.revenueFrom(beyond, billedShares[t.tenant.ID])
		}
	}
	return whole, nil
}

// ownLimits returns the limits of the tenants that have set a dollar cap themselves, by id.
func (f *finances) ownLimits() (map[int64]budget.Limits, error) {
	var tenants []*models.Tenant
	err := f.tx.Select("id, policy").Where("policy LIKE '%max_usd_per_%'").Find(&tenants).Error
	limits := make(map[int64]budget.Limits, len(tenants))
	for _, tenant := range tenants {
		limits[tenant.ID] = tenant.Policy.Limits
	}
	return limits, err
}

// stillToCome returns what a tenant would be charged in the rest of a span, at its pace in the span so far.
// Its first hours there are paced as if they were a day.
func stillToCome(charged budget.Money, tenant *models.Tenant, span models.Span, now models.Time) budget.Money {
	if tenant.Suspended || tenant.Closed != 0 {
		return 0
	}
	elapsed := max(now.Sub(max(span.Start, tenant.Created)), 24*time.Hour)
	return budget.Prorate(charged, span.End.Sub(now), elapsed)
}

// revenueFrom returns what more usage beyond the included would earn, with prepaid credit paying for as much of it,
// and at the same price, as so far.
func (t *tenantTotals) revenueFrom(charge budget.Money, billedShare budget.Percent) budget.Money {
	billed := func(owed budget.Money) budget.Money { return budget.Prorate(owed, billedShare, 100*budget.OnePercent) }
	if t.total.Drawn == 0 {
		return billed(charge)
	}
	earned := billed(t.total.Owed)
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
