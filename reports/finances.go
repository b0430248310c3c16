package reports

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models"
)

// finances is one snapshot of every tenant's terms and billing history, from which the totals of any span follow.
type finances struct {
	service *Service
	tx      *gorm.DB
	now     models.Time
	books   *billing.Books
	plans   map[int64]*models.Plan
}

// withFinances reads, for an admin, what is needed for spans that start no earlier than an instant.
func (s *Service) withFinances(ctx context.Context, actor models.Actor, since models.Time, use func(*finances) error) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	return s.store.Snapshot(ctx, func(tx *gorm.DB) (err error) {
		f := &finances{service: s, tx: tx, now: s.store.Clock.Now(), plans: map[int64]*models.Plan{}}
		f.books, err = billing.ReadBooks(tx, since, f.now)
		if err != nil {
			return err
		}
		var plans []*models.Plan
		if err = tx.Find(&plans).Error; err != nil {
			return err
		}
		for _, plan := range plans {
			f.plans[plan.ID] = plan
		}
		return use(f)
	})
}

// tenantTotals is a tenant with all that it paid and spent in a span.
type tenantTotals struct {
	tenant *models.Tenant
	// plan is without the tenant's negotiated terms.
	plan   *models.Plan
	earned billing.Earnings
	spend  []*spend
	total  spend
}

// totals returns those of each tenant that paid or spent anything in a span.
func (f *finances) totals(span models.Span, wholeFees bool) ([]*tenantTotals, error) {
	spent, err := f.service.billable(f.tx, 0, span)
	if err != nil {
		return nil, err
	}
	earnings, err := f.books.Earnings(span, wholeFees)
	if err != nil {
		return nil, err
	}
	var all []*tenantTotals
	byID := map[int64]*tenantTotals{}
	for _, tenant := range f.books.Tenants() {
		byID[tenant.ID] = &tenantTotals{tenant: tenant, plan: f.plans[tenant.PlanID], earned: earnings[tenant.ID]}
		all = append(all, byID[tenant.ID])
	}
	for _, row := range spent {
		t := byID[row.TenantID]
		t.spend = append(t.spend, row)
		t.total.add(row)
	}
	return slices.DeleteFunc(all, func(t *tenantTotals) bool { return t.earned == billing.Earnings{Plan: t.earned.Plan} && t.spend == nil }), nil
}
