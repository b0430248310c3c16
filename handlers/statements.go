package handlers

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/farecap/farecap/internal/download"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addStatements() {
	p.GET("/statements", p.statementPage)
	p.GET("/statements/invoice", p.invoicePage)
	p.POST("/tenants/:tenant/credits/:seq/reverse", OfTenant(p.reverseCredit))
	p.GET("/statements/trace", p.tracePage)
	p.GET("/statements/statements.csv", p.downloadStatements)
	p.GET("/statements/entries.csv", downloadSelection("entries", p.Reports.ExportEntries))
	p.GET("/statements/runs.csv", downloadSelection("runs", p.Reports.ExportRuns))
}

// askedPeriod reads ?tenant= and ?at=. The terms are nil for an admin who names no tenant.
func askedPeriod(r *Request) (terms *models.Terms, at models.Time, err error) {
	if terms, err = r.Tenant(r.QueryParam("tenant")); err != nil || r.QueryParam("at") == "" {
		return terms, 0, err
	}
	zone := time.UTC
	if terms != nil {
		zone = terms.Calendar.PeriodZone()
	}
	at, err = models.ParseTime("at", r.QueryParam("at"), zone)
	return terms, at, err
}

// askedSelection also reads ?batch= and ?user=.
func askedSelection(r *Request) (*models.Terms, reports.Selection, error) {
	terms, at, err := askedPeriod(r)
	if err != nil || terms == nil {
		return nil, reports.Selection{}, cmp.Or(err, error(models.Errorf(models.NotFound, "There is no such tenant.")))
	}
	batch, err := strconv.ParseInt(cmp.Or(r.QueryParam("batch"), "0"), 10, 64)
	if err != nil {
		return nil, reports.Selection{}, models.Errorf(models.NotFound, "There is no such batch.")
	}
	period := models.SpanOf(terms.Calendar.Month(cmp.Or(at, models.At(r.Now)).Time()))
	return terms, reports.Selection{TenantID: terms.Tenant.ID, Span: period, Batch: batch, User: r.QueryParam("user")}, nil
}

func (p *Panel) statementPage(r *Request) error {
	terms, at, err := askedPeriod(r)
	if err != nil {
		return err
	}
	if terms == nil {
		return p.statementsPage(r)
	}
	return p.showStatement(r, terms, at)
}

func (p *Panel) showStatement(r *Request, terms *models.Terms, at models.Time) error {
	statement, err := p.Reports.Statement(r.Ctx, r.Actor, terms, at)
	if err != nil {
		return err
	}
	if statement.Period.End <= terms.Tenant.Created || statement.Period.Start > models.At(r.Now) {
		return models.Errorf(models.NotFound, "There is no statement for that date.")
	}
	page := views.StatementPage{Terms: terms, Statement: statement.InCents()}
	page.Credits, err = p.Reports.Credits(r.Ctx, r.Actor, terms.Tenant.ID, statement.Period)
	if err != nil {
		return err
	}
	if r.Actor.IsAdmin() && len(terms.Tenant.Links()) > 0 && statement.Status != reports.StatementIsFinal {
		balance, err := p.Billing.Balance(r.Ctx, r.Actor, terms.Tenant.ID)
		if err != nil {
			return err
		}
		page.Balance = &balance
	}
	return r.Show(views.Statement(&page))
}

func (p *Panel) reverseCredit(r *Request, terms *models.Terms) error {
	_, err := p.Billing.ReverseCredit(r.Ctx, r.Actor, terms.Tenant.ID, r.ID("seq"), r.Form.Text("reason"))
	again := func(r *Request) error { return p.showStatement(r, terms, 0) }
	return r.Finish(err, again, views.WithQuery("/statements", "tenant", terms.Tenant.Slug), "The credit is reversed, on the open statement.")
}

func (p *Panel) invoicePage(r *Request) error {
	terms, _, err := askedSelection(r)
	if err != nil {
		return err
	}
	payment, err := p.Billing.Payment(r.Ctx, r.Actor, terms.Tenant.ID, r.QueryParam("id"))
	return r.showUnless(err, views.Invoice(terms, payment))
}

func (p *Panel) statementsPage(r *Request) error {
	found, err := p.Tenants.List(r.Ctx, r.Actor, tenants.Filter{Search: r.QueryParam("q")}, r.Paging())
	if err != nil {
		return err
	}
	page, err := p.Reports.CurrentStatements(r.Ctx, r.Actor, found)
	return r.showUnless(err, views.Statements(page))
}

func (p *Panel) tracePage(r *Request) error {
	terms, selection, err := askedSelection(r)
	if err != nil {
		return err
	}
	page := views.TracePage{Terms: terms, Period: selection.Span}
	page.Batch, err = p.Reports.SelectedBatch(r.Ctx, r.Actor, selection)
	if err != nil {
		return err
	}
	// The sums can take longer, so the page comes without them and then asks for them.
	if r.QueryParam("sums") != "" {
		sums, err := p.Reports.Trace(r.Ctx, r.Actor, selection)
		page.Sums = &sums
		if err != nil || r.fromScript() {
			return r.showUnless(err, views.TraceSums(page))
		}
	}
	page.Entries, err = p.Reports.TracedEntries(r.Ctx, r.Actor, selection, r.Paging())
	return r.showUnless(err, views.Trace(page))
}

func downloadSelection(name string, export func(context.Context, models.Actor, reports.Selection) (reports.Export, error)) Handler {
	return func(r *Request) error {
		terms, selection, err := askedSelection(r)
		if err != nil {
			return err
		}
		file, err := export(r.Ctx, r.Actor, selection)
		if err != nil {
			return err
		}
		return download.CSV(r.Response(), terms.Tenant.Slug+"-"+name, file)
	}
}

func (p *Panel) downloadStatements(r *Request) error {
	terms, at, err := askedPeriod(r)
	if err != nil {
		return err
	}
	at, err = reports.StatementsAt(at, r.QueryParam("closed") == "true")
	if err != nil {
		return err
	}
	file, err := p.Reports.ExportStatements(r.Ctx, r.Actor, at, func(paging store.Paging) (store.Page[*models.Terms], error) {
		if terms != nil {
			return store.Page[*models.Terms]{Items: []*models.Terms{terms}}, nil
		}
		return p.Tenants.List(r.Ctx, r.Actor, tenants.Filter{}, paging)
	})
	if err != nil {
		return err
	}
	return download.CSV(r.Response(), "statements", file)
}
