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
	earlier := map[int64]TenantMargin{}
	for _, tenant := range last.Losing() {
		earlier[tenant.TenantID] = tenant
	}
	for _, tenant := range this.Tenants {
		now := tenant.Figures
		if before, lost := earlier[tenant.TenantID]; lost && now.Fee <= before.Figures.Fee && before.Figures.Margin() < now.Margin() {
			losses = append(losses, Loss{before, &now})
		} else if now.Margin() < 0 {
			losses = append(losses, Loss{TenantMargin: tenant})
		}
	}
	slices.SortStableFunc(losses, func(a, b Loss) int { return worstFirst(a.Figures, b.Figures) })
	return losses, cmp.Or(thisErr, err)
}
