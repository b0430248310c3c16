package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Loss is a month in which a tenant cost at least a cent more than it paid. Its figures are rounded as on the Margins page.
type Loss struct {
	TenantMargin
	// Since is this month so far if the loss is last month's, and otherwise nil.
	Since *Margin
}

// Losses returns each open tenant's worse loss of this month and the last, worst first. Early in a month the
// fee hides any loss, so last month's counts for as long as the tenant pays no higher a fee.
func (s *Service) Losses(ctx context.Context, actor models.Actor) (losses []Loss, err error) {
	err = s.withFinances(ctx, actor, lastMonth(s.store.Clock.Now()).Start, func(f *finances) (err error) {
		losses, err = f.losses()
		return err
	})
	return losses, err
}

func lastMonth(now models.Time) models.Span {
	return models.SpanOf(budget.UTC.Month(budget.UTC.Month(now.Time()).Start.Add(-time.Hour)))
}

func (f *finances) losses() ([]Loss, error) {
	this, thisErr := f.totals(models.SpanOf(budget.UTC.Month(f.now.Time())), false)
	last, lastErr := f.totals(lastMonth(f.now), false)
	return lossesOf(this, last), cmp.Or(thisErr, lastErr)
}

func lossesOf(this, last []*tenantTotals) []Loss {
	soFar := map[int64]Margin{}
	worst := map[int64]Loss{}
	for _, t := range this {
		tenant := t.tenantMargin()
		tenant.Figures = tenant.Figures.inCents()
		soFar[tenant.TenantID] = tenant.Figures
		if t.tenant.Closed == 0 && tenant.Figures.Margin() <= -budget.Cent {
			worst[tenant.TenantID] = Loss{TenantMargin: tenant}
		}
	}
	for _, t := range last {
		before := t.tenantMargin()
		before.Figures = before.Figures.inCents()
		now := soFar[t.tenant.ID]
		if t.tenant.Closed == 0 && now.Fee <= before.Figures.Fee && before.Figures.Margin() < now.Margin() && before.Figures.Margin() <= -budget.Cent {
			worst[before.TenantID] = Loss{before, &now}
		}
	}
	return slices.SortedFunc(maps.Values(worst), func(a, b Loss) int { return worstTenantFirst(a.TenantMargin, b.TenantMargin) })
}
