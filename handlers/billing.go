package handlers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addBilling() {
	p.GET("/billing", p.billingPage)
	p.GET("/billing/preview", p.previewSync)
	p.POST("/billing/sync", p.syncNow)
	p.POST("/billing/setup", p.setUpStripe)
	p.POST("/billing/key", p.saveStripeKey)
	p.POST("/billing/key/remove", p.removeStripeKey)
	p.POST("/billing/webhook-secret", p.saveStripeWebhookSecrets)
	p.POST("/billing/webhook-secret/remove", p.removeStripeWebhookSecrets)
	p.POST("/billing/matters/:tenant/:kind/:id/:choice", p.resolveIssue)
	p.POST("/billing/rates/:currency", Admins(p.saveExchangeRate))
	p.GET("/billing/close", Admins(Editors(p.closeTenantPage)))
	p.POST("/billing/close/:tenant", Admins(OfTenant(p.closeTenant)))
}

func (p *Panel) billingPage(r *Request) error {
	connection, err := p.Billing.Connection(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	standings, err := p.Billing.Standings(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	status := billing.Status(r.QueryParam("status"))
	shown := slices.DeleteFunc(slices.Clone(standings), func(s *billing.Standing) bool { return status != "" && s.Status != status })
	page, err := store.PageAt(shown, r.Paging())
	rates, ratesErr := p.Billing.ExchangeRates(r.Ctx, r.Actor)
	return r.showUnless(cmp.Or(err, ratesErr), views.Billing(views.BillingPage{Connection: connection, All: standings, Shown: page, Rates: rates}))
}

func (p *Panel) saveExchangeRate(r *Request) error {
	dollars := r.Form.Money("usd_per_unit")
	err := r.Form.Err()
	if err == nil {
		err = p.Billing.SetExchangeRate(r.Ctx, r.Actor, r.Param("currency"), dollars)
	}
	return r.Finish(err, p.billingPage, "/billing", "The exchange rate is saved.")
}

func (p *Panel) previewSync(r *Request) error {
	connection, err := p.Billing.Connection(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	report, previewErr := p.Billing.Preview(r.Ctx, r.Actor)
	standings, err := p.Billing.Standings(r.Ctx, r.Actor)
	slices.SortStableFunc(report.Tenants, troubleThenLargest)
	names := map[string]string{}
	for _, standing := range standings {
		names[standing.Tenant] = standing.Name
	}
	return r.showUnless(cmp.Or(previewErr, err), views.SyncPreview(report, names, connection.HasKey))
}

func troubleThenLargest(a, b billing.Outcome) int {
	switch {
	case a.Failed == b.Failed:
		return cmp.Or(cmp.Compare(b.Sent, a.Sent), cmp.Compare(b.Waiting, a.Waiting))
	case a.Failed:
		return -1
	}
	return 1
}

func (p *Panel) syncNow(r *Request) error {
	report, err := p.Billing.Sync(r.Ctx, r.Actor)
	if err == nil && !report.OK() {
		err = models.Errorf(models.Conflict, "%s", report.Summary())
	}
	return r.Finish(err, p.billingPage, "/billing", report.Summary())
}

func (p *Panel) setUpStripe(r *Request) error {
	setup, err := p.Billing.SetUp(r.Ctx, r.Actor, false)
	return r.Finish(err, p.billingPage, "/billing", setup.Summary())
}

func (p *Panel) saveStripeKey(r *Request) error {
	err := p.Billing.SaveKey(r.Ctx, r.Actor, r.Form.Text("key"))
	return r.Finish(err, p.billingPage, "/billing", "Stripe accepted the key. Next, press “Set up Stripe”.")
}

func (p *Panel) removeStripeKey(r *Request) error {
	err := p.Billing.RemoveKey(r.Ctx, r.Actor)
	return r.Finish(err, p.billingPage, "/billing", "The key is removed. Usage is still recorded, and is sent once there is a key again.")
}

func (p *Panel) saveStripeWebhookSecrets(r *Request) error {
	err := p.Billing.SaveWebhookSecrets(r.Ctx, r.Actor, r.Form.Text("webhook_secret"))
	return r.Finish(err, p.billingPage, "/billing", "The signing secrets are saved.")
}

func (p *Panel) removeStripeWebhookSecrets(r *Request) error {
	err := p.Billing.RemoveWebhookSecrets(r.Ctx, r.Actor)
	return r.Finish(err, p.billingPage, "/billing", "The signing secrets are removed.")
}

func (p *Panel) resolveIssue(r *Request) error {
	decision := billing.Resolution{
		Kind: billing.IssueKind(r.Param("kind")), ID: r.ID("id"), Correct: r.Param("choice") == "correct", Separate: r.Param("choice") == "separate",
	}
	err := p.Billing.Resolve(r.Ctx, r.Actor, r.Param("tenant"), decision)
	return r.Finish(err, p.billingPage, "/billing", "Done. Anything that is now owed goes to Stripe within minutes.")
}

func (p *Panel) closeTenantPage(r *Request) error {
	terms, err := p.Tenants.Find(r.Ctx, r.Actor, r.QueryParam("tenant"))
	if err != nil {
		return err
	}
	return r.Show(views.CloseTenant(terms))
}

func (p *Panel) closeTenant(r *Request, terms *models.Terms) (err error) {
	var last billing.Outcome
	if r.Form.Text("id") == terms.Tenant.Slug {
		last, err = p.Billing.Close(r.Ctx, r.Actor, terms.Tenant.Slug)
	} else {
		err = models.Invalid("id", "must be the tenant's id")
	}
	flash := []string{"The tenant is closed, and this is its last statement. Stripe accepted " + last.Sent.Dollars() + "."}
	if last.Waiting > 0 {
		flash = append(flash, last.Waiting.Dollars()+" has not been sent.", last.Message)
	}
	again := func(r *Request) error { return r.Show(views.CloseTenant(terms)) }
	return r.Finish(err, again, views.WithQuery("/statements", "tenant", terms.Tenant.Slug), strings.Join(flash, " "))
}
