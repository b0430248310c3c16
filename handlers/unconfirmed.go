package handlers

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addUnconfirmed() {
	p.POST("/settings/release", Admins(p.releaseAll))
	p.POST("/tenants/:tenant/release", Admins(OfTenant(p.releaseTenant)))
}

func (p *Panel) releaseAll(r *Request) error {
	released, err := p.Ledger.ReleaseAll(r.Ctx, r.Actor, 0)
	return r.Finish(err, p.settingsPage, "/settings", releasedNotice(released))
}

func (p *Panel) releaseTenant(r *Request, terms *models.Terms) error {
	released, err := p.Ledger.ReleaseAll(r.Ctx, r.Actor, terms.Tenant.ID)
	return r.Finish(err, OfTenant(p.tenantOverview), views.TenantPath(terms.Tenant.Slug), releasedNotice(released))
}

func releasedNotice(released budget.Money) string {
	if released == 0 {
		return "Nothing was left to release."
	}
	return views.Fare(released) + " was released, and no longer counts against the caps."
}
