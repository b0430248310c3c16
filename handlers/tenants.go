package handlers

import (
	"cmp"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addTenants() {
	p.GET("/tenants", Admins(p.tenantsPage))
	p.POST("/tenants", Admins(p.addTenant))
	p.GET("/tenants/:tenant", OfTenant(p.tenantOverview))
	p.GET("/tenants/:tenant/settings", OfTenant(p.tenantSettings))
	p.POST("/tenants/:tenant/settings", OfTenant(p.saveTenant))
	p.POST("/tenants/:tenant/credits", p.onTenant(func(r *Request, terms *models.Terms) (string, error) { return p.creditRun(r, terms, "") }))
	p.POST("/tenants/:tenant/terms", OfTenant(p.saveTerms))
	p.POST("/tenants/:tenant/top-up", p.onTenant(p.topUp))
	p.POST("/tenants/:tenant/top-up/end", p.onTenant(p.endTopUp))
	p.POST("/tenants/:tenant/suspend", p.onTenant(p.suspend(true, "The tenant is suspended.")))
	p.POST("/tenants/:tenant/unsuspend", p.onTenant(p.suspend(false, "The suspension is lifted.")))
	p.POST("/tenants/:tenant/cache/clear", p.onTenant(p.clearCache))
}

func (p *Panel) planNames(r *Request) ([]string, error) {
	plans, err := p.Tenants.Plans(r.Ctx, r.Actor, "", store.Paging{Limit: store.MaxPageSize})
	return store.MapPage(plans, func(plan models.Plan) string { return plan.Name }).Items, err
}

func tenantChange(form *views.Form) tenants.TenantChange {
	return tenants.TenantChange{
		Name: models.Set(form.Text("name")), Plan: models.Set(form.Text("plan")), TimeZone: models.Set(form.Text("time_zone")), Version: form.Version(),
	}
}

func (p *Panel) addTenant(r *Request) error {
	slug := r.Form.Text("id")
	_, err := p.Tenants.Put(r.Ctx, r.Actor, slug, tenantChange(r.Form))
	if models.Is(err, models.Conflict) {
		err = models.Invalid("id", "is already used by another tenant")
	}
	return r.Finish(err, p.tenantsPage, views.TenantPath(slug), "The tenant is added.")
}

func (p *Panel) tenantSettings(r *Request, terms *models.Terms) error {
	plans, err := p.planNames(r)
	plan, planErr := p.Tenants.Plan(r.Ctx, r.Actor, terms.Plan.Name)
	return r.showUnless(cmp.Or(err, planErr), views.TenantSettings(terms, &plan, plans))
}

func (p *Panel) saveTenant(r *Request, terms *models.Terms) error {
	change := tenantChange(r.Form)
	tenant := &terms.Tenant
	zone := terms.Calendar.Zone
	change.Version = views.VersionOf(r.Form, tenant.Version, views.SettingsOf(*tenant))
	change.StripeCustomer = models.Set(r.Form.Text("stripe_customer"))
	change.PeriodStart = changedTime(r.Form, "period_start", tenant.PeriodStart, zone, time.DateOnly)
	change.BillFrom = changedTime(r.Form, "bill_from", tenant.BillFrom, zone, views.LocalMinute)
	_, err := p.Tenants.Put(r.Ctx, r.Actor, tenant.Slug, change)
	return r.Finish(err, OfTenant(p.tenantSettings), views.TenantPath(tenant.Slug, "settings"), "Saved.")
}

// changedTime names a time only if it was edited: an old bill_from must not carry over to a new customer.
func changedTime(form *views.Form, name string, stored models.Time, zone *time.Location, layout string) models.Field[string] {
	text := form.Text(name)
	if text == views.TimeText(stored, zone, layout) {
		return models.Field[string]{}
	}
	if local, err := time.ParseInLocation(views.LocalMinute, text, zone); err == nil {
		text = local.Format(time.RFC3339)
	}
	return models.Set(text)
}

// tenantAction does something to a tenant, and says what.
type tenantAction func(*Request, *models.Terms) (string, error)

func (p *Panel) onTenant(act tenantAction) Handler {
	return OfTenant(func(r *Request, terms *models.Terms) error {
		done, err := act(r, terms)
		return r.Finish(err, OfTenant(p.tenantOverview), views.TenantPath(terms.Tenant.Slug), done)
	})
}

func (p *Panel) topUp(r *Request, terms *models.Terms) (string, error) {
	day := views.OrZero(r.Form, "day_usd", budget.ParseMoney)
	month := views.OrZero(r.Form, "month_usd", budget.ParseMoney)
	if err := r.Actor.RequireAdmin(); err != nil {
		return "", err
	}
	if err := r.Form.Err(); err != nil {
		return "", err
	}
	terms, err := p.Tenants.TopUp(r.Ctx, r.Actor, terms.Tenant.Slug, tenants.TopUpRequest{ID: r.Form.Text("id"), Day: day, Month: month})
	if err != nil {
		return "", err
	}
	return views.ToppedUp(terms, models.At(r.Now)), nil
}

func (p *Panel) endTopUp(r *Request, terms *models.Terms) (string, error) {
	_, err := p.Tenants.ClearTopUp(r.Ctx, r.Actor, terms.Tenant.Slug)
	return "The top-up has ended.", err
}

func (p *Panel) suspend(suspended bool, done string) tenantAction {
	return func(r *Request, terms *models.Terms) (string, error) {
		_, err := p.Tenants.Suspend(r.Ctx, r.Actor, terms.Tenant.Slug, suspended)
		return done, err
	}
}

// clearCache clears one tenant's cache or, with none, every tenant's.
func (p *Panel) clearCache(r *Request, terms *models.Terms) (string, error) {
	return "The cache is cleared.", p.Gateway.ClearCache(r.Ctx, r.Actor, terms)
}
