package reports

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/farecap/farecap/models"
)

// Loss is a month in which a tenant cost more than it paid.
type Loss struct {
	TenantMargin
	// Since is this month so far if the loss is last month's, and otherwise nil.
	Since *Margin
}

// Losses gives each tenant's worse loss of this month and the last, worst first. Early in a month the
// fee hides any loss, so last month's counts for as long as the tenant pays no higher a fee.
func (s *Service) Losses(ctx context.Context, actor models.Actor) (losses []Loss, err error) {
	month := utcMonths.Month(s.store.Clock())
	this, thisErr := s.Margins(ctx, actor, models.SpanOf(month))
	last, err := s.Margins(ctx, actor, models.SpanOf(utcMonths.Month(month.Start.Add(-time.Hour))))
	var closed []int64
	closedErr := s.store.Read.WithContext(ctx).Model(&models.Tenant{}).Where("closed <> 0").Pluck("id", &closed).Error
	soFar, worse := map[int64]Margin{}, map[int64]bool{}
	for _, tenant := range this.Tenants {
		soFar[tenant.TenantID] = tenant.Figures
	}
	for _, before := range last.Losing() {
		now := soFar[before.TenantID]
		if now.Fee <= before.Figures.Fee && before.Figures.Margin() < now.Margin() && !slices.Contains(closed, before.TenantID) {
			losses, worse[before.TenantID] = append(losses, Loss{before, &now}), true
		}
	}
	for _, tenant := range this.Losing() {
		if !worse[tenant.TenantID] {
			losses = append(losses, Loss{TenantMargin: tenant})
		}
	}
	slices.SortStableFunc(losses, func(a, b Loss) int { return worstFirst(a.Figures, b.Figures) })
	return losses, cmp.Or(thisErr, err, closedErr)
}
