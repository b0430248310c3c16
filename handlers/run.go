package handlers

import (
	"cmp"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

const stepsPerPage = 200

func (p *Panel) runPage(r *Request, terms *models.Terms) (err error) {
	page := views.RunPage{Terms: terms}
	page.Bill, err = p.Reports.Bill(r.Ctx, r.Actor, terms, r.Param("run"))
	if err != nil {
		return err
	}
	page.Tree, err = p.Reports.Tree(r.Ctx, r.Actor, page.Run)
	if err != nil {
		return err
	}
	page.Pending, err = p.pendingApprovals(r, terms.Tenant.ID, page.Name)
	if err != nil {
		return err
	}
	page.Refusal, err = p.Reports.LastRefusal(r.Ctx, &page.Run)
	if err != nil {
		return err
	}
	paging := store.Paging{Limit: stepsPerPage, Cursor: r.QueryParam("cursor")}
	page.Story, err = p.Reports.Story(r.Ctx, r.Actor, terms.Tenant.ID, page.Name, paging)
	if err == nil && page.WorkflowID != 0 {
		page.Title, page.Result, err = p.resultCard(r, terms, page.Run)
	}
	if err != nil {
		return err
	}
	return r.Show(views.Run(&page))
}

// onRun makes the handler for an action on a run, which says what it did.
func (p *Panel) onRun(act func(r *Request, terms *models.Terms, run string) (string, error)) Handler {
	return OfTenant(func(r *Request, terms *models.Terms) error {
		done, err := act(r, terms, r.Param("run"))
		return r.Finish(err, OfTenant(p.runPage), views.RunPath(terms.Tenant.Slug, r.Param("run")), done)
	})
}

func (p *Panel) stopRun(r *Request, terms *models.Terms, run string) (string, error) {
	if err := p.Ledger.Stop(r.Ctx, r.Actor, terms.Tenant.ID, run); err != nil {
		return "", err
	}
	bill, err := p.Reports.Bill(r.Ctx, r.Actor, terms, run)
	if bill.Status != models.Stopped {
		return "The run had already ended, so there was nothing to stop.", err
	}
	return "The run is stopped.", err
}

// limitRun sets only the limits that were changed, so that the others go on following the policy.
func (p *Panel) limitRun(r *Request, terms *models.Terms, run string) (string, error) {
	bill, err := p.Reports.Bill(r.Ctx, r.Actor, terms, run)
	change := ledger.LimitsChange{Resume: r.Form.Checked("resume")}
	for _, kind := range budget.Kinds {
		typed := views.Optional(r.Form, kind.Name, kind.Measure.Parse)
		switch current, set := budget.Find(bill.Limits, kind); {
		case typed == nil && r.Form.Values.Has(kind.Name):
			change.Reset = append(change.Reset, kind)
		case typed != nil && (!set || current.Max != *typed):
			change.Set.Set(kind, *typed)
		}
	}
	if err = cmp.Or(err, r.Actor.May(models.MayCaps, terms), r.Form.Err()); err == nil {
		err = p.Ledger.SetLimits(r.Ctx, r.Actor, ledger.RunRef{TenantID: terms.Tenant.ID, Name: run}, change)
	}
	if change.Resume {
		return "The run is resumed.", err
	}
	return "The run’s limits are saved.", err
}

func (p *Panel) releaseRun(r *Request, terms *models.Terms, run string) (string, error) {
	released, err := p.Ledger.Release(r.Ctx, r.Actor, terms.Tenant.ID, run)
	return releasedNotice(released), err
}

// creditRun gives the tenant a credit, which names the run unless that is empty.
func (p *Panel) creditRun(r *Request, terms *models.Terms, run string) (string, error) {
	credit := ledger.Credit{ID: r.Form.Text("id"), Run: run, Amount: r.Form.Money("amount_usd"), Reason: r.Form.Text("reason")}
	r.Form.ConfirmLarge("amount_usd")
	if err := cmp.Or(r.Actor.RequireAdmin(), r.Form.Err()); err != nil {
		return "", err
	}
	entry, err := p.Billing.Credit(r.Ctx, r.Actor, terms.Tenant.ID, credit)
	switch {
	case err != nil:
		return "", err
	case entry.Granted == 0:
		return entry.Credited.Dollars() + " is credited, and will be deducted from the next invoice.", nil
	case entry.Credited == 0:
		return entry.Granted.Dollars() + " is returned to the balance.", nil
	}
	return entry.Granted.Dollars() + " is returned to the balance, and " + entry.Credited.Dollars() + " will be deducted from the next invoice.", nil
}
