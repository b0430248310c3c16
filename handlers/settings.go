package handlers

import (
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addSettings() {
	p.GET("/settings", Admins(p.settingsPage))
	p.POST("/settings/halt", Admins(p.halt(true, "All calls are halted.")))
	p.POST("/settings/unhalt", Admins(p.halt(false, "The halt is lifted.")))
	p.POST("/settings/cache/clear", Admins(p.clearWholeCache))
	p.GET("/settings/audit", Admins(p.auditPage))
}

func (p *Panel) settingsPage(r *Request) error { return r.Show(views.Settings()) }

func (p *Panel) halt(halted bool, done string) Handler {
	return func(r *Request) error {
		return r.Finish(p.Tenants.Halt(r.Ctx, r.Actor, halted), p.settingsPage, "/settings", done)
	}
}

func (p *Panel) clearWholeCache(r *Request) error {
	done, err := p.clearCache(r, nil)
	return r.Finish(err, p.settingsPage, "/settings", done)
}

func (p *Panel) auditPage(r *Request) error {
	filter := tenants.AuditFilter{Tenant: r.QueryParam("tenant"), Search: r.QueryParam("q")}
	lines, err := p.Tenants.Audit(r.Ctx, r.Actor, filter, r.Paging())
	return r.showUnless(err, views.Audit(lines))
}
