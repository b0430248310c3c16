package handlers

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/farecap/farecap/configfile"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addSettings() {
	p.GET("/settings", Admins(p.settingsPage))
	p.POST("/settings/halt", Admins(p.halt(true, "All calls are halted.")))
	p.POST("/settings/unhalt", Admins(p.halt(false, "The halt is lifted.")))
	p.POST("/settings/cache/clear", Admins(p.clearWholeCache))
	p.GET("/settings/audit", Admins(p.auditPage))
	p.GET("/settings/"+configfile.FileName, Admins(p.exportConfiguration))
	p.addUnconfirmed()
}

func (p *Panel) settingsPage(r *Request) error {
	unconfirmed, err := p.Reports.Unconfirmed(r.Ctx, r.Actor)
	return r.showUnless(err, views.Settings(p.Tracing.Status(), unconfirmed))
}

func (p *Panel) halt(halted bool, done string) Handler {
	return func(r *Request) error {
		return r.Finish(p.Tenants.Halt(r.Ctx, r.Actor, halted), p.settingsPage, "/settings", done)
	}
}

func (p *Panel) clearWholeCache(r *Request) error {
	done, err := p.clearCache(r, nil)
	return r.Finish(err, p.settingsPage, "/settings", done)
}

func (p *Panel) exportConfiguration(r *Request) error {
	text, err := p.ConfigFile.Export(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	r.Response().Header().Set("Content-Disposition", "attachment; filename="+configfile.FileName)
	return r.Blob(http.StatusOK, configfile.MediaType, text)
}

func (p *Panel) auditPage(r *Request) error {
	var lines store.Page[tenants.AuditLine]
	filter := tenants.AuditFilter{Search: r.QueryParam("q")}
	terms, err := typedTenant(r, strings.TrimSpace(r.QueryParam("tenant")))
	if terms != nil {
		filter.Tenant = terms.Tenant.Slug
	}
	if err == nil {
		lines, err = p.Tenants.Audit(r.Ctx, r.Actor, filter, r.Paging())
	}
	suggested, suggestErr := p.someTenants(r)
	return r.showUnless(cmp.Or(r.refuseFilter(err), suggestErr), views.Audit(lines, suggested))
}
