package api

import (
	"context"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
)

type margin struct {
	Name    string       `json:"name,omitzero" doc:"A tenant's id, or a plan's, task's or model's name"`
	Fee     budget.Money `json:"fee_usd"`
	Revenue budget.Money `json:"revenue_usd" doc:"Fee + owed − credits, less what is not billed, at the invoices' prices, plus paid credit that was used or expired"`
	Cost    budget.Money `json:"cost_usd"`
	Margin  budget.Money `json:"margin_usd"`
	Runs    int64        `json:"runs" doc:"By task and by model, a run counts only under those of its first entry"`
	budget.Quantities
}

func viewMargin(m reports.Margin) margin {
	return margin{m.Name, m.Fee, m.Revenue, m.Cost, m.Margin(), m.Runs, m.Quantities}
}

func viewTenantMargin(t reports.TenantMargin) margin {
	t.Figures.Name = t.Slug
	return viewMargin(t.Figures)
}

func viewEach[Row, T any](rows []Row, render func(Row) T) []T {
	return store.MapPage(store.Page[Row]{Items: rows}, render).Items
}

type margins struct {
	From         time.Time    `json:"from"`
	To           time.Time    `json:"to"`
	Total        margin       `json:"total"`
	Forecast     *margin      `json:"forecast" doc:"A forecast for the whole month at the current rate. Null for any other range"`
	Tenants      []margin     `json:"by_tenant" doc:"Lowest margin first, as are the other lists"`
	Plans        []margin     `json:"by_plan"`
	Tasks        []margin     `json:"by_task" doc:"Fees and credits are split in proportion to usage charges"`
	Models       []margin     `json:"by_model"`
	RoutingSaved budget.Money `json:"saved_by_routing_usd"`
	CacheSaved   budget.Money `json:"saved_by_cache_usd"`
	CreditOwed   budget.Money `json:"credit_owed_usd" doc:"The prepaid credit that tenants have left at the end of the range"`
	CreditPaid   budget.Money `json:"deferred_revenue_usd" doc:"What they paid for that credit"`
	RunP50       budget.Money `json:"run_cost_p50_usd"`
	RunP95       budget.Money `json:"run_cost_p95_usd"`
	RunWorst     budget.Money `json:"run_cost_worst_usd"`
}

func (a *API) getMargins(ctx context.Context, r Request[During, None]) (margins, error) {
	span, err := r.Params.Span(time.UTC)
	if err != nil {
		return margins{}, err
	}
	m, err := a.Reports.Margins(ctx, r.Actor, span)
	if err != nil {
		return margins{}, err
	}
	runs, err := a.Reports.RunCosts(ctx, r.Actor, m.Span)
	view := margins{
		From: m.Span.Start.Time(), To: m.Span.End.Time(), Total: viewMargin(m.Total), Tenants: viewEach(m.Tenants, viewTenantMargin),
		Plans: viewEach(m.Plans, viewMargin), Tasks: viewEach(m.Tasks, viewMargin), Models: viewEach(m.Models, viewMargin),
		CreditOwed: m.CreditOwed.Balance, CreditPaid: m.CreditOwed.Paid,
		RoutingSaved: m.Savings.Routing, CacheSaved: m.Savings.Cache, RunP50: runs.P50, RunP95: runs.P95, RunWorst: runs.Worst,
	}
	if m.Forecast != nil {
		view.Forecast = new(viewMargin(*m.Forecast))
	}
	return view, err
}
