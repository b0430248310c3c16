package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Loss is a month in which a tenant cost at least a cent more than it paid. Its figures are rounded as on the Margins page.
type Loss struct {
	TenantMargin
	// Since is this month so far if the loss is last month's, and otherwise nil.
	Since *Margin
}

// Losses returns each tenant's worse loss of this month and the last, worst first. Early in a month the
// fee hides any loss, so last month's counts for as long as the tenant pays no higher a fee.
func (s *Service) Losses(ctx context.Context, actor models.Actor) (losses []Loss, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return nil, err
	}
	now := s.store.Clock.Now()
	month := utcMonths.Month(now.Time())
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		this, thisErr := s.loadTenantTotals(tx, models.SpanOf(month), now, false)
		last, lastErr := s.loadTenantTotals(tx, models.SpanOf(utcMonths.Month(month.Start.Add(-time.Hour))), now, false)
		losses = lossesOf(this, last)
		return cmp.Or(thisErr, lastErr)
	})
	return losses, err
}

func lossesOf(this, last []*tenantTotals) []Loss {
	soFar := map[int64]Margin{}
	worst := map[int64]Loss{}
	for _, e := range this {
		tenant := e.tenantMargin()
		tenant.Figures = tenant.Figures.inCents()
		soFar[tenant.TenantID] = tenant.Figures
		if tenant.Figures.Margin() <= -budget.Cent {
			worst[tenant.TenantID] = Loss{TenantMargin: tenant}
		}
	}
	for _, e := range last {
		before := e.tenantMargin()
		before.Figures = before.Figures.inCents()
		now := soFar[e.tenant.ID]
		if e.tenant.Closed == 0 && now.Fee <= before.Figures.Fee && before.Figures.Margin() < now.Margin() && before.Figures.Margin() <= -budget.Cent {
			worst[before.TenantID] = Loss{before, &now}
		}
	}
	return slices.SortedFunc(maps.Values(worst), func(a, b Loss) int { return worstTenantFirst(a.TenantMargin, b.TenantMargin) })
}
