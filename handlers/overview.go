package handlers

import (
	"cmp"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/views"
)

const (
	liveRunsShown   = 5
	recentRunsShown = 8
	daysCharted     = 30
)

func (p *Panel) addOverview() {
	p.GET("/", p.overview)
	p.POST("/checklist/hide", Admins(p.hideChecklist))
}

func (p *Panel) overview(r *Request) (err error) {
	if r.Own != nil {
		return p.tenantOverview(r, r.Own)
	}
	open, err := p.liveRuns(r, reports.RunFilter{Open: true}, liveRunsShown)
	if err != nil || r.Request().Header.Get("HX-Source") == "div#live" {
		return r.showUnless(err, views.LiveRuns(open))
	}
	window, earlier := periods(r.QueryParam("period"), r.Now)
	page := views.OverviewPage{Open: open}
	page.Overview, err = p.Reports.Overview(r.Ctx, r.Actor, models.SpanOf(window), models.SpanOf(earlier))
	if err != nil {
		return err
	}
	page.Daily, err = p.Reports.Daily(r.Ctx, r.Actor, nil, models.SpanOf(window), split(r))
	if err != nil {
		return err
	}
	page.Daily.UseCostsOf(&page.Now.Margins, split(r))
	page.Attention, err = p.concerns(r, page.Losses)
	if err != nil {
		return err
	}
	page.Checklist, err = p.checklist(r)
	return r.showUnless(err, views.Overview(&page))
}

func (p *Panel) liveRuns(r *Request, filter reports.RunFilter, limit int) ([]views.LiveRun, error) {
	runs, err := p.Reports.Runs(r.Ctx, r.Actor, filter, store.Paging{Limit: limit})
	if err != nil {
		return nil, err
	}
	live := make([]views.LiveRun, len(runs.Items))
	for index, run := range runs.Items {
		refusal, err := p.Reports.LastRefusal(r.Ctx, &run)
		if err != nil {
			return nil, err
		}
		live[index] = views.LiveRun{Run: run, Refusal: refusal}
	}
	return live, nil
}

func split(r *Request) reports.Split {
	return cmp.Or(reports.Split(r.QueryParam("by")), reports.ByModel)
}

func (p *Panel) tenantOverview(r *Request, terms *models.Terms) (err error) {
	page := views.TenantOverviewPage{Terms: terms}
	recent, err := p.Reports.Runs(r.Ctx, r.Actor, reports.RunFilter{TenantID: terms.Tenant.ID}, store.Paging{Limit: recentRunsShown})
	if err != nil {
		return err
	}
	page.Recent = recent.Items
	page.Statement, err = p.Reports.Statement(r.Ctx, r.Actor, terms, 0)
	if err != nil {
		return err
	}
	page.ExactCharge = page.Statement.Usage.Charge
	page.Statement = page.Statement.InCents()
	page.Outlook, err = p.Reports.Outlook(r.Ctx, r.Actor, terms)
	if err != nil {
		return err
	}
	refusals, err := p.Reports.TenantRefusals(r.Ctx, r.Actor, terms)
	if err != nil {
		return err
	}
	page.Refusal = refusals[terms.Tenant.ID]
	if views.UsesCredit(&terms.Plan) || len(page.Outlook.Account.Balance.Grants) > 0 {
		balance, err := p.Reports.Balance(r.Ctx, r.Actor, terms)
		if err != nil {
			return err
		}
		page.Balance = &balance
	}
	page.Attention, err = p.tenantConcerns(r, terms)
	if err != nil {
		return err
	}
	page.Daily, err = p.Reports.Daily(r.Ctx, r.Actor, terms, models.SpanOf(lastDays(terms.Calendar, r.Now, daysCharted)), split(r))
	return r.showUnless(err, views.TenantOverview(&page))
}
