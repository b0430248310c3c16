package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Margin is the revenue and cost of a tenant, plan, task or model. Revenue is fee + owed − credits, as statements adjust them,
// and what was paid for prepaid credit that was used or expired.
type Margin struct {
	Name               string
	Fee, Revenue, Cost budget.Money
	Runs, Calls        int64
	budget.Quantities
}

// Margin is revenue less cost.
func (m Margin) Margin() budget.Money { return m.Revenue - m.Cost }

func (m *Margin) add(other Margin) {
	m.Fee += other.Fee
	m.Revenue += other.Revenue
	m.Cost += other.Cost
	m.Runs += other.Runs
	m.Calls += other.Calls
	m.Add(other.Quantities)
}

func worstFirst(a, b Margin) int {
	return cmp.Or(cmp.Compare(a.Margin(), b.Margin()), cmp.Compare(a.Name, b.Name))
}

// TenantMargin is one tenant's Margin.
type TenantMargin struct {
	Figures    Margin
	TenantID   int64
	Slug, Plan string
}

func worstTenantFirst(a, b TenantMargin) int {
	return cmp.Or(worstFirst(a.Figures, b.Figures), cmp.Compare(a.Slug, b.Slug))
}

// Margins is what was earned and what it cost in a span. Each list adds up to Total, worst margin first.
type Margins struct {
	Span    models.Span
	Total   Margin
	Tenants []TenantMargin
	Plans   []Margin
	// Tasks and Models share each tenant's fee, credits, refunds, expired credit and adjustments out by charge. What is left, from tenants
	// with no charge at all, is in a row with no name.
	Tasks, Models []Margin
	Savings       Savings
	// Forecast is the whole month at its pace so far. It is nil unless the span is this month.
	Forecast *Margin
	// CreditOwed is as of the span's end, or of now if that is sooner.
	CreditOwed CreditOwed
}

// Margins works out margins, for admins. The zero span is this month, and a zero End is now.
func (s *Service) Margins(ctx context.Context, actor models.Actor, span models.Span) (margins Margins, err error) {
	if span == (models.Span{}) {
		span = models.SpanOf(budget.UTC.Month(s.store.Clock()))
	}
	err = s.withFinances(ctx, actor, span.Start, func(f *finances) (err error) {
		margins, err = f.margins(span, false)
		if err == nil {
			margins.CreditOwed, err = creditOwedAt(f.tx, margins.Span.End)
		}
		return err
	})
	return margins, err
}

// margins can give a span that starts with a month the whole of that month's fees.
func (f *finances) margins(span models.Span, wholeFees bool) (Margins, error) {
	span.End = cmp.Or(span.End, f.now+1)
	allTotals, err := f.totals(span, wholeFees)
	if err != nil {
		return Margins{}, err
	}
	margins := marginsOf(allTotals)
	margins.Span = span
	margins.Forecast, err = f.forecast(allTotals, span)
	if err != nil {
		return Margins{}, err
	}
	margins.Savings, err = savingsOf(f.tx, allTotals, span)
	return margins, err
}

func (t *tenantTotals) margin() Margin {
	return Margin{
		Name: t.tenant.Name, Fee: t.earned.Fee, Revenue: t.earned.Fee + t.total.Owed - t.total.Credited + t.total.Earned + t.earned.Adjustment,
		Cost: t.total.Cost, Runs: t.total.Runs, Calls: t.total.Calls, Quantities: t.total.Quantities,
	}
}

func (t *tenantTotals) tenantMargin() TenantMargin {
	return TenantMargin{Figures: t.margin(), TenantID: t.tenant.ID, Slug: t.tenant.Slug, Plan: cmp.Or(t.earned.Plan, t.plan.Name)}
}

// marginGroups sums margins by name.
type marginGroups map[string]Margin

func (g marginGroups) add(name string, margin Margin) {
	sum := g[name]
	sum.Name = name
	sum.add(margin)
	g[name] = sum
}

func (g marginGroups) sorted() []Margin {
	empty := func(m Margin) bool { return m == Margin{Name: m.Name} }
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(g), worstFirst), empty)
}

func marginsOf(allTotals []*tenantTotals) (margins Margins) {
	plans := marginGroups{}
	tasks := marginGroups{}
	byModel := marginGroups{}
	for _, t := range allTotals {
		tenant := t.tenantMargin()
		margins.Total.add(tenant.Figures)
		margins.Tenants = append(margins.Tenants, tenant)
		plans.add(tenant.Plan, tenant.Figures)
		t.shareOut(func(row *spend, part Margin) {
			tasks.add(row.Task, part)
			byModel.add(row.Model, part)
		})
	}
	slices.SortFunc(margins.Tenants, worstTenantFirst)
	margins.Plans = plans.sorted()
	margins.Tasks = limitLines(tasks.sorted(), Margin{Name: AllOthers}, (*Margin).add)
	margins.Models = limitLines(byModel.sorted(), Margin{Name: AllOthers}, (*Margin).add)
	return margins
}

// shareOut splits the tenant's margin over its rows of spend. Each takes its part of what is left,
// so that rounding loses nothing.
func (t *tenantTotals) shareOut(give func(*spend, Margin)) {
	fee := t.earned.Fee
	credits := t.total.Credited - t.earned.Adjustment
	charge := t.total.Charge
	for _, row := range t.spend {
		credits -= row.Earned - row.earnedByUse()
	}
	for _, row := range t.spend {
		ownFee := budget.Prorate(fee, row.Charge, charge)
		ownCredits := budget.Prorate(credits, row.Charge, charge)
		fee -= ownFee
		credits -= ownCredits
		charge -= row.Charge
		give(row, Margin{Fee: ownFee, Revenue: ownFee + row.Owed + row.earnedByUse() - ownCredits, Cost: row.Cost, Runs: row.Runs, Calls: row.Calls, Quantities: row.Quantities})
	}
	give(&spend{}, Margin{Fee: fee, Revenue: fee - credits})
}
