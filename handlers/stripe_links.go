package handlers

import (
	"bytes"
	"net/http"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addStripeLinks() {
	p.POST("/billing/link-one", Admins(p.checkLink))
	p.POST("/billing/link-file", Admins(p.checkLinkFile))
	p.GET("/billing/link", Admins(p.linkResultPage))
	p.POST("/billing/link", Admins(p.link))
	p.POST("/billing/unlink/:tenant", Admins(OfTenant(p.unlink)))
}

func (p *Panel) checkLink(r *Request) error {
	link := billing.Link{Tenant: r.Form.Text("tenant"), Customer: r.Form.Text("stripe_customer"), BillFrom: r.Form.Text("bill_from")}
	report, err := p.Billing.Link(r.Ctx, r.Actor, []billing.Link{link}, linkOptions(r, true))
	if err == nil && report.Failed > 0 {
		err = models.Errorf(models.InvalidValue, "%s", report.Rows[0].Message)
	}
	return p.showLinks(r, report, err)
}

func (p *Panel) checkLinkFile(r *Request) error {
	file, err := r.File("file")
	if err != nil {
		return r.RerenderForm(err, p.billingPage)
	}
	return p.linkFrom(r, file, true)
}

func (p *Panel) link(r *Request) error { return p.linkFrom(r, []byte(r.Form.Text("links")), false) }

func (p *Panel) linkFrom(r *Request, file []byte, dryRun bool) error {
	links, err := billing.ReadLinks(bytes.NewReader(file))
	if err != nil {
		return r.RerenderForm(err, p.billingPage)
	}
	report, err := p.Billing.Link(r.Ctx, r.Actor, links, linkOptions(r, dryRun))
	return p.showLinks(r, report, err)
}

func linkOptions(r *Request, dryRun bool) billing.LinkOptions {
	return billing.LinkOptions{DryRun: dryRun, AddPrice: r.Form.Checked("add_price"), Separate: r.Form.Checked("usage_subscription")}
}

// showLinks redirects to the result, so that going back or reloading sends no form again.
func (p *Panel) showLinks(r *Request, report *billing.LinkReport, err error) error {
	if err == nil {
		err = p.Billing.KeepLinkResult(r.Ctx, r.Actor, billing.LinkResult{Report: *report, Options: linkOptions(r, report.DryRun)})
	}
	if err != nil {
		return r.RerenderForm(err, p.billingPage)
	}
	return r.Redirect(http.StatusSeeOther, "/billing/link")
}

func (p *Panel) linkResultPage(r *Request) error {
	result, err := p.Billing.LatestLinkResult(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	if result == nil {
		return r.Redirect(http.StatusSeeOther, "/billing")
	}
	return r.Show(views.LinkResults(&result.Report, result.Options))
}

func (p *Panel) unlink(r *Request, terms *models.Terms) error {
	err := p.Billing.Unlink(r.Ctx, r.Actor, terms, r.Form.Text("stripe_customer"))
	return r.Finish(err, p.billingPage, "/billing", terms.Tenant.Name+" is unlinked, and its later usage is not billed.")
}
