package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Margin is the revenue and cost of a tenant, plan, task or model. Revenue is fee + owed − credits.
type Margin struct {
	Name               string
	Fee, Revenue, Cost budget.Money
	Runs, Calls        int64
}

// Margin is revenue less cost.
func (m Margin) Margin() budget.Money { return m.Revenue - m.Cost }

func (m *Margin) add(other Margin) {
	m.Fee, m.Revenue, m.Cost = m.Fee+other.Fee, m.Revenue+other.Revenue, m.Cost+other.Cost
	m.Runs, m.Calls = m.Runs+other.Runs, m.Calls+other.Calls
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
	// Tasks and Models share each tenant's fee and credits out by charge. What is left, from tenants
	// with no charge at all, is in a row with no name.
	Tasks, Models []Margin
	Savings       Savings
	// Forecast is the whole month at its pace so far. It is nil unless the span is this month.
	Forecast *Margin
}

// Margins works out margins, for admins. The zero span is this month, and a zero End is now.
func (s *Service) Margins(ctx context.Context, actor models.Actor, span models.Span) (margins Margins, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return margins, err
	}
	now := s.store.Clock.Now()
	if span == (models.Span{}) {
		span = models.SpanOf(utcMonths.Month(now.Time()))
	}
	span.End = cmp.Or(span.End, now+1)
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		earners, err := s.loadEarners(tx, span, now)
		if err != nil {
			return err
		}
		margins = marginsOf(earners)
		margins.Span, margins.Forecast = span, forecast(earners, span, now)
		margins.Savings, err = savingsOf(tx, earners, span)
		return err
	})
	return margins, err
}

// earner is a tenant with all that it paid and spent in a span.
type earner struct {
	tenant   models.Tenant
	plan     models.Plan
	planName string
	fee      budget.Money
	spend    []*spend
	total    spend
}

func (s *Service) loadEarners(tx *gorm.DB, span models.Span, now models.Time) ([]*earner, error) {
	var (
		tenants []models.Tenant
		plans   []models.Plan
	)
	spent, spendErr := s.billable(tx, 0, span)
	fees, err := loadFees(tx, models.At(utcMonths.Month((min(span.End, now+1) - 1).Time()).End))
	if err = cmp.Or(err, tx.Select("id, slug, name, plan_id, created, closed").Find(&tenants).Error, tx.Find(&plans).Error, spendErr); err != nil {
		return nil, err
	}
	planByID, byID := map[int64]models.Plan{}, map[int64]*earner{}
	for _, plan := range plans {
		planByID[plan.ID] = plan
	}
	for _, tenant := range tenants {
		e := &earner{tenant: tenant, plan: planByID[tenant.PlanID]}
		e.fee, e.planName = fees[tenant.ID].earned(span, now)
		byID[tenant.ID] = e
	}
	for _, row := range spent {
		e := byID[row.TenantID]
		e.spend = append(e.spend, row)
		e.total.add(row)
	}
	idle := func(e *earner) bool { return e.fee == 0 && e.spend == nil }
	return slices.DeleteFunc(slices.Collect(maps.Values(byID)), idle), nil
}

func (e *earner) margin() Margin {
	return Margin{
		Name: e.tenant.Name, Fee: e.fee, Revenue: e.fee + e.total.Owed - e.total.Credited, Cost: e.total.Cost,
		Runs: e.total.Runs, Calls: e.total.Calls,
	}
}

func (e *earner) tenantMargin() TenantMargin {
	return TenantMargin{Figures: e.margin(), TenantID: e.tenant.ID, Slug: e.tenant.Slug, Plan: cmp.Or(e.planName, e.plan.Name)}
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

func marginsOf(earners []*earner) (margins Margins) {
	plans, tasks, byModel := marginGroups{}, marginGroups{}, marginGroups{}
	for _, e := range earners {
		tenant := e.tenantMargin()
		margins.Total.add(tenant.Figures)
		margins.Tenants = append(margins.Tenants, tenant)
		plans.add(tenant.Plan, tenant.Figures)
		e.shareOut(func(row *spend, part Margin) {
			tasks.add(row.Task, part)
			byModel.add(row.Model, part)
		})
	}
	slices.SortFunc(margins.Tenants, worstTenantFirst)
	margins.Plans, margins.Tasks, margins.Models = plans.sorted(), tasks.sorted(), byModel.sorted()
	return margins
}

// shareOut splits the tenant's margin over its rows of spend. Each takes its part of what is left,
// so that rounding loses nothing.
func (e *earner) shareOut(give func(*spend, Margin)) {
	fee, credits, charge := e.fee, e.total.Credited, e.total.Charge
	for _, row := range e.spend {
		ownFee, ownCredits := share(fee, row.Charge, charge), share(credits, row.Charge, charge)
		fee, credits, charge = fee-ownFee, credits-ownCredits, charge-row.Charge
		give(row, Margin{Fee: ownFee, Revenue: ownFee + row.Owed - ownCredits, Cost: row.Cost, Runs: row.Runs, Calls: row.Calls})
	}
	give(&spend{}, Margin{Fee: fee, Revenue: fee - credits})
}
