package handlers

import (
	"cmp"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) saveTerms(r *Request, terms *models.Terms) error {
	tenant := &terms.Tenant
	dollars := func(name string) *budget.Money { return views.Optional(r.Form, name, budget.ParseMoney) }
	change := tenants.TenantChange{
		Version: views.VersionOf(r.Form, tenant.Version, tenant.Negotiated),
		Terms: models.Set(models.Negotiated{
			MonthlyFee: dollars("monthly_fee_usd"), Markup: views.Optional(r.Form, "markup_percent", budget.ParsePercent), Included: dollars("included_usd"),
			MaxUSDPerRun: dollars("max_usd_per_run"), MaxUSDPerDay: dollars("max_usd_per_day"), MaxUSDPerMonth: dollars("max_usd_per_month"),
		}),
	}
	err := cmp.Or(r.Actor.RequireAdmin(), r.Form.Err())
	if err == nil {
		_, err = p.Tenants.Put(r.Ctx, r.Actor, tenant.Slug, change)
	}
	return r.Finish(err, OfTenant(p.tenantSettings), views.TenantPath(tenant.Slug, "settings"), "The terms are saved, and apply from now on.")
}
