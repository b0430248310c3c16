package handlers

import (
	"cmp"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/download"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

const monthFormat = "2006-01"

// askedMonth reads ?month=, which is this month by default.
func askedMonth(r *Request) (budget.Window, error) {
	start, err := time.Parse(monthFormat, cmp.Or(r.QueryParam("month"), r.Now.UTC().Format(monthFormat)))
	if err != nil {
		return budget.Window{}, models.Invalid("month", "must be a year and a month, such as 2027-01")
	}
	return budget.UTC.Month(start), nil
}

func (p *Panel) downloadMargins(r *Request) error {
	month, err := askedMonth(r)
	if err != nil {
		return err
	}
	margins, err := p.Reports.Margins(r.Ctx, r.Actor, models.SpanOf(month))
	if err != nil {
		return err
	}
	return download.CSV(r.Response(), "margins-"+month.Start.Format(monthFormat), margins.Export())
}

func (p *Panel) marginsPage(r *Request) error {
	month, err := askedMonth(r)
	if err != nil {
		return err
	}
	data := views.MarginsPage{Month: month}
	data.Margins, err = p.Reports.Margins(r.Ctx, r.Actor, models.SpanOf(data.Month))
	if err != nil {
		return err
	}
	data.Margins = data.Margins.InCents()
	data.Runs, err = p.Reports.RunCosts(r.Ctx, r.Actor, models.SpanOf(data.Month))
	if err != nil {
		return err
	}
	plans, err := p.Tenants.Plans(r.Ctx, r.Actor, "", store.Paging{})
	if err != nil {
		return err
	}
	data.Plans = plans.Items
	data.Shown, err = store.PageAt(data.Margins.Tenants, r.Paging())
	if err != nil {
		return err
	}
	return r.Show(views.Margins(data))
}
