package handlers

import (
	"cmp"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addRuns() {
	p.GET("/runs", p.runsPage)
	const run = "/tenants/:tenant/runs/:run"
	p.GET(run, OfTenant(p.runPage))
	p.POST(run+"/stop", p.onRun(p.stopRun))
	p.POST(run+"/limits", p.onRun(p.limitRun))
	p.POST(run+"/release", p.onRun(p.releaseRun))
	p.POST(run+"/credit", p.onRun(p.creditRun))
}

func (p *Panel) runsPage(r *Request) error {
	var page views.RunList
	filter, err := runFilter(r)
	if err == nil {
		page.Page, err = p.Reports.Runs(r.Ctx, r.Actor, filter, r.Paging())
	}
	if models.Is(err, models.InvalidValue) {
		fault := models.AsError(err)
		r.status, r.Reloadable = fault.Code.Status(), false
		r.Posted, err = &views.Form{Message: "That filter can’t be used: " + fault.Message}, nil
		r.Posted.Fault(fault.Field, fault.Problem)
	}
	if err == nil && !r.fromScript() {
		page.Tenants, err = p.someTenants(r)
	}
	if err != nil {
		return err
	}
	return r.Show(views.Runs(page))
}

// someTenants gives the ids to suggest in a field. Any other can still be typed.
func (p *Panel) someTenants(r *Request) ([]string, error) {
	page, err := p.Tenants.List(r.Ctx, r.Actor, tenants.Filter{}, store.Paging{Limit: store.LargestPageSize})
	return store.MapPage(page, func(terms *models.Terms) string { return terms.Tenant.Slug }).Items, err
}

// typedTenant is Request.Tenant for a field, where an unknown name is that field's fault.
func typedTenant(r *Request, slug string) (*models.Terms, error) {
	terms, err := r.Tenant(slug)
	if models.Is(err, models.NotFound) && r.Actor.IsAdmin() {
		r.About = ""
		return nil, models.Invalid("tenant", "must be the id of a tenant")
	}
	return terms, err
}

func runFilter(r *Request) (reports.RunFilter, error) {
	query := views.Form{Values: r.QueryParams()}
	filter := reports.RunFilter{
		Search: query.Text("q"), User: query.Text("user"), Task: query.Text("task"), Model: query.Text("model"),
		Status: models.RunStatus(query.Text("status")), Flag: query.Text("flag"), ByCharge: query.Text("sort") == "charge",
	}
	terms, err := typedTenant(r, query.Text("tenant"))
	if terms != nil {
		filter.TenantID = terms.Tenant.ID
	}
	var fromErr, toErr error
	if from := query.Text("from"); from != "" {
		filter.Span.Start, fromErr = models.ParseTime("from", from, r.Zone)
	}
	if to := query.Text("to"); to != "" {
		filter.Span.End, toErr = models.ParseTime("to", to, r.Zone)
		if len(to) == len(time.DateOnly) { // The last day counts.
			filter.Span.End = models.At(filter.Span.End.Time().In(r.Zone).AddDate(0, 0, 1))
		}
	}
	return filter, cmp.Or(err, fromErr, toErr)
}
