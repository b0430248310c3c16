package handlers

import (
	"cmp"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func mostUsed(a, b views.TenantRow) int { return cmp.Compare(b.Used, a.Used) }

func nearestCap(a, b views.TenantRow) int {
	return cmp.Or(cmp.Compare(b.PercentOfCap(), a.PercentOfCap()), mostUsed(a, b))
}

func (p *Panel) tenantsPage(r *Request) (err error) {
	var list views.TenantList
	switch r.QueryParam("sort") {
	case "used":
		list.Page, err = p.rankedTenants(r, mostUsed)
	case "cap":
		list.Page, err = p.rankedTenants(r, nearestCap)
	default:
		list.Page, err = p.tenantRows(r, r.Paging())
	}
	if err == nil {
		err = p.markRefused(r, list.Items)
	}
	if err == nil {
		list.Plans, err = p.planNames(r)
	}
	return r.showUnless(err, views.Tenants(list))
}

func (p *Panel) markRefused(r *Request, rows []views.TenantRow) error {
	listed := make([]*models.Terms, len(rows))
	for index, row := range rows {
		listed[index] = row.Terms
	}
	refusals, err := p.Reports.TenantRefusals(r.Ctx, r.Actor, listed...)
	for index := range rows {
		rows[index].Refused = refusals[rows[index].Tenant.ID] != nil
	}
	return err
}

// rankedTenants reads every tenant that matches, as a cap in force is in no one column.
func (p *Panel) rankedTenants(r *Request, order func(a, b views.TenantRow) int) (store.Page[views.TenantRow], error) {
	var all []views.TenantRow
	for paging := (store.Paging{Limit: store.MaxPageSize}); ; {
		page, err := p.tenantRows(r, paging)
		if err != nil {
			return page, err
		}
		all = append(all, page.Items...)
		paging.Cursor = page.Next
		if page.Next == "" {
			slices.SortStableFunc(all, order)
			return store.PageAt(all, r.Paging())
		}
	}
}

func (p *Panel) tenantRows(r *Request, paging store.Paging) (store.Page[views.TenantRow], error) {
	page, err := p.Tenants.List(r.Ctx, r.Actor, tenants.Filter{Search: r.QueryParam("q"), Plan: r.QueryParam("plan")}, paging)
	if err != nil {
		return store.Page[views.TenantRow]{}, err
	}
	used, err := p.Reports.PeriodUse(r.Ctx, r.Actor, page.Items)
	return store.MapPage(page, func(terms *models.Terms) views.TenantRow {
		limit, capped := budget.Find(terms.Limits(models.At(r.Now), nil), budget.USDPerMonth)
		month := used[terms.Tenant.ID]
		return views.TenantRow{Terms: terms, Used: month.Used.Charge, Cap: month.Cap(terms.Calendar, budget.Money(limit.Max)), Capped: capped}
	}), err
}
