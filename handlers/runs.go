package handlers

import (
	"errors"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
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
	if err = r.refuseFilter(err); err == nil && !r.fromScript() {
		page.Tenants, err = p.someTenants(r)
	}
	if err != nil {
		return err
	}
	return r.Show(views.Runs(page))
}

func runFilter(r *Request) (reports.RunFilter, error) {
	query := views.Form{Values: r.QueryParams()}
	filter := reports.RunFilter{
		Search: query.Text("q"), User: query.Text("user"), Task: query.Text("task"), Model: query.Text("model"),
		Status: models.RunStatus(query.Text("status")), Flag: query.Text("flag"), ByCharge: query.Text("sort") == "charge", AnyCase: true,
	}
	terms, err := typedTenant(r, query.Text("tenant"))
	filter.TenantID = terms.TenantID()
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
	return filter, errors.Join(err, fromErr, toErr)
}
