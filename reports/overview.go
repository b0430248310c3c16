package reports

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// Headline is the figures that the admin's overview compares between two spans, in cents.
type Headline struct {
	Margins
	// Limited counts the runs in which a limit refused a call or a tool.
	Limited int64
}

// Overview is a span's headline, that of the span before, and the tenants that lose money.
type Overview struct {
	Now, Before Headline
	Losses      []Loss
}

// Overview compares two spans, for admins. The month so far has its whole fees, so the same days
// of the month before are given theirs too.
func (s *Service) Overview(ctx context.Context, actor models.Actor, span, before models.Span) (overview Overview, err error) {
	since := min(span.Start, before.Start, lastMonth(s.store.Clock.Now()).Start)
	err = s.withFinances(ctx, actor, since, func(f *finances) (err error) {
		overview.Now, err = f.headline(span, false)
		if err != nil {
			return err
		}
		overview.Before, err = f.headline(before, overview.Now.Forecast != nil)
		if err != nil {
			return err
		}
		overview.Losses, err = f.losses()
		return err
	})
	return overview, err
}

func (f *finances) headline(span models.Span, wholeFees bool) (headline Headline, err error) {
	margins, err := f.margins(span, wholeFees)
	if err != nil {
		return headline, err
	}
	headline.Margins = margins.InCents()
	refused := fmt.Sprintf("flags & %d <> 0", models.Refused|models.ToolRefused) // Word for word as in its index.
	err = f.tx.Model(&models.Run{}).Where(refused).
		Where("id >= ? AND id < ?", models.FirstID(span.Start), models.FirstID(span.End)).Count(&headline.Limited).Error
	return headline, err
}

// Outlook is where a tenant stands in its day and its period, and where that leads.
type Outlook struct {
	ledger.Standing
	// Unconfirmed is the part of the period's use that was not charged.
	Unconfirmed budget.Money
	// Forecast is what the period would be charged at its pace so far, within the month's cap if that is enforced.
	Forecast budget.Money
	// CapReached is when that pace meets the month's cap, or 0 if it doesn't.
	CapReached models.Time
}

// Outlook reads a tenant's outlook.
func (s *Service) Outlook(ctx context.Context, actor models.Actor, terms *models.Terms) (outlook Outlook, err error) {
	if err = actor.Read(terms.Tenant.ID); err != nil {
		return outlook, err
	}
	outlook.Standing, err = ledger.ReadStanding(ctx, s.store, terms, "")
	if err != nil {
		return outlook, err
	}
	outlook.Account.Cost = *cmp.Or(costFor(actor, outlook.Account.Cost), new(budget.Money))
	month := outlook.Account.Month
	if outlook.Account.Unconfirmed > 0 {
		sums, err := ledger.HistoryIn(s.store.Current(ctx), terms.Tenant.ID).Sums(month.Span)
		if err != nil {
			return outlook, err
		}
		outlook.Unconfirmed = sums.Unconfirmed
	}
	outlook.forecast(terms, s.store.Clock.Now())
	return outlook, nil
}

func (o *Outlook) forecast(terms *models.Terms, now models.Time) {
	month := o.Account.Month.Span
	charged := budget.Money(o.Count(budget.USDPerMonth).Used) - o.Unconfirmed
	more := stillToCome(charged, &terms.Tenant, month, now)
	o.Forecast = charged + more
	limit, set := budget.Find(o.Limits, budget.USDPerMonth)
	if !set || o.Forecast <= budget.Money(limit.Max) {
		return
	}
	left := max(budget.Money(limit.Max)-charged, 0)
	o.CapReached = now + models.Time(budget.Prorate(budget.Money(month.End-now), left, more))
	if terms.Plan.Enforcement().Refuses {
		o.Forecast = charged + left
	}
}

// PeriodUse returns the counter of the current period of each of some tenants, by id, for admins.
func (s *Service) PeriodUse(ctx context.Context, actor models.Actor, tenants []*models.Terms) (map[int64]models.Counter, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	byID := map[int64]*models.Terms{}
	for _, terms := range tenants {
		byID[terms.Tenant.ID] = terms
	}
	db := s.store.Current(ctx)
	now := s.store.Clock.Now()
	var accounts []models.Account
	err := db.Where("tenant_id IN ?", slices.Collect(maps.Keys(byID))).Find(&accounts).Error
	used := map[int64]models.Counter{}
	for at := 0; at < len(accounts) && err == nil; at++ {
		account := &accounts[at]
		used[account.TenantID], err = rules.CounterAt(ledger.HistoryIn(db, account.TenantID), account, byID[account.TenantID].Calendar, budget.Month, now)
	}
	return used, err
}

// ToolsSeen names the tools among a tenant's latest events, most used first. An admin may ask of all tenants, with 0.
func (s *Service) ToolsSeen(ctx context.Context, actor models.Actor, tenantID int64) (names []string, err error) {
	if err = actor.Read(tenantID); err != nil {
		return nil, err
	}
	const maxNamed = 50
	db := s.store.Current(ctx)
	latest := db.Model(&models.Event{}).Select("kind, name").Where(&models.Event{TenantID: tenantID}).Order("id DESC").Limit(SearchDepth)
	err = db.Table("(?) AS latest", latest).Where("kind IN ('tool', 'tool_refusal')").
		Group("name").Order("COUNT(*) DESC, name").Limit(maxNamed).Pluck("name", &names).Error
	return names, err
}
